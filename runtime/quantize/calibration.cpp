#include "quantize/calibration.h"

#include <cmath>
#include <numeric>
#include <random>

#include "base/fail.h"
#include "cpu/run.h"
#include "quantize/filters.h"
#include "quantize/placement.h"
#include "quantize/widening.h"

namespace ferry {
namespace {

/// What rounding a convolution's weights takes from the mean of each channel. A convolution is
/// linear, so that is the mean input convolved with the rounding errors.
std::vector<float> bias_correction(const Graph& graph, Node node, const Encoding& input,
                                   std::span<const float> mean_input, ThreadPool& pool) {
  Filters& filters = *filters_of(node.op);
  const Filters rounded = restore_filters(round_filters(filters, input, pool), input);
  std::vector<float> errors(filters.weights.size());
  for (std::size_t i = 0; i < errors.size(); ++i)
    errors[i] = filters.weights[i] - rounded.weights[i];
  filters.weights = std::move(errors);
  filters.bias = std::vector<float>(filters.outputs);

  std::vector<float> lost(element_count(graph.values[node.output].shape));
  cpu::run_node(graph, node, {&mean_input, 1}, lost, 1, pool);
  const std::int64_t pixels = std::ssize(lost) / filters.outputs;
  std::vector<float> corrections;
  for (auto channel = lost.begin(); channel != lost.end(); channel += pixels) {
    const double sum = std::accumulate(channel, channel + pixels, 0.0);
    corrections.push_back(static_cast<float>(sum / static_cast<double>(pixels)));
  }
  const float grid = grid_for(corrections, 9);
  for (float& correction : corrections) correction = std::rint(correction / grid) * grid + 0.F;
  return corrections;
}

}  // namespace

Samples noise_samples(const Graph& graph) {
  std::vector<std::int64_t> sizes;
  sizes.reserve(graph.inputs.size());
  for (const ValueId input : graph.inputs)
    sizes.push_back(element_count(graph.values[input].shape));
  return {1, [sizes](std::size_t index) {
            std::mt19937 random(index);
            std::normal_distribution<float> normal;
            std::vector<std::vector<float>> tensors;
            for (const std::int64_t size : sizes) {
              for (float& element : tensors.emplace_back(size)) element = normal(random);
            }
            return tensors;
          }};
}

Calibration calibrate(const Graph& graph, const Samples& samples, ActivationWidth width,
                      ThreadPool& pool, const Progress& progress) {
  if (samples.count == 0) fail(ErrorCode::invalid_argument, "there is nothing to calibrate on");
  Graph placed = graph;
  for (Value& value : placed.values) value.encoding.reset();
  place_nodes(placed);
  const std::vector<Layer> layers = find_layers(placed);
  if (layers.empty()) return {};
  const std::vector<Statistics> statistics =
      gather_statistics(graph, layers, samples, pool, progress);

  std::set<ValueId> wide;
  if (width == ActivationWidth::wide) wide = stored_values(layers);
  if (width == ActivationWidth::automatic) {
    wide = choose_wide_values(graph, layers, statistics, samples, pool, progress);
  }
  const Encodings encodings = choose_encodings(graph, layers, statistics, wide);

  Calibration calibration;
  for (const auto& [id, encoding] : encodings)
    calibration.encodings[graph.values[id].name] = encoding;
  for (const Layer& layer : layers) {
    const Node& head = layer.head(graph);
    if (filters_of(head.op) == nullptr) continue;
    const ValueId input = head.inputs[0];
    calibration.bias_corrections[graph.values[head.output].name] =
        bias_correction(graph, head, encodings.at(input), statistics[input].mean, pool);
  }
  return calibration;
}

}  // namespace ferry
