// Divides a graph into stages.

#include "compile/plan.h"

#include <algorithm>
#include <set>

#include "base/integers.h"
#include "compile/lowering.h"
#include "place/placement.h"

namespace ferry::compile {
namespace {

/// Numbers the stages so that the host's are even and the device's odd, and puts each node in the
/// earliest one that its operands allow. That gives the fewest crossings of PCIe.
class Partition {
 public:
  explicit Partition(const Graph& graph)
      : made_in_(graph.values.size()), last_read_in_(graph.values.size()) {
    std::vector<place::Layer> layers = place::find_layers(graph);
    auto layer = layers.begin();
    for (std::size_t index = 0; index < graph.nodes.size(); ++index) {
      const Node& node = graph.nodes[index];
      if (node.placement == Placement::host) {
        host_nodes[assign(node.inputs, node.output, 0)].push_back(index);
      } else if (layer->nodes.back() == index) {
        const std::size_t stage = assign(layer->operands(), layer->output, 1);
        device_layers[stage].push_back(std::move(*layer++));
      }
    }
    for (const ValueId output : graph.outputs) last_read_in_[output] = count;
  }

  [[nodiscard]] bool enters(ValueId value, std::size_t stage) const {
    return made_in_[value] != stage;
  }
  [[nodiscard]] bool leaves(ValueId value, std::size_t stage) const {
    return last_read_in_[value] > stage;
  }

  std::size_t count = 0;
  std::map<std::size_t, std::vector<std::size_t>> host_nodes;
  std::map<std::size_t, std::vector<place::Layer>> device_layers;

 private:
  std::size_t assign(const std::vector<ValueId>& operands, ValueId output, std::size_t parity) {
    std::size_t stage = 0;
    for (const ValueId operand : operands) stage = std::max(stage, made_in_[operand]);
    if (stage % 2 != parity) ++stage;
    for (const ValueId operand : operands) {
      last_read_in_[operand] = std::max(last_read_in_[operand], stage);
    }
    made_in_[output] = stage;
    count = std::max(count, stage + 1);
    return stage;
  }

  std::vector<std::size_t> made_in_;
  std::vector<std::size_t> last_read_in_;
};

DeviceStage device_stage(const Graph& graph, const Partition& partition, std::size_t number,
                         const isa::EngineShape& shape) {
  const std::vector<place::Layer>& layers = partition.device_layers.at(number);
  std::set<ValueId> leaving;
  for (const place::Layer& layer : layers) {
    if (partition.leaves(layer.output, number)) leaving.insert(layer.output);
  }
  const auto lowering = std::make_shared<const Lowering>(lower(graph, layers, leaving, shape));
  DeviceStage stage{.constants_bytes = lowering->constants_bytes, .lowering = lowering};

  const auto add_boundary = [&](std::vector<BoundaryLayout>& boundaries, std::int64_t& bytes,
                                ValueId id, const std::optional<WindowFold>& fold) {
    const Value& value = graph.values[id];
    const MapShape& map = lowering->maps.at(id);
    boundaries.push_back({.value = id,
                          .name = value.name,
                          .shape = value.shape,
                          .encoding = value.encoding.value(),
                          .fold = fold,
                          .map = map,
                          .lanes = shape.lanes,
                          .offset = bytes});
    bytes += round_up(map.words(shape.lanes) * shape.lanes, isa::kBeatBytes);
  };
  std::set<ValueId> sent;
  for (const LoweredLayer& layer : lowering->layers) {
    stage.nodes.insert(stage.nodes.end(), layer.nodes.begin(), layer.nodes.end());
    for (const ValueId operand : layer.operands()) {
      if (!partition.enters(operand, number) || !sent.insert(operand).second) continue;
      add_boundary(stage.inputs, stage.input_bytes, operand,
                   operand == layer.inputs.front() ? layer.fold : std::nullopt);
    }
    if (leaving.contains(layer.output)) {
      add_boundary(stage.outputs, stage.output_bytes, layer.output, std::nullopt);
    }
  }
  std::ranges::sort(stage.nodes);
  return stage;
}

}  // namespace

Plan compile(std::shared_ptr<const Graph> graph, const isa::EngineShape& shape) {
  place::check_placement(*graph);
  const Partition partition(*graph);
  Plan plan{std::move(graph), shape};
  for (std::size_t number = 0; number < partition.count; ++number) {
    if (partition.device_layers.contains(number)) {
      isa::check_shape(shape);
      plan.stages.emplace_back(device_stage(*plan.graph, partition, number, shape));
    } else if (partition.host_nodes.contains(number)) {
      plan.stages.emplace_back(HostStage{partition.host_nodes.at(number)});
    }
  }
  return plan;
}

}  // namespace ferry::compile
