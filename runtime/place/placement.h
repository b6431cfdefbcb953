#pragma once

#include <string>

#include "graph/graph.h"

// Placement puts each node on one side of PCIe. It looks at the graph and its edition alone, never
// at an overlay, so that a stored model gives the same bytes on every card.

namespace ferry::place {

/// Decides which nodes run on the device.
void place_nodes(Graph& graph);

/// Whether any value has an encoding, as in a model that came quantised.
bool is_quantised(const Graph& graph);

bool uses_device(const Graph& graph);

/// Why a node of a placed graph runs on the host.
std::string host_reason(const Graph& graph, const Node& node);

/// Throws if a node is placed on the device but cannot run there, as in a forged file.
void check_placement(const Graph& graph);

}  // namespace ferry::place
