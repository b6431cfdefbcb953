#pragma once

#include <vector>

#include "compile/lowering.h"

namespace ferry {

/// Each pair of one walk down and one across covers some output pixels, and all pairs cover all
/// once.
struct Walks {
  std::vector<Walk> y;
  std::vector<Walk> x;
};

Walks walks_of(const Node& head, const MapShape& input, const MapShape& output);

/// Of a convolution over a folded input, which holds its padding and its columns' taps already.
Walks folded_walks(const Fold& fold, const MapShape& output);

}  // namespace ferry
