#pragma once

#include <array>
#include <bitset>
#include <cstdint>
#include <map>
#include <span>
#include <vector>

#include "data/annotations.h"
#include "ferry/detector.h"

// COCO's measure of a detector. For one class and one demand on the overlap, answers are taken in
// order of score, and each is right if it fits a true box that no better answer took. Average
// precision is the area under the curve of precision against recall that this draws. It is averaged
// over ten demands, an intersection over union of 0.5 to 0.95, and then over the classes.

namespace ferry::tasks {

/// The precision at a recall of 0, 0.01 and so on up to 1.
using PrecisionCurve = std::array<double, 101>;

struct AveragePrecision {
  std::int64_t boxes = 0;  // In the truth, crowds apart.
  double overall = 0;      // Over all ten demands.
  double at_50 = 0;
  double at_75 = 0;
  PrecisionCurve curve_at_50 = {};
};

/// Of one image, at an intersection over union of 0.5.
struct BoxMistakes {
  std::vector<data::Annotation> missed;
  std::vector<Detection> extra;

  [[nodiscard]] std::size_t size() const { return missed.size() + extra.size(); }
};

/// Gives pycocotools' figures, if the images come in the same order: that breaks ties of score.
class BoxTally {
 public:
  /// One image. `truth` is in pixels.
  void add(std::span<const Detection> answers, std::span<const data::Annotation> truth);

  /// By the same matching as add().
  static BoxMistakes mistakes(std::span<const Detection> answers,
                              std::span<const data::Annotation> truth);

  [[nodiscard]] std::int64_t images() const { return images_; }

  /// Only of the classes that the truth has.
  [[nodiscard]] std::map<std::int64_t, AveragePrecision> by_class() const;
  [[nodiscard]] AveragePrecision mean() const;

 private:
  static constexpr int kDemands = 10;

  /// How an answer fared at each demand.
  struct Verdict {
    float score = 0;
    std::bitset<kDemands> right;
    std::bitset<kDemands> excused;  // It fell on a crowd.
  };
  struct Record {
    std::int64_t boxes = 0;
    std::vector<Verdict> verdicts;
  };
  /// One image's boxes of one class.
  struct Group {
    std::vector<const Detection*> answers;       // Best first.
    std::vector<const data::Annotation*> truth;  // Crowds last.
  };

  static std::map<std::int64_t, Group> group(std::span<const Detection> answers,
                                             std::span<const data::Annotation> truth);
  /// Adds a verdict for each answer. Gives, for each true box, the demands at which it was found.
  static std::vector<std::bitset<kDemands>> judge(const Group& group, Record& record);
  static PrecisionCurve curve(std::span<const Verdict> ranked, std::int64_t boxes, int demand);

  std::int64_t images_ = 0;
  std::map<std::int64_t, Record> records_;
};

}  // namespace ferry::tasks
