#pragma once

#include <vector>

#include "compile/lowering.h"

namespace ferry::compile {

/// Each pair of one mapping down and one across covers some output pixels, and all pairs cover all
/// once.
struct AxisMappings {
  std::vector<AxisMapping> y;
  std::vector<AxisMapping> x;
};

AxisMappings axis_mappings_of(const place::Operation& operation, const MapShape& input,
                              const MapShape& output);

/// Of a convolution over a folded input, which holds its padding and its columns' taps already.
AxisMappings folded_axis_mappings(const Fold& fold, const MapShape& output);

}  // namespace ferry::compile
