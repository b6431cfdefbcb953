#include "quantize/widening.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "cpu/run.h"
#include "place/cost.h"

namespace ferry::quantize {
namespace {

/// The share of the outputs' variance that rounding activations may add.
constexpr double kTolerance = 0.02;
constexpr std::int64_t kSmallResult = 1 << 16;

/// However deep the network, its sensitivity is measured in this many runs of layers.
constexpr std::size_t kRuns = 16;
constexpr int kRefinements = 6;

/// Writing and moving one element takes the engine about as long as this many products do.
constexpr double kDeviceProductsPerElement = 256;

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
    // So that all of the probing takes no more than a few times as long as calibrating did.
    const std::size_t count = std::clamp<std::size_t>(samples.count / 8, 1, kProbeSamples);
    for (std::size_t i = 0; i < count; ++i) {
      inputs_.push_back(samples.read(i * samples.count / count));
      expected_.push_back(run(inputs_.back(), {}));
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
    const auto round = [&](ValueId id, std::span<float> elements) {
      if (const auto entry = rounded.find(id); entry != rounded.end()) {
        round_trip(elements, entry->second);
      }
    };
    return cpu::run_graph(graph_, inputs, pool_, round, cpu::Arithmetic::fastest);
  }

  Graph graph_;
  ThreadPool& pool_;
  std::vector<Tensors> inputs_;
  std::vector<Tensors> expected_;
};

/// Results that only the host reads, if they are small, or small beside the network's work.
std::set<ValueId> free_to_widen(const Graph& graph, const std::vector<place::Layer>& layers) {
  const std::int64_t largest = std::max(kSmallResult, place::device_macs(graph) / 1024);
  std::set<ValueId> values;
  for (const place::Layer& layer : layers) {
    for (const ValueId operand : layer.operands()) values.erase(operand);
    if (element_count(graph.shape(layer.output)) <= largest) values.insert(layer.output);
  }
  // The pieces of a concatenation are written in place, so they must be as wide as it is.
  for (const place::Layer& layer : layers) {
    if (std::holds_alternative<Concat>(layer.operation) && values.contains(layer.output)) {
      values.insert(layer.inputs.begin(), layer.inputs.end());
    }
  }
  return values;
}

/// A copy has its source's encoding, so it is the source that must be widened.
std::set<ValueId> with_sources(std::set<ValueId> wide, const std::vector<place::Layer>& layers) {
  for (auto layer = layers.rbegin(); layer != layers.rend(); ++layer) {
    if (wide.contains(layer->output) && layer->only_moves_elements()) {
      wide.insert(layer->inputs.begin(), layer->inputs.end());
    }
  }
  return wide;
}

/// The power of rounding's noise over that of the signal, as a mean over the channels.
double noise_ratio(const Range& range, const Encoding& encoding) {
  double sum = 0;
  for (std::size_t channel = 0; channel < range.deviation.size(); ++channel) {
    const double deviation = range.deviation[channel];
    if (deviation > 0) sum += std::min(std::pow(encoding.scales[channel] / deviation, 2) / 12, 1.0);
  }
  return sum / static_cast<double>(range.deviation.size());
}

/// The narrow values that add error of their own, by how much of it widening removes for its cost.
/// Small errors add up, so each run of values is measured alone, and shares its result by their
/// noise.
std::vector<ValueId> rank_by_harm(const Graph& graph, const std::vector<place::Layer>& layers,
                                  const Ranges& ranges, Encodings encodings, const Probe& probe,
                                  const Progress& progress) {
  std::map<ValueId, double> costs;
  for (const place::Layer& layer : layers) {
    if (layer.only_moves_elements()) encodings.erase(layer.output);
    const auto work = static_cast<double>(place::macs_of(graph, layer.head(graph)));
    costs[layer.inputs.front()] += work;
  }
  std::erase_if(encodings, [](const auto& entry) { return entry.second.bits == 16; });

  std::vector<std::pair<double, ValueId>> ranked;
  const std::size_t runs = std::min(kRuns, encodings.size());
  auto next = encodings.begin();
  for (std::size_t run = 0; run < runs; ++run) {
    const auto first = next;
    std::advance(next, encodings.size() * (run + 1) / runs - encodings.size() * run / runs);
    const Encodings part(first, next);
    const double harm = probe.disturbance(part);
    double noise = std::numeric_limits<double>::min();
    for (const auto& [id, encoding] : part) noise += noise_ratio(ranges.at(id), encoding);
    for (const auto& [id, encoding] : part) {
      // Its readers take twice as long, and each element is written, and perhaps moved, twice.
      const double cost = costs[id] + kDeviceProductsPerElement *
                                          static_cast<double>(element_count(graph.shape(id)));
      ranked.emplace_back(harm * noise_ratio(ranges.at(id), encoding) / noise / cost, id);
    }
    if (progress) progress("finding sensitive layers", run + 1, runs);
  }
  std::ranges::sort(ranked, std::greater());
  std::vector<ValueId> order;
  order.reserve(ranked.size());
  for (const auto& [harm, id] : ranked) order.push_back(id);
  return order;
}

}  // namespace

std::set<ValueId> choose_wide_values(const Graph& graph, const std::vector<place::Layer>& layers,
                                     const Ranges& ranges, std::set<ValueId> wide,
                                     const Samples& samples, ThreadPool& pool,
                                     const Progress& progress) {
  wide.merge(free_to_widen(graph, layers));
  const Encodings encodings = choose_encodings(layers, ranges, wide);
  const Probe probe(graph, samples, pool);
  if (probe.disturbance(encodings) <= kTolerance) return wide;

  const std::vector<ValueId> order =
      rank_by_harm(graph, layers, ranges, encodings, probe, progress);
  const auto with_first = [&](std::size_t count) {
    std::set<ValueId> more = wide;
    more.insert(order.begin(), order.begin() + static_cast<std::ptrdiff_t>(count));
    return with_sources(std::move(more), layers);
  };
  std::size_t too_few = 0;
  std::size_t enough = order.size();
  for (int round = 0; round < kRefinements && enough > too_few + 1; ++round) {
    const std::size_t count = too_few + (enough - too_few + 1) / (too_few == 0 ? 3 : 2);
    const bool suffices =
        probe.disturbance(choose_encodings(layers, ranges, with_first(count))) <= kTolerance;
    (suffices ? enough : too_few) = count;
  }
  return with_first(enough);
}

std::set<ValueId> outputs_of_layers(const Graph& graph, const std::vector<place::Layer>& layers,
                                    std::span<const std::string> names) {
  std::set<ValueId> outputs;
  for (const std::string& name : names) {
    const auto is_named = [&](std::size_t index) {
      const Node& node = graph.nodes[index];
      return node.name == name || graph.values[node.output].name == name;
    };
    const auto layer = std::ranges::find_if(
        layers, [&](const place::Layer& it) { return std::ranges::any_of(it.nodes, is_named); });
    if (layer == layers.end()) {
      fail(ErrorCode::invalid_argument,
           "there is no layer \"{}\" on the device to widen\n`ferry inspect` lists the layers",
           name);
    }
    outputs.insert(layer->output);
  }
  return with_sources(std::move(outputs), layers);
}

}  // namespace ferry::quantize
