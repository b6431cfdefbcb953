#include "quantize/widening.h"

#include <algorithm>
#include <cmath>

#include "cpu/run.h"

namespace ferry::quantize {
namespace {

/// The share of the outputs' variance that rounding activations may add.
constexpr double kTolerance = 0.02;
constexpr std::int64_t kSmallResult = 1 << 16;

using Tensors = std::vector<std::vector<float>>;

void round_trip(std::span<float> elements, const Encoding& encoding) {
  const std::size_t pixels = elements.size() / encoding.scales.size();
  const auto low = static_cast<float>(-encoding.zero_point);
  const auto high = static_cast<float>(encoding.largest_code() - encoding.zero_point);
  for (std::size_t channel = 0; channel < encoding.scales.size(); ++channel) {
    const float scale = encoding.scales[channel];
    for (float& element : elements.subspan(channel * pixels, pixels)) {
      element = std::rint(std::clamp(element / scale, low, high)) * scale;
    }
  }
}

/// Measures what rounding some values does to a float graph's outputs.
class Probe {
 public:
  Probe(Graph graph, const Samples& samples, ThreadPool& pool)
      : graph_(std::move(graph)), pool_(pool) {
    // A confident softmax would hide any error.
    for (const Node& node : graph_.nodes) {
      if (node.is<Softmax>()) std::ranges::replace(graph_.outputs, node.output, node.inputs[0]);
    }
    const std::size_t count = std::min(samples.count, kProbeSamples);
    for (std::size_t i = 0; i < count; ++i) {
      inputs_.push_back(samples.read(i * samples.count / count));
      expected_.push_back(cpu::run_graph(graph_, inputs_.back(), pool_));
    }
  }

  /// Squared error over variance, for the output where that is largest.
  [[nodiscard]] double disturbance(const Encodings& rounded) const {
    std::vector<Tensors> results;
    results.reserve(inputs_.size());
    for (const Tensors& inputs : inputs_) results.push_back(run(inputs, rounded));

    double worst = 0;
    for (std::size_t output = 0; output < graph_.outputs.size(); ++output) {
      double count = 0, sum = 0, squares = 0, error = 0;
      for (std::size_t sample = 0; sample < results.size(); ++sample) {
        const std::vector<float>& expected = expected_[sample][output];
        for (std::size_t i = 0; i < expected.size(); ++i, ++count) {
          sum += expected[i];
          squares += std::pow(expected[i], 2);
          error += std::pow(results[sample][output][i] - expected[i], 2);
        }
      }
      const double variance = squares - sum * sum / count;
      if (variance > 0) worst = std::max(worst, error / variance);
    }
    return worst;
  }

 private:
  [[nodiscard]] Tensors run(const Tensors& inputs, const Encodings& rounded) const {
    return cpu::run_graph(graph_, inputs, pool_, [&](ValueId id, std::span<float> elements) {
      if (const auto entry = rounded.find(id); entry != rounded.end()) {
        round_trip(elements, entry->second);
      }
    });
  }

  Graph graph_;
  ThreadPool& pool_;
  std::vector<Tensors> inputs_;
  std::vector<Tensors> expected_;
};

/// Results that only the host reads, if they are small.
std::set<ValueId> free_to_widen(const Graph& graph, const std::vector<place::Layer>& layers) {
  std::set<ValueId> values;
  for (const place::Layer& layer : layers) {
    for (const ValueId operand : layer.operands()) values.erase(operand);
    if (element_count(graph.values[layer.output].shape) <= kSmallResult)
      values.insert(layer.output);
  }
  return values;
}

}  // namespace

std::set<ValueId> choose_wide_values(const Graph& graph, const std::vector<place::Layer>& layers,
                                     const Ranges& ranges, const Samples& samples, ThreadPool& pool,
                                     const Progress& progress) {
  std::set<ValueId> wide = free_to_widen(graph, layers);
  const Encodings encodings = choose_encodings(layers, ranges, wide);
  const Probe probe(graph, samples, pool);
  if (probe.disturbance(encodings) <= kTolerance) return wide;

  // Small errors add up, so each value's share can be measured alone.
  std::vector<std::pair<double, ValueId>> shares;
  double total = 0;
  for (const auto& [id, encoding] : encodings) {
    shares.emplace_back(probe.disturbance({{id, encoding}}), id);
    total += shares.back().first;
    if (progress) progress("finding sensitive layers", shares.size(), encodings.size());
  }
  std::ranges::sort(shares);
  for (; total > kTolerance && !shares.empty(); shares.pop_back()) {
    wide.insert(shares.back().second);
    total -= shares.back().first;
  }
  // A copy has its source's encoding, so it is the source that must be widened.
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if (wide.contains(layer->output) && layer->only_moves_elements()) {
      wide.insert(layer->inputs.begin(), layer->inputs.end());
    }
  }
  return wide;
}

}  // namespace ferry::quantize
