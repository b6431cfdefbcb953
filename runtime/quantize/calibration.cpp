#include "quantize/calibration.h"

#include <algorithm>
#include <random>

#include "base/integers.h"
#include "place/rewrite.h"
#include "quantize/bias_correction.h"
#include "quantize/widening.h"

namespace ferry::quantize {
namespace {

std::vector<place::Layer> layers_of(Graph graph) {
  for (Value& value : graph.values) value.encoding.reset();
  return place::find_layers(graph);
}

/// Keeps each encoding's span. 65,535 is 255 times 257, so every 8-bit code has an exact 16-bit
/// one.
void rescale(Encoding& encoding, int bits) {
  constexpr std::int32_t kRatio = 257;
  if (encoding.bits == bits) return;
  const bool widen = bits == 16;
  encoding.bits = bits;
  encoding.zero_point =
      widen ? encoding.zero_point * kRatio : (encoding.zero_point + kRatio / 2) / kRatio;
  for (float& scale : encoding.scales) scale = widen ? scale / kRatio : scale * kRatio;
}

Ranges ranges_of(const Graph& graph, const std::set<ValueId>& values,
                 const Calibration& calibration) {
  Ranges ranges;
  for (const ValueId id : values) {
    const Value& value = graph.values[id];
    const auto entry = calibration.ranges.find(value.name);
    if (entry == calibration.ranges.end() || std::ssize(entry->second.mean) != value.shape[1]) {
      fail(ErrorCode::invalid_data,
           "the calibration has no range for the {} channels of \"{}\"\ncalibrate this model again",
           value.shape[1], value.name);
    }
    ranges[id] = entry->second;
  }
  return ranges;
}

/// The most elements that running the graph on one sample holds at once.
std::int64_t peak_elements(const Graph& graph) {
  std::vector<std::size_t> uses = count_uses(graph);
  std::int64_t held = 0;
  for (const ValueId input : graph.inputs) held += element_count(graph.shape(input));
  std::int64_t peak = held;
  for (const Node& node : graph.nodes) {
    held += element_count(graph.shape(node.output));
    peak = std::max(peak, held);
    for (const ValueId input : node.inputs) {
      if (--uses[input] == 0 && !graph.is_constant(input))
        held -= element_count(graph.shape(input));
    }
  }
  return peak;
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

Calibration calibrate(const Graph& source, const Samples& samples, ActivationWidth width,
                      ThreadPool& pool, const Progress& progress,
                      std::span<const std::string> widen) {
  if (samples.count == 0) fail(ErrorCode::invalid_argument, "there is nothing to calibrate on");
  const Graph graph = place::prepare_for_device(source);
  Calibration calibration{.edition = graph.edition};
  const std::vector<place::Layer> layers = layers_of(graph);
  if (layers.empty()) return calibration;
  std::set<ValueId> wide = outputs_of_layers(graph, layers, widen);
  const Statistics statistics = gather_statistics(graph, layers, samples, pool, progress);

  if (width == ActivationWidth::wide) wide = place::stored_values(layers);
  if (width == ActivationWidth::automatic) {
    wide = choose_wide_values(graph, layers, statistics.ranges, wide, samples, pool, progress);
  }
  const Encodings encodings = choose_encodings(layers, statistics.ranges, wide);

  const auto name = [&](ValueId id) { return graph.values[id].name; };
  for (const auto& [id, range] : statistics.ranges) calibration.ranges[name(id)] = range;
  for (const auto& [id, encoding] : encodings) calibration.encodings[name(id)] = encoding;
  for (std::size_t index = 0; index < layers.size(); ++index) {
    const place::Layer& layer = layers[index];
    if (layer.filters() == nullptr) continue;
    calibration.bias_corrections[name(layer.head(graph).output)] = bias_correction(
        *layer.filters(), encodings.at(layer.inputs.front()), statistics.tap_means[index], pool);
  }
  return calibration;
}

std::int64_t calibration_bytes(const Graph& graph, ActivationWidth width) {
  std::int64_t floats = peak_elements(graph);
  const std::int64_t samples = width == ActivationWidth::automatic ? kProbeSamples : 1;
  for (const ValueId id : graph.inputs) floats += samples * element_count(graph.shape(id));
  for (const ValueId id : graph.outputs) floats += 2 * samples * element_count(graph.shape(id));

  std::int64_t rounded = 0;
  std::int64_t largest = 0;
  for (const Node& node : graph.nodes) {
    if (const Filters* filters = filters_of(node.op)) {
      rounded += std::ssize(filters->weights);
      largest = std::max<std::int64_t>(largest, std::ssize(filters->weights));
    }
    if (const auto* dense = node.as<Gemm>()) floats += std::ssize(dense->weights);
  }
  return checked_add(checked_multiply(floats + rounded + largest, sizeof(float)), rounded);
}

Calibration with_width(const Graph& source, Calibration calibration, ActivationWidth width,
                       ThreadPool& pool, std::span<const std::string> widen) {
  if (width == ActivationWidth::automatic && widen.empty()) return calibration;
  const Graph graph = place::prepare_for_device(source);
  const std::vector<place::Layer> layers = layers_of(graph);
  const std::set<ValueId> stored = place::stored_values(layers);
  std::set<ValueId> wide = outputs_of_layers(graph, layers, widen);
  for (const ValueId id : stored) {
    const auto entry = calibration.encodings.find(graph.values[id].name);
    if (entry == calibration.encodings.end()) continue;
    if (width == ActivationWidth::automatic ? entry->second.bits == 16
                                            : width == ActivationWidth::wide)
      wide.insert(id);
    if (calibration.ranges.empty()) rescale(entry->second, wide.contains(id) ? 16 : 8);
  }
  if (calibration.ranges.empty()) return calibration;

  // 16-bit encodings have headroom that 8 bits cannot spare, so they are fitted anew.
  const Ranges ranges = ranges_of(graph, stored, calibration);
  const Encodings fitted = choose_encodings(layers, ranges, wide);
  std::set<ValueId> changed;
  for (const auto& [id, encoding] : fitted) {
    const auto entry = calibration.encodings.find(graph.values[id].name);
    if (entry == calibration.encodings.end() || entry->second == encoding) continue;
    entry->second = encoding;
    changed.insert(id);
  }
  for (const place::Layer& layer : layers) {
    const ValueId input = layer.inputs.front();
    const auto entry =
        calibration.bias_corrections.find(graph.values[layer.head(graph).output].name);
    if (!layer.filters() || !changed.contains(input) ||
        entry == calibration.bias_corrections.end()) {
      continue;
    }
    entry->second = bias_correction(*layer.filters(), fitted.at(input),
                                    uniform_tap_means(graph, layer, ranges.at(input).mean), pool);
  }
  return calibration;
}

}  // namespace ferry::quantize
