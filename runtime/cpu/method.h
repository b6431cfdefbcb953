#pragma once

#include <optional>
#include <vector>

#include "cpu/activation.h"
#include "graph/graph.h"

// How each of a graph's host nodes is computed.

namespace ferry::cpu {

enum class Arithmetic {
  /// For whatever leads to the device. Its bytes follow from the last bit of what it is given, and
  /// a stored model must keep them, so this never changes.
  stable,
  /// Differs from that in the last places, and from one CPU to the next.
  fastest,
};

struct Method {
  Arithmetic arithmetic = Arithmetic::stable;

  /// The value that running the node gives. For a convolution that applies an activation, it is
  /// that activation's output, and the activation's own nodes have none: they are not run.
  std::optional<ValueId> result;
  Activation activation;
};

/// One for each node.
std::vector<Method> choose_methods(const Graph& graph);

}  // namespace ferry::cpu
