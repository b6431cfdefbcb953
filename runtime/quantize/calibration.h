#pragma once

#include <cstddef>
#include <functional>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "base/progress.h"
#include "base/thread_pool.h"
#include "graph/graph.h"

// Calibration runs a float graph on typical inputs, to learn the range of each feature map. From
// the ranges it chooses encodings, and corrections for the bias that rounding weights adds. It is
// the slow half of quantising and the only one that needs data, so its result can be saved as a
// table.

namespace ferry::quantize {

/// The width of activations on the device. `automatic` widens only the layers that need it.
enum class ActivationWidth { automatic, narrow, wide };

/// Inputs to calibrate on. `read` gives one sample's tensors, in the order of Graph::inputs. It is
/// called from several threads, and more than once for each index.
struct Samples {
  std::size_t count = 0;
  std::function<std::vector<std::vector<float>>(std::size_t index)> read;
};

/// What each channel of a feature map held over all samples.
struct Range {
  static constexpr float kLargest = 0x1p100F;  // Leaves room for headroom and scaling.

  std::vector<float> lowest;   // Never above 0.
  std::vector<float> highest;  // Never below 0.
  std::vector<float> mean;
  std::vector<float> deviation;

  bool operator==(const Range&) const = default;
};

/// All that quantising needs besides the float graph. Keys are the names of values.
struct Calibration {
  std::map<std::string, Encoding> encodings;
  std::map<std::string, std::vector<float>> bias_corrections;
  /// Of every map, whichever side it is on. Tables of version 1 have none.
  std::map<std::string, Range> ranges;
  Edition edition = kLatestEdition;

  bool operator==(const Calibration&) const = default;
};

/// Seeded Gaussian noise, for timing a model whose answers do not matter.
Samples noise_samples(const Graph& graph);

/// The outputs of the layers that `widen` names get 16 bits, whatever the width.
Calibration calibrate(const Graph& graph, const Samples& samples, ActivationWidth width,
                      ThreadPool& pool, const Progress& progress = {},
                      std::span<const std::string> widen = {});

/// The most memory that calibrate() and quantize() take together.
std::int64_t calibration_bytes(const Graph& graph, ActivationWidth width);

/// The calibration with every map at `width`, or as it is for `automatic`. It needs no samples.
Calibration with_width(const Graph& graph, Calibration calibration, ActivationWidth width,
                       ThreadPool& pool, std::span<const std::string> widen = {});

}  // namespace ferry::quantize
