#pragma once

#include <vector>

#include "quantize/calibration.h"
#include "quantize/layers.h"

namespace ferry {

/// What one feature map held over all samples.
struct Statistics {
  std::vector<float> lowest;  // By channel, and never above 0.
  std::vector<float> highest;
  std::vector<float> mean;  // By element.
};

/// By value; empty for those that no layer reads or stores. Does not depend on the number of
/// threads.
std::vector<Statistics> gather_statistics(const Graph& graph, const std::vector<Layer>& layers,
                                          const Samples& samples, ThreadPool& pool,
                                          const Progress& progress);

}  // namespace ferry
