#pragma once

#include <cstdint>
#include <vector>

#include "compile/axis_mapping.h"

// Cutting one axis of a part into tiles, and finding the inputs that each tile must have on the
// chip.

namespace ferry::compile {

/// The indexes first + i * step + s * segment_step, for i < count and s < segments.
struct Range {
  std::int64_t first = 0;
  std::int64_t count = 1;
  std::int64_t step = 1;
  std::int64_t segments = 1;
  std::int64_t segment_step = 0;

  [[nodiscard]] std::int64_t size() const { return count * segments; }
};

/// Which of the inputs between a tile's first tap and its last are left out.
enum class Skipping {
  none,
  unread,  // Those that every tap steps over.
  gaps,    // Also those between the taps of a widely dilated window, which each get a segment.
};

struct Reach {
  Range inputs;
  isa::Axis axis;  // Over just those inputs.
};

/// What the outputs `tile`, from cut_into_tiles(), read of an axis of `extent` inputs.
Reach reach_of(const AxisMapping& mapping, const Range& tile, std::int64_t extent,
               Skipping skipping);

/// The most inputs that reach_of() gives for any tile of at most `outputs`.
std::int64_t most_inputs(const AxisMapping& mapping, std::int64_t outputs, std::int64_t extent,
                         Skipping skipping);

/// Tiles of at most `most` outputs. They are even, since a short last one could not hide the fetch
/// of its weights.
std::vector<Range> cut_into_tiles(const AxisMapping& mapping, std::int64_t most,
                                  std::int64_t extent, Skipping skipping);

/// The largest n in [1, most] for which `fits`, or 0; `fits` holds up to some n and not beyond.
template <class Predicate>
std::int64_t largest_fitting(std::int64_t most, const Predicate& fits) {
  std::int64_t least = 0;
  while (least < most) {
    const std::int64_t middle = (least + most + 1) / 2;
    fits(middle) ? least = middle : most = middle - 1;
  }
  return least;
}

}  // namespace ferry::compile
