#pragma once

#include <cstddef>
#include <optional>
#include <set>
#include <vector>

#include "graph/graph.h"

namespace ferry {

/// Device nodes that make one pass over the data: clamp(slope(head(inputs)) + residual).
struct Layer {
  std::vector<std::size_t> nodes;  // The head first.
  std::vector<ValueId> inputs;     // Several only for Concat.
  std::optional<ValueId> residual;
  ValueId output = 0;
  std::vector<float> slopes;  // For negative values, by channel. Empty if all are 1.
  std::optional<Clip> clamp;

  [[nodiscard]] const Node& head(const Graph& graph) const { return graph.nodes[nodes.front()]; }

  /// The inputs and the residual.
  [[nodiscard]] std::vector<ValueId> operands() const;
};

/// Groups the device's nodes into layers, each after those that feed it. A value with an encoding
/// is always stored, so a quantised graph keeps the layers that it was quantised for.
std::vector<Layer> find_layers(const Graph& graph);

/// The values that layers read or write.
std::set<ValueId> stored_values(const std::vector<Layer>& layers);

/// Whether each element of the layer's output is one of its inputs' elements.
bool only_moves_elements(const Graph& graph, const Layer& layer);

}  // namespace ferry
