#include <algorithm>

#include "base/fail.h"
#include "base/text.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/layer_comparison.h"
#include "cli/report.h"
#include "cli/running.h"
#include "load/loader.h"
#include "load/setup.h"

namespace ferry::cli {
namespace {

using tasks::Difference;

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

  const auto [device, against, count, probes] =
      compare_layers(graph, setup, with_float ? loader.floating().graph : graph, other_setup,
                     samples, arguments.samples);

  Report report{{{"device", device}, {"against", against}, {"samples", count}},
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
