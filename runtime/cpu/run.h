#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "cpu/method.h"
#include "graph/graph.h"

// Float operators. Any thread may call these.

namespace ferry::cpu {

/// Runs one node of a float graph, or a host node of a quantised one. `inputs` follow node.inputs.
/// Each holds `batch` samples, as does `output`, but a constant is given once.
void run_node(const Graph& graph, const Node& node, std::span<const std::span<const float>> inputs,
              std::span<float> output, std::int64_t batch, ThreadPool& pool,
              const Method& method = {});

/// Sees each input and each node's output, in order, while it is in memory. What it leaves
/// there is what later nodes read.
using Observer = std::function<void(ValueId, std::span<float>)>;

/// Runs a float graph on one sample, and returns its outputs. `inputs` follow graph.inputs.
std::vector<std::vector<float>> run_graph(const Graph& graph,
                                          std::span<const std::vector<float>> inputs,
                                          ThreadPool& pool, const Observer& observe = {},
                                          Arithmetic arithmetic = Arithmetic::stable);

}  // namespace ferry::cpu
