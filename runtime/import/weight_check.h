#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace ferry::import {

/// Throws, naming the layer, if a weight is NaN, or one that multiplies is infinite. Masks and
/// bounds may be infinite. Weights past `memory_limit` are not read, since they can never run.
void check_weights(const Graph& graph, std::uint64_t memory_limit);

}  // namespace ferry::import
