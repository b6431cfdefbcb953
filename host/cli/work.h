#pragma once

#include <cstdint>

#include "graph/graph.h"

namespace ferry::cli {

/// The useful multiply-accumulates of a convolution or a dense layer, for one sample; or else 0.
inline std::int64_t macs_of(const Graph& graph, const Node& node) {
  const Shape& output = graph.values[node.output].shape;
  if (node.as<Gemm>()) return element_count(output) * graph.values[node.inputs[0]].shape.back();
  if (const auto* op = node.as<Conv>()) {
    const std::int64_t channels = graph.values[node.inputs[0]].shape[1] / op->filters.groups;
    return element_count(output) * channels * op->window.y.size * op->window.x.size;
  }
  if (const auto* op = node.as<ConvTranspose>()) {
    const std::int64_t inputs = element_count(graph.values[node.inputs[0]].shape);
    return inputs * (output[1] / op->filters.groups) * op->window.y.size * op->window.x.size;
  }
  return 0;
}

/// Those that the device does.
inline std::int64_t device_macs(const Graph& graph) {
  std::int64_t macs = 0;
  for (const Node& node : graph.nodes) {
    if (node.placement != Placement::host) macs += macs_of(graph, node);
  }
  return macs;
}

}  // namespace ferry::cli
