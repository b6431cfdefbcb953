#pragma once

#include <map>
#include <set>
#include <vector>

#include "quantize/layers.h"
#include "quantize/statistics.h"

namespace ferry {

using Encodings = std::map<ValueId, Encoding>;

/// An encoding for each stored value: of 16 bits for those in `wide`, and for plain copies of them.
Encodings choose_encodings(const Graph& graph, const std::vector<Layer>& layers,
                           const std::vector<Statistics>& statistics,
                           const std::set<ValueId>& wide);

/// A power of two that divides the largest magnitude in `numbers` into at most 2^bits steps.
/// Numbers rounded to it make a short table.
float grid_for(std::span<const float> numbers, int bits);

}  // namespace ferry
