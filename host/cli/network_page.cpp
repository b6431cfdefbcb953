#include "cli/network_page.h"

#include "cli/console.h"
#include "cli/layer_comparison.h"
#include "cli/page.h"

namespace ferry::cli {
namespace {

/// For each node, the values that it reads and writes.
Datum graph_json(const Graph& graph) {
  Table nodes{{"inputs", "output"}};
  for (const Node& node : graph.nodes) {
    nodes.rows.push_back({Datum::list_of(node.inputs), node.output});
  }
  return Datum::object({{"inputs", Datum::list_of(graph.inputs)}, {"nodes", nodes.json()}});
}

/// Absent if there is nothing to measure with.
Datum errors_json(const Arguments& arguments, const Graph& graph, load::Loader& loader) {
  if (!loader.setup().device || loader.source().is_compiled()) return {};
  const load::SampleSet* set = loader.policy().samples();
  if (set == nullptr) return {};

  execute::Setup in_float = loader.setup();
  in_float.device.reset();
  const bool held_out = set->held_out.count > 0;
  const LayerComparison comparison =
      compare_layers(graph, loader.setup(), loader.floating().graph, in_float,
                     held_out ? set->held_out : set->fitted, arguments.samples);
  Table layers{{"output", "error", "from_weights", "from_activations"}};
  for (const Probe& probe : comparison.probes) {
    layers.rows.push_back({probe.node->output, probe.total.relative(), probe.weights.relative(),
                           probe.activations.relative()});
  }
  return Datum::object(
      {{"samples", comparison.samples}, {"held_out", held_out}, {"layers", layers.json()}});
}

}  // namespace

void write_network_page(const Arguments& arguments, const Inspection& inspection,
                        load::Loader& loader) {
  Fields figures = {{"graph", graph_json(*inspection.graph)}};
  try {
    figures.emplace_back("errors", errors_json(arguments, *inspection.graph, loader));
  } catch (const Error& error) {
    // Keeping every layer's result takes far more memory than running the model does.
    if (error.code() != ErrorCode::limit_exceeded) throw;
    tell(fmt::format("the layers' errors are not measured: {}", error.what()));
  }
  write_page(arguments, inspection.report, figures);
}

}  // namespace ferry::cli
