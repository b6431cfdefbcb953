#include "quantize/statistics.h"

#include <algorithm>
#include <cmath>

#include "base/fail.h"
#include "cpu/run.h"

namespace ferry {
namespace {

void observe(Statistics& seen, const Value& value, std::span<const float> elements, float weight,
             ThreadPool& pool) {
  const std::int64_t pixels = value.shape[2] * value.shape[3];
  pool.for_each(value.shape[1], [&](std::int64_t channel) {
    float lowest = seen.lowest[channel];
    float highest = seen.highest[channel];
    constexpr float kLargest = 0x1p100F;  // Leaves room for headroom and scaling.
    bool finite = true;
    for (std::int64_t i = channel * pixels; i < (channel + 1) * pixels; ++i) {
      lowest = std::min(lowest, elements[i]);
      highest = std::max(highest, elements[i]);
      finite &= std::abs(elements[i]) < kLargest;
      seen.mean[i] += elements[i] * weight;
    }
    if (!finite) {
      fail(ErrorCode::invalid_data,
           "\"{}\" is vast, infinite or not a number while calibrating\n"
           "check the model's weights and its preprocessing",
           value.name);
    }
    seen.lowest[channel] = lowest;
    seen.highest[channel] = highest;
  });
}

}  // namespace

std::vector<Statistics> gather_statistics(const Graph& graph, const std::vector<Layer>& layers,
                                          const Samples& samples, ThreadPool& pool,
                                          const Progress& progress) {
  std::vector<Statistics> statistics(graph.values.size());
  for (const ValueId id : stored_values(layers)) {
    const Shape& shape = graph.values[id].shape;
    const std::vector<float> zeros(shape[1]);
    statistics[id] = {zeros, zeros, std::vector<float>(element_count(shape))};
  }
  const float weight = 1 / static_cast<float>(samples.count);
  for (std::size_t index = 0; index < samples.count; ++index) {
    cpu::run_graph(graph, samples.read(index), pool, [&](ValueId id, std::span<const float> seen) {
      if (!statistics[id].mean.empty())
        observe(statistics[id], graph.values[id], seen, weight, pool);
    });
    if (progress) progress("calibrating", index + 1, samples.count);
  }
  return statistics;
}

}  // namespace ferry
