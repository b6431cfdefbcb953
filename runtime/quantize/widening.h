#pragma once

#include "quantize/encodings.h"

namespace ferry::quantize {

/// How many samples, with their outputs, choose_wide_values() holds.
inline constexpr std::size_t kProbeSamples = 8;

/// The values to give 16 bits: those where it costs nothing and, if 8 bits would disturb the
/// model's outputs too much, those that disturb them most.
std::set<ValueId> choose_wide_values(const Graph& graph, const std::vector<place::Layer>& layers,
                                     const Ranges& ranges, const Samples& samples, ThreadPool& pool,
                                     const Progress& progress);

}  // namespace ferry::quantize
