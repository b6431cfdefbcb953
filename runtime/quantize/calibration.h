#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <string>
#include <vector>

#include "base/progress.h"
#include "base/thread_pool.h"
#include "graph/graph.h"

namespace ferry {

/// The width of activations on the device. `automatic` widens only the layers that need it.
enum class ActivationWidth { automatic, narrow, wide };

/// Inputs to calibrate on. `read` gives one sample's tensors, in the order of Graph::inputs. It is
/// called from several threads, and more than once for each index.
struct Samples {
  std::size_t count = 0;
  std::function<std::vector<std::vector<float>>(std::size_t index)> read;
};

/// All that quantising needs besides the float graph. Keys are the names of values.
struct Calibration {
  std::map<std::string, Encoding> encodings;
  std::map<std::string, std::vector<float>> bias_corrections;

  bool operator==(const Calibration&) const = default;
};

/// Seeded Gaussian noise, for timing a model whose answers do not matter.
Samples noise_samples(const Graph& graph);

Calibration calibrate(const Graph& graph, const Samples& samples, ActivationWidth width,
                      ThreadPool& pool, const Progress& progress = {});

}  // namespace ferry
