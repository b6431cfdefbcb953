#pragma once

#include <memory>

#include "cli/report.h"
#include "execute/executor.h"
#include "graph/network.h"

namespace ferry::cli {

/// What `ferry inspect` says of a network.
struct Inspection {
  std::shared_ptr<const Graph> graph;
  Report report;  // Its table has a row for each of the graph's nodes.
};

Inspection inspect_network(const Arguments& arguments, Network network, execute::Setup given);

}  // namespace ferry::cli
