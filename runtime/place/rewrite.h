#pragma once

#include "graph/graph.h"

// Exporters spell one thing in many ways, and the engine knows few. Rewriting turns a float graph
// into an equal one in the engine's terms, but only where the result then runs on the device: what
// stays on the host keeps the model's own operators, and their precision.

namespace ferry::place {

/// The graph to calibrate and quantise, with its nodes placed. Its inputs and outputs are the same.
Graph prepare_for_device(const Graph& graph);

}  // namespace ferry::place
