#pragma once

#include <array>
#include <vector>

#include "compile/boundary.h"
#include "place/layers.h"

namespace ferry::compile {

/// Along one axis, the outputs first + i * step for i < count. Tap t of the ith reads input
/// i * stride + t * dilation - padding, and weighs it with filter tap first_tap + t * tap_step.
struct AxisMapping {
  std::int64_t first = 0;
  std::int64_t step = 1;
  std::int64_t count = 1;
  std::int64_t taps = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t padding = 0;
  std::int64_t first_tap = 0;  // -1 if no tap of a transposed filter lands on these outputs.
  std::int64_t tap_step = 1;
  std::int64_t divisor = 1;                 // This axis's share of an average's.
  std::array<std::int8_t, 2> weights = {};  // Of a bilinear enlargement's taps, over `divisor`.
};

/// Each pair of one mapping down and one across covers some output pixels, and all pairs cover all
/// once.
struct AxisMappings {
  std::vector<AxisMapping> y;
  std::vector<AxisMapping> x;
};

AxisMappings axis_mappings_of(const place::Operation& operation, const MapShape& input,
                              const MapShape& output);

/// Of a convolution whose input holds its padding and its columns' taps already.
AxisMappings axis_mappings_of(const WindowFold& fold, const MapShape& output);

/// Along a row of `outputs` pixels, in words that hold this many pixels each. Output words that
/// start at different places within an input word need different weights, so each place is a phase.
std::vector<AxisMapping> folded_mappings(const Slide& slide, std::int64_t outputs,
                                         std::int64_t input_fold, std::int64_t output_fold);

/// Rounds towards minus infinity.
constexpr std::int64_t divide_down(std::int64_t value, std::int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

}  // namespace ferry::compile
