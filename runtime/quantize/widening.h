#pragma once

#include "quantize/encodings.h"

namespace ferry::quantize {

/// How many samples, with their outputs, choose_wide_values() holds.
inline constexpr std::size_t kProbeSamples = 8;

/// The values to give 16 bits: those in `wide`, those where it costs nothing and, if 8 bits would
/// disturb the model's outputs too much, those that disturb them most.
std::set<ValueId> choose_wide_values(const Graph& graph, const std::vector<place::Layer>& layers,
                                     const Ranges& ranges, std::set<ValueId> wide,
                                     const Samples& samples, ThreadPool& pool,
                                     const Progress& progress);

/// The values that must have 16 bits for the named layers' outputs to have them. Throws
/// invalid_argument for a name that is no device layer's.
std::set<ValueId> outputs_of_layers(const Graph& graph, const std::vector<place::Layer>& layers,
                                    std::span<const std::string> names);

}  // namespace ferry::quantize
