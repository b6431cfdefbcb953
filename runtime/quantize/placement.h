#pragma once

#include <string>

#include "graph/graph.h"

namespace ferry {

/// Decides which nodes run on the device. The answer holds for every engine shape.
void place_nodes(Graph& graph);

/// Why a node of a placed graph runs on the host.
std::string host_reason(const Graph& graph, const Node& node);

/// Throws if a node is placed on the device but cannot run there, as in a forged file.
void check_placement(const Graph& graph);

}  // namespace ferry
