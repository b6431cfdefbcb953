#pragma once

#include "graph/network.h"

namespace ferry::inline graph {

/// Throws unless the graph is one that Graph::add_* and the quantiser could have made: every index,
/// order, shape, array size, scale and zero point. A graph from a file must pass before it is used.
void check_graph(const Graph& graph);

/// Also checks the preprocessing.
void check_network(const Network& network);

}  // namespace ferry::inline graph
