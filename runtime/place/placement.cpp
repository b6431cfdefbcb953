#include "place/placement.h"

#include <algorithm>

#include "base/integers.h"
#include "base/overloaded.h"
#include "isa/description.h"
#include "place/layers.h"

namespace ferry::place {
namespace {

// Within these, one output pixel's operands fit the memory of the smallest engine that we ship.
constexpr std::int64_t kMaxChannels = 16384;
constexpr std::int64_t kMaxPoolTaps = 4096;
constexpr std::int64_t kMaxExtent = 0xffff;
constexpr std::int64_t kMaxPhases = 64;  // Along one axis; each phase is an instruction.
constexpr std::int64_t kWidestWord = isa::kBeatBytes;

/// Empty if there is none.
using Obstacle = std::string;

Obstacle window_obstacle(const Window& window) {
  for (const Slide& slide : {window.y, window.x}) {
    if (std::max({slide.reach(), slide.stride, slide.dilation, slide.pad_before}) > kMaxExtent) {
      return fmt::format("its window reaches or steps more than {} pixels", kMaxExtent);
    }
  }
  return {};
}

Obstacle pool_obstacle(std::int64_t taps) {
  if (taps <= kMaxPoolTaps) return {};
  return fmt::format("it pools {} pixels, and the engine at most {}", taps, kMaxPoolTaps);
}

Obstacle pool_obstacle(const Window& window) {
  const Obstacle obstacle = window_obstacle(window);
  return obstacle.empty() ? pool_obstacle(window.y.size * window.x.size) : obstacle;
}

Obstacle filter_obstacle(const Window& window, const Filters& filters, std::int64_t channels) {
  if (Obstacle obstacle = window_obstacle(window); !obstacle.empty()) return obstacle;
  // A block reads whole words, of every group that it holds a channel of.
  const std::int64_t groups = kWidestWord / (filters.outputs / filters.groups) + 2;
  const std::int64_t lanes = std::min(channels, groups * (channels / filters.groups) + kWidestWord);
  const std::int64_t products = window.y.size * window.x.size * round_up(lanes, kWidestWord);
  if (products <= isa::kMaxProducts) return {};
  return fmt::format("it sums {} products, and the engine at most {}", products, isa::kMaxProducts);
}

Obstacle operand_obstacle(const Value& value) {
  if (!value.constant.empty()) return "it has a constant operand";
  const Shape& shape = value.shape;
  if (shape.size() != 4 || shape[0] != 1) return "it does not work on feature maps";
  if (shape[1] > kMaxChannels) return fmt::format("it has more than {} channels", kMaxChannels);
  if (std::max(shape[2], shape[3]) > kMaxExtent) {
    return fmt::format("its maps are more than {} pixels across", kMaxExtent);
  }
  return {};
}

bool convolves(const Node& node) { return node.is<Conv, ConvTranspose>(); }

bool is_pointwise(const Node& node) {
  return node.is<Relu, Clip, LeakyRelu, PRelu, BatchNormalization>();
}

Obstacle obstacle_of(const Graph& graph, const Node& node) {
  if (node.is<Gemm>()) return "a dense layer uses each weight once an image, so OpenBLAS runs it";
  const std::optional<Operation> operation = operation_of(node);
  if (!operation) return "the engine has no such operator";
  for (const ValueId input : node.inputs) {
    if (Obstacle found = operand_obstacle(graph.values[input]); !found.empty()) return found;
  }
  if (Obstacle found = operand_obstacle(graph.values[node.output]); !found.empty()) return found;

  const Shape& in = graph.values[node.inputs[0]].shape;
  return std::visit(
      Overloaded{[&](const Conv& op) { return filter_obstacle(op.window, op.filters, in[1]); },
                 [&](const ConvTranspose& op) -> Obstacle {
                   if (std::max(op.window.y.stride, op.window.x.stride) > kMaxPhases) {
                     return fmt::format("its stride is more than {}", kMaxPhases);
                   }
                   return filter_obstacle(op.window, op.filters, in[1]);
                 },
                 [](const MaxPool& op) { return pool_obstacle(op.window); },
                 [](const AveragePool& op) { return pool_obstacle(op.window); },
                 [&](const GlobalAveragePool&) { return pool_obstacle(in[2] * in[3]); },
                 [&](const Copy&) -> Obstacle {
                   return in == graph.shape(node.inputs.back()) ? "" : "it broadcasts an operand";
                 },
                 [](const Concat& op) -> Obstacle {
                   return op.axis == 1 ? "" : "it joins along another axis than the channels";
                 },
                 [](const OneOf<BatchNormalization, Upsample> auto&) { return Obstacle(); }},
      *operation);
}

}  // namespace

void place_nodes(Graph& graph) {
  // Convolutions are worth a transfer. The other operators only go where they save one.
  std::vector<bool> on_device(graph.values.size());
  std::vector<bool> needed(graph.values.size());
  const auto place = [&](Node& node, bool wanted) {
    if (!wanted || !obstacle_of(graph, node).empty()) return;
    node.placement = Placement::device;
    on_device[node.output] = true;
    for (const ValueId input : node.inputs) needed[input] = true;
  };
  const auto follow_inputs = [&] {
    for (Node& node : graph.nodes) {
      const auto is_there = [&](ValueId input) -> bool { return on_device[input]; };
      place(node, convolves(node) || std::ranges::any_of(node.inputs, is_there));
    }
  };

  for (Node& node : graph.nodes) node.placement = Placement::host;
  follow_inputs();
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    place(*node, needed[node->output] && !is_pointwise(*node));
  }
  follow_inputs();
}

bool uses_device(const Graph& graph) {
  return std::ranges::count(graph.nodes, Placement::device, &Node::placement) > 0;
}

std::string host_reason(const Graph& graph, const Node& node) {
  const Obstacle obstacle = obstacle_of(graph, node);
  return obstacle.empty() ? "its input is on the host, and it is not worth a transfer" : obstacle;
}

void check_placement(const Graph& graph) {
  for (const Node& node : graph.nodes) {
    if (node.placement == Placement::host) continue;
    if (const Obstacle obstacle = obstacle_of(graph, node); !obstacle.empty()) {
      fail(ErrorCode::invalid_data, "layer \"{}\" cannot run on the device: {}", node.name,
           obstacle);
    }
  }
}

}  // namespace ferry::place
