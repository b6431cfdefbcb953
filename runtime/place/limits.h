#pragma once

#include <string>

#include "graph/graph.h"

// What an engine of any shape can run.

namespace ferry::place {

/// Why the node cannot run on the device. Empty if it can.
std::string obstacle_of(const Graph& graph, const Node& node);

/// Whether the first edition's engine lacked the node's operator.
bool is_of_second_edition(const Node& node);

}  // namespace ferry::place
