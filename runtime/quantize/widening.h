#pragma once

#include "quantize/encodings.h"

namespace ferry {

/// The values to give 16 bits: those where it costs nothing and, if 8 bits would disturb the
/// model's outputs too much, those that disturb them most.
std::set<ValueId> choose_wide_values(const Graph& graph, const std::vector<Layer>& layers,
                                     const std::vector<Statistics>& statistics,
                                     const Samples& samples, ThreadPool& pool,
                                     const Progress& progress);

}  // namespace ferry
