#pragma once

#include <cstdint>
#include <optional>
#include <span>

#include "ferry/task.h"
#include "graph/graph.h"
#include "image/mask.h"

// Segmentation: an output with scores, or the index of the best, for each pixel.

namespace ferry::tasks {

struct ClassMap {
  enum class Form { channels_first, channels_last, indexes };

  Form form = Form::channels_first;
  std::int64_t classes = 0;
  int height = 0;
  int width = 0;
  float threshold = 0;  // Between the two classes of a single channel.

  [[nodiscard]] image::Mask mask(std::span<const float> values) const;

  /// The share of pixels to which both give the same class.
  [[nodiscard]] double agreement(std::span<const float> values,
                                 std::span<const float> reference) const;
};

/// Nothing if the output's shape, or the model's `task`, rules it out.
std::optional<ClassMap> class_map_of(const Graph& graph, ValueId output, Task task);

/// Counts of one class's pixels.
struct Overlap {
  std::int64_t truth = 0;
  std::int64_t answer = 0;
  std::int64_t both = 0;

  [[nodiscard]] double intersection_over_union() const {
    return static_cast<double>(both) / static_cast<double>(truth + answer - both);
  }
};

}  // namespace ferry::tasks
