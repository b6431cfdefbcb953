// Follows feature maps through the Reshapes and Transposes that disguise them.

#include <algorithm>
#include <numeric>

#include "base/overloaded.h"
#include "graph/shapes.h"
#include "place/layers.h"
#include "place/passes.h"

namespace ferry::place {
namespace {

/// A value that holds the elements of `map`, in that order or with the channels innermost.
struct Disguise {
  ValueId map = 0;
  bool channels_last = false;
};

/// An operator and its inputs.
using Step = std::optional<std::pair<Operator, std::vector<ValueId>>>;

class FeatureMaps {
 public:
  explicit FeatureMaps(Editor& editor)
      : editor_(editor),
        graph_(editor.graph()),
        disguises_(graph_.values.size()),
        gates_(graph_.values.size()) {
    for (auto node = editor.nodes().rbegin(); node != editor.nodes().rend(); ++node) {
      for (const ValueId input : node->inputs) {
        const bool is_smaller = element_count(shape(input)) < element_count(shape(node->output));
        if (is_product(*node) && is_smaller) gates_[input] = true;
        if (gates_[node->output] && !node->is<GlobalAveragePool, Reduce, MaxPool>())
          gates_[input] = true;
      }
    }
  }

  void take(Node node) {
    for (ValueId& input : node.inputs)
      input = is_undisguised(input) ? disguise(input).value().map : input;
    if (node.is<Reshape, Transpose>()) {
      disguises_[node.output] = moved(node);
      return editor_.keep(node);
    }
    if (node.is<Gemm>()) presume_pixels(node.inputs[0]);
    const std::optional<ValueId> leader = leading_input(node);
    const Step step = leader ? on_maps(node, *leader) : std::nullopt;
    if (!step || !editor_.attempt({&node})) {
      const bool from_map = is_undisguised(node.inputs[0]) || is_undisguised(node.inputs.back());
      if (is_map(shape(node.output)) &&
          (from_map || filters_of(node.op) != nullptr || requires_map(node))) {
        disguises_[node.output] = {node.output};
      }
      return editor_.keep(node);
    }

    const bool channels_last = node.is<Gemm>() || disguise(*leader).value().channels_last;
    ValueId result = editor_.add(node.name, step->first, step->second, node.output);
    disguises_[node.output] = {result, channels_last};
    if (channels_last)
      result = editor_.add(node.name + "/pixels", Transpose{{0, 2, 3, 1}}, {result}, result);
    editor_.keep({node.name + "/layout", Reshape{shape(node.output)}, {result}, node.output});
  }

 private:
  [[nodiscard]] Shape shape(ValueId id) const { return editor_.shape(id); }
  [[nodiscard]] std::optional<Disguise> disguise(ValueId id) const {
    return id < disguises_.size() ? disguises_[id] : Disguise{id};
  }
  [[nodiscard]] std::int64_t channels(const Disguise& of) const { return shape(of.map)[1]; }
  [[nodiscard]] std::int64_t pixels(const Disguise& of) const {
    return shape(of.map)[2] * shape(of.map)[3];
  }
  [[nodiscard]] bool has_one_order(const Disguise& of) const {
    return channels(of) == 1 || pixels(of) == 1;
  }

  static bool requires_map(const Node& node) {
    return node.is<MaxPool, AveragePool, GlobalAveragePool, Upsample, Resize>();
  }

  [[nodiscard]] bool is_undisguised(ValueId id) const {
    const auto found = disguise(id);
    return found && shape(id) == shape(found->map) &&
           (!found->channels_last || has_one_order(*found));
  }

  [[nodiscard]] bool is_channel_axis(ValueId id, std::int64_t axis) const {
    const Disguise of = disguise(id).value();
    if (axis < 0 || axis >= std::ssize(shape(id))) return false;
    const AxisSplit split = split_at(shape(id), axis);
    if (split.size != channels(of)) return false;
    if (has_one_order(of)) return split.outer == 1 || split.inner == 1;
    return (of.channels_last ? split.inner : split.outer) == 1;
  }

  /// For each axis of a value that is NCW, NWC or NHWC, the map's.
  [[nodiscard]] std::optional<Shape> map_axes(ValueId id) const {
    const Disguise of = disguise(id).value();
    const Shape map = shape(of.map);
    const std::int64_t line = map[2] == 1 ? 3 : 2;
    const Shape axes = shape(id).size() == 4 ? Shape{0, 2, 3, 1}
                       : of.channels_last    ? Shape{0, line, 1}
                                             : Shape{0, 1, line};
    const bool matches =
        std::ranges::equal(axes, shape(id), {}, [&](std::int64_t axis) { return map[axis]; });
    return matches && (axes.size() == 3 || of.channels_last) ? std::optional(axes) : std::nullopt;
  }

  [[nodiscard]] std::optional<Disguise> moved(const Node& node) const {
    std::optional<Disguise> of = disguise(node.inputs[0]);
    if (!of || node.is<Reshape>()) return of;
    // The channels' axes and the pixels' must change places, each in their order.
    const Shape in = shape(node.inputs[0]);
    Shape order = std::get<Transpose>(node.op).order;
    std::erase_if(order, [&](std::int64_t axis) { return in[axis] == 1; });
    if (order.empty()) return of;
    const std::int64_t before = split_at(in, order.front()).outer;
    std::ranges::rotate(order, std::ranges::min_element(order));
    if (!std::ranges::is_sorted(order) ||
        before != (of->channels_last ? pixels(*of) : channels(*of)))
      return {};
    of->channels_last = !of->channels_last;
    return of;
  }

  /// After a convolution, a dense layer over the last of four axes works at every pixel.
  void presume_pixels(ValueId id) {
    const Shape in = shape(id);
    if (disguise(id) || !is_map(in) || in[1] * in[2] == 1 || !editor_.follows_convolution(id))
      return;
    disguises_[id] = {to_map(id, {1, in[3], in[1], in[2]}, true), true};
  }

  ValueId to_map(ValueId id, const Shape& map, bool channels_last) {
    const std::string name = graph_.values[id].name;
    if (!channels_last) return editor_.add(name + "/shaped", Reshape{map}, {id}, id);
    const ValueId by_pixel =
        editor_.add(name + "/shaped", Reshape{{1, map[2], map[3], map[1]}}, {id}, id);
    return editor_.add(name + "/planes", Transpose{{0, 3, 1, 2}}, {by_pixel}, id);
  }

  /// The largest input that is a map in disguise.
  [[nodiscard]] std::optional<ValueId> leading_input(const Node& node) const {
    std::optional<ValueId> largest;
    for (const ValueId id : node.inputs) {
      if (disguise(id) && (!largest || element_count(shape(id)) > element_count(shape(*largest))))
        largest = id;
    }
    return largest && (!is_undisguised(*largest) || node.is<Gemm>()) ? largest : std::nullopt;
  }

  /// An operand that is broadcast with `leader`, as one that is broadcast with its map.
  std::optional<ValueId> operand_for(ValueId id, ValueId leader) {
    const Disguise led = disguise(leader).value();
    const Shape whole = shape(leader);
    Shape part = shape(id);
    if (graph_.is_constant(id) && element_count(part) == 1) {
      return graph_.add_constant(graph_.values[id].name, {}, graph_.values[id].constant);
    }
    part.insert(part.begin(), whole.size() - part.size(), 1);
    Shape wanted = shape(led.map);
    if (part != whole) {
      const auto longest = std::ranges::max_element(part) - part.begin();
      const auto differing = std::ranges::mismatch(part, whole).in1 - part.begin();
      if (element_count(part) == channels(led) && is_channel_axis(leader, longest)) {
        wanted = {1, channels(led), 1, 1};
      } else if (element_count(part) == pixels(led) && is_channel_axis(leader, differing)) {
        wanted[1] = 1;
      } else {
        return std::nullopt;
      }
    }
    if (graph_.is_constant(id)) {
      if (part == whole && !has_one_order(led)) return std::nullopt;
      return graph_.add_constant(graph_.values[id].name, wanted, graph_.values[id].constant);
    }
    const auto own = disguise(id);
    if (own && shape(own->map) == wanted &&
        (own->channels_last == led.channels_last || has_one_order(*own))) {
      return own->map;
    }
    return to_map(id, wanted, led.channels_last);
  }

  Step elementwise(const Node& node, ValueId leader) {
    if (shape(leader) != shape(node.output)) return {};
    std::vector<ValueId> inputs;
    for (const ValueId id : node.inputs) {
      const auto operand = operand_for(id, leader);
      if (!operand) return {};
      inputs.push_back(*operand);
    }
    return {{node.op, inputs}};
  }

  /// Numbers for each place along axis 1 of the value, as numbers for each channel.
  [[nodiscard]] std::optional<SharedArray<float>> by_channel(const SharedArray<float>& numbers,
                                                             ValueId id) const {
    if (is_channel_axis(id, 1)) return numbers;
    if (std::ranges::count(numbers, numbers[0]) != std::ssize(numbers)) return {};
    return std::vector(channels(disguise(id).value()), numbers[0]);
  }

  [[nodiscard]] Step joined(const Node& node, const Concat& op, const Disguise& led) const {
    std::vector<ValueId> maps;
    for (const ValueId id : node.inputs) {
      const auto own = disguise(id);
      if (!own || !is_channel_axis(id, op.axis) || shape(own->map)[2] != shape(led.map)[2] ||
          (own->channels_last != led.channels_last && !has_one_order(*own))) {
        return {};
      }
      maps.push_back(own->map);
    }
    const AxisSplit split = split_at(shape(node.output), op.axis);
    if ((led.channels_last ? split.inner : split.outer) != 1) return {};
    return {{Concat{}, maps}};
  }

  /// Settings for each axis of the value, in the map's order. Other axes get `fill`.
  static Shape reordered(const Shape& settings, const Shape& axes, std::int64_t fill) {
    Shape result(4, fill);
    for (std::size_t i = 0; i < axes.size(); ++i) result[axes[i]] = settings[i];
    return result;
  }

  Step on_maps(const Node& node, ValueId leader) {
    const Disguise led = disguise(leader).value();
    const std::vector<ValueId> map = {led.map};
    const std::optional<Shape> axes = map_axes(leader);
    const std::int64_t last_axis = std::ssize(shape(leader)) - 1;
    return std::visit(
        Overloaded{
            [&](const OneOf<Relu, Clip, LeakyRelu, Unary, Binary, Add, Where> auto&) {
              return elementwise(node, leader);
            },
            [&](const PRelu& op) -> Step {
              const auto slopes = by_channel(op.slopes, leader);
              return slopes ? Step({PRelu{*slopes}, map}) : std::nullopt;
            },
            [&](const BatchNormalization& op) -> Step {
              const auto scale = by_channel(op.scale, leader);
              const auto shift = by_channel(op.shift, leader);
              return scale && shift ? Step({BatchNormalization{*scale, *shift}, map})
                                    : std::nullopt;
            },
            [&](const Concat& op) { return joined(node, op, led); },
            [&](const Gemm& op) -> Step {
              const bool is_wanted = pixels(led) == 1
                                         ? gates_[node.output]
                                         : last_axis == 3 || editor_.feeds_convolution(node.output);
              if (!is_wanted || !is_channel_axis(leader, last_axis)) return {};
              return {
                  {Conv{.filters = {.outputs = op.outputs, .weights = op.weights, .bias = op.bias}},
                   map}};
            },
            [&](const Reduce& op) -> Step {
              if (op.kind != Reduce::Kind::mean ||
                  element_count(shape(node.output)) != channels(led))
                return {};
              for (std::int64_t axis = 0; axis <= last_axis; ++axis) {
                if (is_channel_axis(leader, axis) && std::ranges::count(op.axes, axis) == 0)
                  return {{GlobalAveragePool{}, map}};
              }
              return {};
            },
            [&](const Pad& op) -> Step {
              if (!axes || op.before[0] != 0 || op.after[0] != 0) return {};
              return {{Pad{reordered(op.before, *axes, 0), reordered(op.after, *axes, 0), op.kind,
                           op.value},
                       map}};
            },
            [&](const Slice& op) -> Step {
              if (!axes || op.shape[0] != 1) return {};
              return {{Slice{reordered(op.starts, *axes, 0), reordered(op.steps, *axes, 1),
                             reordered(op.shape, *axes, 1)},
                       map}};
            },
            [](const auto& /*stays as it is*/) { return Step(); }},
        node.op);
  }

  Editor& editor_;
  Graph& graph_;
  std::vector<std::optional<Disguise>> disguises_;  // Values that this pass adds are maps.
  std::vector<bool> gates_;  // By value: whether it leads to a Mul's small factor.
};

}  // namespace

void move_to_feature_maps(Editor& editor) {
  FeatureMaps maps(editor);
  for (const Node& node : editor.nodes()) maps.take(node);
}

}  // namespace ferry::place
