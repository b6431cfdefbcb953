#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/report.h"
#include "cli/running.h"
#include "load/loader.h"
#include "load/setup.h"
#include "quantize/quantize.h"
#include "tasks/values.h"

namespace ferry::cli {
namespace {

using tasks::Difference;

/// A layer whose result can be seen on both sides.
struct Probe {
  const Node* node = nullptr;
  std::string value;
  Difference total;
  Difference weights;      // Of the rounded weights in float, from the true ones.
  Difference activations;  // Of the device, from those.
};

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

/// Two engines must give the same bytes, so the first layer that differs is a fault.
Exit report_on_engines(const std::vector<Probe>& probes, Report& report) {
  const auto parted = std::ranges::find_if(probes, [](const Probe& probe) {
    return probe.node->placement != Placement::host && probe.total.squared_error != 0;
  });
  report.fields.emplace_back("identical", parted == probes.end());
  if (parted == probes.end()) {
    report.summary = "Every layer on the device gives the same bytes on both.\n";
    return Exit::done;
  }
  report.fields.emplace_back("layer", parted->node->name);
  report.summary = fmt::format("They part at layer \"{}\". They should not: run `ferry doctor`.\n",
                               printable(parted->node->name));
  return Exit::failed;
}

/// Blames the layer that adds the most squared error to the worst of what it is given.
void report_on_quantizing(const Graph& graph, const std::vector<Probe>& probes, Report& report) {
  struct Errors {
    double total = 0;
    double weights = 0;
    double activations = 0;
  };
  const auto squared = [](const Difference& one) { return one.relative() * one.relative(); };
  std::vector<Errors> carried(graph.values.size());
  const Probe* worst = nullptr;
  Errors most;
  auto probe = probes.begin();
  for (const Node& node : graph.nodes) {
    Errors& errors = carried[node.output];
    for (const ValueId input : node.inputs) {
      if (carried[input].total > errors.total) errors = carried[input];
    }
    if (probe == probes.end() || probe->node != &node) continue;
    const Errors given = std::exchange(
        errors, {squared(probe->total), squared(probe->weights), squared(probe->activations)});
    if (node.placement != Placement::host && errors.total - given.total > most.total) {
      most = {errors.total - given.total, errors.weights - given.weights,
              errors.activations - given.activations};
      worst = &*probe;
    }
    ++probe;
  }
  if (!worst) {
    report.summary = "No layer on the device adds any error.\n";
    return;
  }
  const bool weights = most.weights > most.activations;
  report.fields.emplace_back("layer", worst->node->name);
  report.fields.emplace_back("cause", weights ? "weights" : "activations");
  report.summary = fmt::format(
      "The error grows most at layer \"{}\", to {:.2f}%, and mostly from rounding {}.\n",
      printable(worst->node->name), 100 * worst->total.relative(),
      weights ? "weights: wider activations will not help"
              : "activations: --precision int16 widens them");
}

}  // namespace

Exit compare_command(const Arguments& arguments) {
  // Float, if it is one of the two, is the reference.
  Options options = arguments.options;
  Options other = options;
  (options.device == "cpu" ? options : other).device = arguments.against;
  if (options.device == "cpu") fail(ErrorCode::invalid_argument, "both devices are cpu");
  const execute::Setup setup = load::open_setup(options);
  const execute::Setup other_setup = load::open_setup(other);
  const bool with_float = !other_setup.device;

  load::Loader loader(arguments.model, options, arguments.extras, setup);
  const Network network = loader.quantized();
  const Graph& graph = network.graph;
  if (arguments.paths.size() != graph.inputs.size()) {
    fail(ErrorCode::invalid_argument, "{}: give one path for each of its {} inputs, in order",
         arguments.model, graph.inputs.size());
  }
  if (with_float && loader.source().is_compiled()) {
    tell("a .ferry file has only its rounded weights: compare its source to see their share");
  }
  const quantize::Samples samples =
      load::draw_samples(network, {arguments.paths.begin(), arguments.paths.end()}, 0, *setup.pool,
                         tell)
          .fitted;

  const Graph other_graph = with_float ? loader.floating().graph : graph;
  std::vector<Probe> probes = choose_probes(graph, other_graph);
  const Model model = open_probed(graph, probes, setup);
  const Model reference = open_probed(other_graph, probes, other_setup);
  std::optional<Model> rounded;
  if (with_float) rounded = open_probed(quantize::dequantize(graph), probes, other_setup);

  const std::size_t count = std::min<std::size_t>(samples.count, arguments.samples);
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

  Report report{{{"device", model.device()}, {"against", reference.device()}, {"samples", count}},
                "layers",
                {{"name", "op", "bits", "error", "from_weights", "from_activations", "largest"}}};
  const auto share = [&](const Difference& part) {
    return with_float ? Datum::fraction(part.relative()) : Datum();
  };
  for (const Probe& probe : probes) {
    const auto& encoding = graph.values[probe.node->output].encoding;
    report.table.rows.push_back({probe.node->name, probe.node->op_name(),
                                 encoding ? Datum(encoding->bits) : Datum(),
                                 Datum::fraction(probe.total.relative()), share(probe.weights),
                                 share(probe.activations), probe.total.largest});
  }
  if (with_float) report_on_quantizing(graph, probes, report);
  const Exit status = with_float ? Exit::done : report_on_engines(probes, report);
  report.print(arguments.format);
  return status;
}

}  // namespace ferry::cli
