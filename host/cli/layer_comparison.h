#pragma once

#include <string>
#include <vector>

#include "execute/executor.h"
#include "quantize/calibration.h"
#include "tasks/values.h"

namespace ferry::cli {

/// A layer whose result can be seen on both sides.
struct Probe {
  const Node* node = nullptr;
  std::string value;
  tasks::Difference total;
  tasks::Difference weights;      // Of the rounded weights in float, from the true ones.
  tasks::Difference activations;  // Of the device, from those.
};

struct LayerComparison {
  std::string device;
  std::string against;
  std::size_t samples = 0;
  std::vector<Probe> probes;  // In the graph's order. They point into it.
};

/// Runs the quantised `graph` beside `other`, on at most `most` of the samples. Only if
/// `other_setup` has no device, and so is float, are the weights' and activations' shares measured.
LayerComparison compare_layers(const Graph& graph, const execute::Setup& setup, const Graph& other,
                               const execute::Setup& other_setup, const quantize::Samples& samples,
                               std::size_t most);

}  // namespace ferry::cli
