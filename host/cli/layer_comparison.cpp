#include "cli/layer_comparison.h"

#include <algorithm>
#include <map>

#include "cli/console.h"
#include "cli/running.h"
#include "quantize/quantize.h"

namespace ferry::cli {
namespace {

std::map<std::string, ValueId> results_by_name(const Graph& graph) {
  std::map<std::string, ValueId> values;
  for (const Node& node : graph.nodes) values[graph.values[node.output].name] = node.output;
  return values;
}

/// The device stores only values with an encoding: the rest are fused into the layer that follows.
std::vector<Probe> choose_probes(const Graph& quantized, const Graph& floating) {
  const auto known = results_by_name(floating);
  std::vector<Probe> probes;
  for (const Node& node : quantized.nodes) {
    const Value& value = quantized.values[node.output];
    const auto twin = known.find(value.name);
    if (twin == known.end() || floating.values[twin->second].shape != value.shape) continue;
    if (value.encoding || node.placement == Placement::host) probes.push_back({&node, value.name});
  }
  return probes;
}

Model open_probed(Graph graph, const std::vector<Probe>& probes, execute::Setup setup) {
  const auto values = results_by_name(graph);
  graph.outputs.clear();
  for (const Probe& probe : probes) graph.outputs.push_back(values.at(probe.value));
  setup.batch = 1;
  return api::model_of(
      std::make_shared<detail::Session>(Network{std::move(graph)}, data::Labels{}, setup));
}

}  // namespace

LayerComparison compare_layers(const Graph& graph, const execute::Setup& setup, const Graph& other,
                               const execute::Setup& other_setup, const quantize::Samples& samples,
                               std::size_t most) {
  std::vector<Probe> probes = choose_probes(graph, other);
  const Model model = open_probed(graph, probes, setup);
  const Model reference = open_probed(other, probes, other_setup);
  std::optional<Model> rounded;
  if (!other_setup.device) rounded = open_probed(quantize::dequantize(graph), probes, other_setup);

  const std::size_t count = std::min(samples.count, most);
  for (std::size_t sample = 0; sample < count; ++sample) {
    const auto inputs = inputs_of(model, samples.read(sample * samples.count / count));
    const std::vector<Tensor> got = model.run(inputs);
    const std::vector<Tensor> expected = reference.run(inputs);
    const std::vector<Tensor> between = rounded ? rounded->run(inputs) : std::vector<Tensor>();
    for (std::size_t i = 0; i < probes.size(); ++i) {
      probes[i].total.add(got[i].values, expected[i].values);
      if (!rounded) continue;
      probes[i].weights.add(between[i].values, expected[i].values);
      probes[i].activations.add(got[i].values, between[i].values);
    }
    show_progress("comparing", sample + 1, count);
  }
  return {model.device(), reference.device(), count, std::move(probes)};
}

}  // namespace ferry::cli
