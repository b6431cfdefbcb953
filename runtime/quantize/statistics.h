#pragma once

#include <map>
#include <vector>

#include "place/layers.h"
#include "quantize/calibration.h"

namespace ferry::quantize {

using Ranges = std::map<ValueId, Range>;

struct Statistics {
  /// Of the values that layers store, and of every other feature map that stayed finite.
  Ranges ranges;
  /// By layer, as tap_means() gives them, over all samples.
  std::vector<std::vector<double>> tap_means;
};

/// Does not depend on the number of threads.
Statistics gather_statistics(const Graph& graph, const std::vector<place::Layer>& layers,
                             const Samples& samples, ThreadPool& pool, const Progress& progress);

}  // namespace ferry::quantize
