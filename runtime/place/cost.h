#pragma once

#include <cstdint>

#include "graph/graph.h"

// Whether work is worth sending to the device. The rule counts products and elements, and so is the
// same for every overlay and every CPU.

namespace ferry::place {

/// The useful multiply-accumulates of a convolution or a dense layer, for one sample; or else 0.
std::int64_t macs_of(const Graph& graph, const Node& node);

/// Those of the nodes that are on the device.
std::int64_t device_macs(const Graph& graph);

/// Gives back to the host each trip across PCIe, but the largest, that costs more than it saves.
void drop_unprofitable_stages(Graph& graph);

/// Whether all of a placed graph's trips together save more than they cost.
bool offloading_pays(const Graph& graph);

}  // namespace ferry::place
