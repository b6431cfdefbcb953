#include "place/cost.h"

#include <algorithm>
#include <map>
#include <set>

namespace ferry::place {
namespace {

/// Converting one element and moving it across PCIe takes the host about as long as this many
/// products of a dense convolution do.
constexpr double kHostProductsPerTransfer = 16;

/// Grouped convolutions reuse little, so each of their products takes this much longer.
constexpr double kGroupedSlowdown = 8;

/// One trip, in the time of a product on the host.
struct Trip {
  double saves = 0;
  double costs = 0;
  std::vector<std::size_t> nodes;
};

/// By stage. As in the compiler, each node joins the earliest stage that its operands allow.
std::map<std::size_t, Trip> trips_of(const Graph& graph) {
  std::map<std::size_t, Trip> trips;
  std::vector<std::size_t> made_in(graph.values.size());
  std::set<std::pair<std::size_t, ValueId>> crossings;
  const auto cross = [&](std::size_t stage, ValueId value) {
    if (stage % 2 == 0 || !crossings.emplace(stage, value).second) return;
    trips[stage].costs +=
        kHostProductsPerTransfer * static_cast<double>(element_count(graph.shape(value)));
  };
  for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
    const Node& node = graph.nodes[index];
    const bool on_device = node.placement == Placement::device;
    std::size_t stage = 0;
    for (const ValueId input : node.inputs) stage = std::max(stage, made_in[input]);
    if ((stage % 2 == 1) != on_device) ++stage;
    made_in[node.output] = stage;
    for (const ValueId input : node.inputs) {
      if (made_in[input] == stage) continue;
      cross(made_in[input], input);
      cross(stage, input);
    }
    if (!on_device) continue;
    const Filters* filters = filters_of(node.op);
    const double slowdown = filters != nullptr && filters->groups > 1 ? kGroupedSlowdown : 1;
    trips[stage].saves += slowdown * static_cast<double>(macs_of(graph, node));
    trips[stage].nodes.push_back(index);
  }
  for (const ValueId output : graph.outputs) cross(made_in[output], output);
  return trips;
}

}  // namespace

std::int64_t macs_of(const Graph& graph, const Node& node) {
  const Shape& output = graph.values[node.output].shape;
  if (node.as<Gemm>()) return element_count(output) * graph.values[node.inputs[0]].shape.back();
  if (const auto* op = node.as<Conv>()) {
    const std::int64_t channels = graph.values[node.inputs[0]].shape[1] / op->filters.groups;
    return element_count(output) * channels * op->window.y.size * op->window.x.size;
  }
  if (const auto* op = node.as<ConvTranspose>()) {
    const std::int64_t inputs = element_count(graph.values[node.inputs[0]].shape);
    return inputs * (output[1] / op->filters.groups) * op->window.y.size * op->window.x.size;
  }
  return 0;
}

std::int64_t device_macs(const Graph& graph) {
  std::int64_t macs = 0;
  for (const Node& node : graph.nodes) {
    if (node.placement != Placement::host) macs += macs_of(graph, node);
  }
  return macs;
}

void drop_unprofitable_stages(Graph& graph) {
  const std::map<std::size_t, Trip> trips = trips_of(graph);
  const auto main =
      std::ranges::max_element(trips, {}, [](const auto& it) { return it.second.saves; });
  for (const auto& [stage, trip] : trips) {
    if (stage == main->first || trip.saves > trip.costs) continue;
    for (const std::size_t index : trip.nodes) graph.nodes[index].placement = Placement::host;
  }
}

bool offloading_pays(const Graph& graph) {
  double profit = 0;
  for (const auto& [stage, trip] : trips_of(graph)) profit += trip.saves - trip.costs;
  return profit >= 0;
}

}  // namespace ferry::place
