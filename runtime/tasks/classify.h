#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ferry/classifier.h"
#include "graph/graph.h"

// Classification: an output with a score for each class of a whole picture.

namespace ferry::tasks {

/// An output with a single score has two classes, no and yes, unless it is `multilabel`.
struct Scores {
  std::int64_t classes = 0;
  bool probabilities = false;  // Or else logits.
  bool multilabel = false;     // Each class is decided alone, so logits get a sigmoid.
  Coding coding;               // From the output's elements to those scores.

  /// The `top` likeliest. Throws invalid_data if a score is NaN.
  [[nodiscard]] Predictions best(std::span<const float> values, std::int64_t top) const;

  /// 1 if both give the same answer, and else 0.
  [[nodiscard]] double agreement(std::span<const float> values,
                                 std::span<const float> reference) const;

  /// Kullback-Leibler divergence of the probabilities from the reference's, in nats.
  [[nodiscard]] double divergence(std::span<const float> values,
                                  std::span<const float> reference) const;
};

/// Nothing if the output's shape, or the model's `task`, rules it out.
std::optional<Scores> scores_of(const Graph& graph, ValueId output, Task task);

/// Top-1 and top-5 accuracy.
struct Tally {
  std::int64_t images = 0;
  std::int64_t top1 = 0;
  std::int64_t top5 = 0;

  /// `top` holds the five likeliest classes.
  void add(const Predictions& top, std::int64_t truth);

  [[nodiscard]] double share(std::int64_t hits) const {
    return static_cast<double>(hits) / static_cast<double>(images);
  }
};

}  // namespace ferry::tasks
