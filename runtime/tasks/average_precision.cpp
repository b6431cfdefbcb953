#include "tasks/average_precision.h"

#include <algorithm>
#include <functional>
#include <numeric>
#include <optional>

namespace ferry::tasks {
namespace {

constexpr std::size_t kAnswersJudged = 100;  // For each image and class.

/// Intersection over union; but any part of a crowd will do, so there it is over the answer's area.
double fit_to_truth(const Detection& answer, const data::Annotation& truth) {
  const double left = answer.box[0], top = answer.box[1];
  const double right = answer.box[2], bottom = answer.box[3];
  const double across = std::min(right, truth.x + truth.width) - std::max(left, truth.x);
  const double down = std::min(bottom, truth.y + truth.height) - std::max(top, truth.y);
  if (across <= 0 || down <= 0) return 0;
  const double both = across * down;
  const double area = (right - left) * (bottom - top);
  return both / (truth.crowd ? area : area + truth.width * truth.height - both);
}

}  // namespace

void BoxTally::add(std::span<const Detection> answers, std::span<const data::Annotation> truth) {
  for (const auto& [index, boxes] : group(answers, truth)) judge(boxes, records_[index]);
  ++images_;
}

BoxMistakes BoxTally::mistakes(std::span<const Detection> answers,
                               std::span<const data::Annotation> truth) {
  BoxMistakes mistakes;
  for (const auto& [index, boxes] : group(answers, truth)) {
    Record record;
    const auto found = judge(boxes, record);
    for (std::size_t i = 0; i < boxes.truth.size(); ++i) {
      if (!found[i][0] && !boxes.truth[i]->crowd) mistakes.missed.push_back(*boxes.truth[i]);
    }
    for (std::size_t i = 0; i < boxes.answers.size(); ++i) {
      const Verdict& verdict = record.verdicts[i];
      if (!verdict.right[0] && !verdict.excused[0]) mistakes.extra.push_back(*boxes.answers[i]);
    }
  }
  return mistakes;
}

std::map<std::int64_t, BoxTally::Group> BoxTally::group(std::span<const Detection> answers,
                                                        std::span<const data::Annotation> truth) {
  std::map<std::int64_t, Group> classes;
  for (const Detection& answer : answers) classes[answer.index].answers.push_back(&answer);
  for (const data::Annotation& box : truth) classes[box.label].truth.push_back(&box);
  for (auto& [index, boxes] : classes) {
    std::ranges::stable_sort(boxes.answers, std::greater(), &Detection::score);
    boxes.answers.resize(std::min(boxes.answers.size(), kAnswersJudged));
    std::ranges::stable_sort(boxes.truth, {}, &data::Annotation::crowd);
  }
  return classes;
}

std::vector<std::bitset<BoxTally::kDemands>> BoxTally::judge(const Group& group, Record& record) {
  const auto& [answers, truth] = group;
  record.boxes += std::ranges::count(truth, false, &data::Annotation::crowd);

  std::vector<std::bitset<kDemands>> taken(truth.size());
  std::vector<double> fits(truth.size());
  for (const Detection* answer : answers) {
    for (std::size_t i = 0; i < truth.size(); ++i) fits[i] = fit_to_truth(*answer, *truth[i]);
    Verdict& verdict = record.verdicts.emplace_back(Verdict{answer->score});
    for (int demand = 0; demand < kDemands; ++demand) {
      double best = 0.5 + demand * ((0.95 - 0.5) / (kDemands - 1));
      std::optional<std::size_t> match;
      for (std::size_t i = 0; i < truth.size(); ++i) {
        if (truth[i]->crowd && match) break;  // Any object is better than a crowd.
        if (taken[i][demand] || fits[i] < best) continue;
        best = fits[i];
        match = i;
      }
      if (!match) continue;
      const bool crowd = truth[*match]->crowd;
      verdict.excused[demand] = crowd;
      verdict.right[demand] = taken[*match][demand] = !crowd;
    }
  }
  return taken;
}

PrecisionCurve BoxTally::curve(std::span<const Verdict> ranked, std::int64_t boxes, int demand) {
  std::vector<double> precision;  // On finding the first true box, the second, and so on.
  double answers = 0;
  for (const Verdict& verdict : ranked) {
    if (!verdict.excused[demand]) ++answers;
    if (!verdict.right[demand]) continue;
    precision.push_back(static_cast<double>(precision.size() + 1) / answers);
  }
  // At each recall, the best precision of that recall or more counts.
  for (std::size_t i = precision.size(); i > 1; --i) {
    precision[i - 2] = std::max(precision[i - 2], precision[i - 1]);
  }
  constexpr int kSteps = std::tuple_size_v<PrecisionCurve> - 1;
  const auto recall = [&](std::size_t i) {
    return static_cast<double>(i + 1) / static_cast<double>(boxes);
  };
  PrecisionCurve points = {};
  std::size_t i = 0;
  for (int step = 0; step <= kSteps; ++step) {
    while (i < precision.size() && recall(i) < step * (1.0 / kSteps)) ++i;
    if (i < precision.size()) points[step] = precision[i];
  }
  return points;
}

std::map<std::int64_t, AveragePrecision> BoxTally::by_class() const {
  std::map<std::int64_t, AveragePrecision> classes;
  for (const auto& [index, record] : records_) {
    if (record.boxes == 0) continue;
    std::vector<Verdict> ranked = record.verdicts;
    std::ranges::stable_sort(ranked, std::greater(), &Verdict::score);
    AveragePrecision& result = classes[index] = {record.boxes};
    for (int demand = 0; demand < kDemands; ++demand) {
      const PrecisionCurve points = curve(ranked, record.boxes, demand);
      const double area = std::accumulate(points.begin(), points.end(), 0.0) / points.size();
      result.overall += area / kDemands;
      if (demand == 0) {
        result.at_50 = area;
        result.curve_at_50 = points;
      }
      if (demand == 5) result.at_75 = area;
    }
  }
  return classes;
}

AveragePrecision BoxTally::mean() const {
  const std::map<std::int64_t, AveragePrecision> classes = by_class();
  const auto count = static_cast<double>(classes.size());
  AveragePrecision mean;
  for (const auto& [index, one] : classes) {
    mean.boxes += one.boxes;
    mean.overall += one.overall / count;
    mean.at_50 += one.at_50 / count;
    mean.at_75 += one.at_75 / count;
    for (std::size_t i = 0; i < one.curve_at_50.size(); ++i) {
      mean.curve_at_50[i] += one.curve_at_50[i] / count;
    }
  }
  return mean;
}

}  // namespace ferry::tasks
