#pragma once

#include <map>
#include <set>
#include <vector>

#include "place/layers.h"
#include "quantize/statistics.h"

namespace ferry::quantize {

using Encodings = std::map<ValueId, Encoding>;

/// An encoding for each stored value: of 16 bits for those in `wide`, and for plain copies of them.
Encodings choose_encodings(const std::vector<place::Layer>& layers, const Ranges& ranges,
                           const std::set<ValueId>& wide);

/// A power of two that divides the largest magnitude in `numbers` into at most 2^bits steps.
/// Numbers rounded to it make a short table.
float grid_for(std::span<const float> numbers, int bits);

}  // namespace ferry::quantize
