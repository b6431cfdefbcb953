#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ferry/classifier.h"
#include "graph/graph.h"
#include "image/mask.h"

// Reading a graph's output as classes: of a whole picture, or of each pixel.

namespace ferry::api {

/// An output with a score for each class. One with a single score has two classes: no and yes.
struct Scores {
  std::int64_t classes = 0;
  bool probabilities = false;  // Or else logits.

  /// The `top` likeliest. Throws invalid_data if a score is NaN.
  [[nodiscard]] Predictions best(std::span<const float> values, std::int64_t top) const;
};

std::optional<Scores> scores_of(const Graph& graph, ValueId output);

/// An output with scores, or the index of the best, for each pixel.
struct ClassMap {
  enum class Form { channels_first, channels_last, indexes };

  Form form = Form::channels_first;
  std::int64_t classes = 0;
  int height = 0;
  int width = 0;
  float threshold = 0;  // Between the two classes of a single channel.

  [[nodiscard]] Mask mask(std::span<const float> values) const;
};

std::optional<ClassMap> class_map_of(const Graph& graph, ValueId output);

/// Whether the floats stand for integers.
bool holds_indexes(const Graph& graph, ValueId output);

/// Of the first output that is Scores or a ClassMap, or else 0.
std::int64_t class_count(const Graph& graph);

}  // namespace ferry::api
