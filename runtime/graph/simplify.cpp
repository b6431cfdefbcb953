#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "base/overloaded.h"
#include "graph/affine.h"
#include "graph/passes.h"
#include "graph/windows.h"

namespace ferry::inline graph {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();

std::optional<Clip> as_clip(const Node& node) {
  if (const auto* clip = node.as<Clip>()) return *clip;
  return node.is<Relu>() ? std::optional(Clip{.low = 0}) : std::nullopt;
}

Operator plainest(const Clip& clip) {
  return clip.low == 0 && clip.high == kInfinity && clip.step == 0 ? Operator(Relu{}) : clip;
}

/// The factor by which nearest sampling repeats each of `input` elements, or 0.
std::int64_t repetition(const Sampling& axis, std::int64_t input) {
  const std::int64_t factor = axis.size % input == 0 ? axis.size / input : 0;
  // Coordinates are linear in the index, so they stray furthest at the ends. The edges are clamped,
  // so the elements next to them are tried too.
  for (const std::int64_t source : {std::int64_t{0}, std::int64_t{1}, input - 2, input - 1}) {
    if (factor == 0 || source < 0 || source >= input) continue;
    if (nearest_source(axis, source * factor, input) != source ||
        nearest_source(axis, (source + 1) * factor - 1, input) != source) {
      return 0;
    }
  }
  return factor;
}

/// Takes the nodes in order, and rewrites each against those that it has already kept.
class Simplifier {
 public:
  explicit Simplifier(Graph graph)
      : graph_(std::move(graph)),
        uses_(count_uses(graph_)),
        makers_(uses_.size()),
        aliases_(uses_.size()),
        is_end_(uses_.size()) {
    std::iota(aliases_.begin(), aliases_.end(), 0);
    for (const ValueId id : graph_.inputs) is_end_[id] = true;
    for (const ValueId id : graph_.outputs) is_end_[id] = true;
  }

  Graph run() && {
    for (Node& node : std::exchange(graph_.nodes, {})) {
      for (ValueId& input : node.inputs) input = aliases_[input];
      take(std::move(node));
    }
    for (ValueId& output : graph_.outputs) output = aliases_[output];
    // A model may quantise a value only after shuffling it, but the device stores it before.
    for (auto node = graph_.nodes.rbegin(); node != graph_.nodes.rend(); ++node) {
      if (node->is<Reshape, Transpose>()) inherit_encoding(node->inputs[0], node->output);
    }
    return remove_dead_code(std::move(graph_));
  }

 private:
  void take(Node node) {
    if (const auto* reduce = node.as<Reduce>()) pool_instead(node, *reduce);
    absorb_padding(node);
    merge_with_like(node);
    respell(node);
    if (changes_nothing(node) && drop(node)) return;
    if (fold_into_maker(node)) return;
    keep(std::move(node));
  }

  void keep(Node node) {
    makers_[node.output] = graph_.nodes.size();
    graph_.nodes.push_back(std::move(node));
  }

  Node* maker(ValueId id) { return makers_[id] ? &graph_.nodes[makers_[id].value()] : nullptr; }
  [[nodiscard]] const Shape& input_shape(const Node& node) const {
    return graph_.shape(node.inputs[0]);
  }

  /// For a value whose elements are those of another.
  void inherit_encoding(ValueId heir, ValueId from) {
    Value& value = graph_.values[heir];
    if (value.encoding || !graph_.values[from].encoding || graph_.is_constant(heir)) return;
    value.encoding = graph_.values[from].encoding;
    auto& scales = value.encoding.value().scales;
    const float scale = scales.front();
    scales.assign(scale_count(value.shape), scale);
  }

  /// Makes the node read what `skipped`, the maker of its input, reads.
  void bypass(Node& node, const Node& skipped) {
    if (--uses_[skipped.output] > 0) ++uses_[skipped.inputs[0]];
    inherit_encoding(skipped.inputs[0], skipped.output);
    node.inputs[0] = skipped.inputs[0];
  }

  /// Leaves a reduction over H and W as a pool, followed by `node` as a Reshape.
  void pool_instead(Node& node, const Reduce& reduce) {
    const Shape in = input_shape(node);
    if (in.size() != 4 || reduce.axes != Shape{2, 3}) return;
    Operator pool = GlobalAveragePool{};
    if (reduce.kind == Reduce::Kind::max && std::max(in[2], in[3]) <= kMaxSlide) {
      pool = MaxPool{{{in[2]}, {in[3]}}};
    } else if (reduce.kind != Reduce::Kind::mean) {
      return;
    }
    const ValueId pooled = graph_.values.size();
    graph_.values.push_back({node.name, {in[0], in[1], 1, 1}});
    uses_.push_back(1);
    makers_.emplace_back();
    aliases_.push_back(pooled);
    is_end_.push_back(false);
    inherit_encoding(pooled, node.output);
    keep({node.name, std::move(pool), node.inputs, pooled});
    node = {node.name + "/flatten", Reshape{graph_.shape(node.output)}, {pooled}, node.output};
  }

  /// Whether padding with `pad` gives the maxima that leaving the padding out does.
  bool never_largest(const Node& padder, const Pad& pad, const Window& window) {
    for (const Slide& slide : {window.y, window.x}) {
      if (slide.dilation > 1 || std::max(slide.pad_before, slide.pad_after) >= slide.size) {
        return false;  // A window might hold nothing else.
      }
    }
    const Node* source = maker(padder.inputs[0]);
    const std::optional<Clip> bounds = source != nullptr ? as_clip(*source) : std::nullopt;
    return pad.value <= (bounds ? bounds->low : std::numeric_limits<float>::lowest());
  }

  void absorb_padding(Node& node) {
    const Node* padder = node.is<Conv, MaxPool, AveragePool>() ? maker(node.inputs[0]) : nullptr;
    const Pad* pad = padder != nullptr ? padder->as<Pad>() : nullptr;
    if (pad == nullptr || pad->kind != Pad::Kind::constant) return;
    for (const Shape& amounts : {pad->before, pad->after}) {
      if (amounts[0] != 0 || amounts[1] != 0 || amounts[2] < 0 || amounts[3] < 0) return;
    }
    const auto widened = [&](Window window) {
      window.y.pad_before += pad->before[2];
      window.x.pad_before += pad->before[3];
      window.y.pad_after += pad->after[2];
      window.x.pad_after += pad->after[3];
      return window;
    };
    if (auto* max = std::get_if<MaxPool>(&node.op)) {
      if (!never_largest(*padder, *pad, widened(max->window))) return;
      max->window = widened(max->window);
    } else if (pad->value != 0) {
      return;
    } else if (auto* conv = std::get_if<Conv>(&node.op)) {
      conv->window = widened(conv->window);
    } else {
      auto& average = std::get<AveragePool>(node.op);
      average.window = widened(average.window);
      average.counted_padding.top += pad->before[2];
      average.counted_padding.left += pad->before[3];
      average.counted_padding.bottom += pad->after[2];
      average.counted_padding.right += pad->after[3];
    }
    bypass(node, *padder);
  }

  /// Two Reshapes or two Transposes in a row are one.
  void merge_with_like(Node& node) {
    const Node* first = node.is<Reshape, Transpose>() ? maker(node.inputs[0]) : nullptr;
    if (first == nullptr || first->op.index() != node.op.index()) return;
    if (auto* transpose = std::get_if<Transpose>(&node.op)) {
      for (std::int64_t& axis : transpose->order) axis = first->as<Transpose>()->order[axis];
    }
    bypass(node, *first);
  }

  /// Puts a cheaper operator, or one that the device has, in the place of an equal one.
  void respell(Node& node) {
    const Shape& in = input_shape(node);
    const Shape& out = graph_.shape(node.output);
    using Respelling = std::optional<Operator>;
    Respelling better = std::visit(
        Overloaded{[&](const Clip& op) -> Respelling { return plainest(op); },
                   [&](const AveragePool& op) -> Respelling {
                     const bool whole = op.window == Window{{in[2], op.window.y.stride},
                                                            {in[3], op.window.x.stride}};
                     return whole ? Respelling(GlobalAveragePool{}) : std::nullopt;
                   },
                   [&](const Resize& op) -> Respelling {
                     if (op.kind != Resize::Kind::nearest) return {};
                     const Upsample factors{repetition(op.y, in[2]), repetition(op.x, in[3])};
                     return factors.y != 0 && factors.x != 0 ? Respelling(factors) : std::nullopt;
                   },
                   [&](const Transpose& op) -> Respelling {
                     Shape moved = op.order;
                     std::erase_if(moved, [&](std::int64_t axis) { return in[axis] == 1; });
                     return std::ranges::is_sorted(moved) ? Respelling(Reshape{out}) : std::nullopt;
                   },
                   [&](const MatMul&) { return as_dense(node); },
                   [&](const Binary& op) { return as_bound(node, op.kind); },
                   [](const auto&) { return Respelling(); }},
        node.op);
    if (!better) return;
    if (node.inputs.size() > 1) node.inputs = {variable_input(graph_, node).value()};
    node.op = std::move(*better);
  }

  [[nodiscard]] std::optional<Operator> as_dense(const Node& node) const {
    const Value& weights = graph_.values[node.inputs[1]];
    if (variable_input(graph_, node) != node.inputs[0] || weights.shape.size() != 2 ||
        weights.constant.size() > kMostCopiedWeights) {
      return {};
    }
    return Gemm{weights.shape[1], transposed(weights.constant.span(), weights.shape[0]),
                std::vector<float>(weights.shape[1])};
  }

  [[nodiscard]] std::optional<Operator> as_bound(const Node& node, Binary::Kind kind) const {
    const std::optional<ValueId> x = variable_input(graph_, node);
    if (!x || graph_.shape(*x) != graph_.shape(node.output)) return {};
    const auto& bound = graph_.values[node.inputs[node.inputs[0] == *x ? 1 : 0]].constant;
    if (bound.size() != 1 || std::isnan(bound[0])) return {};
    if (kind == Binary::Kind::max) return plainest({.low = bound[0]});
    if (kind == Binary::Kind::min) return Clip{.high = bound[0]};
    return {};
  }

  [[nodiscard]] bool changes_nothing(const Node& node) const {
    if (input_shape(node) != graph_.shape(node.output)) return false;
    const auto all_are = [](const Shape& numbers, std::int64_t value) {
      return std::ranges::count(numbers, value) == std::ssize(numbers);
    };
    return std::visit(
        Overloaded{[](const Clip& op) { return op.low == -kInfinity && op.high == kInfinity; },
                   [&](const Pad& op) { return all_are(op.before, 0); },
                   [&](const Slice& op) { return all_are(op.steps, 1); },
                   [](const MaxPool& op) { return op.window == Window{}; },
                   [](const AveragePool& op) { return op.window == Window{}; },
                   [&](const auto&) { return node.is<Reshape, Concat, Upsample>(); }},
        node.op);
  }

  /// Lets the node's input stand for its output, unless each has a name that must stay.
  bool drop(const Node& node) {
    const ValueId input = node.inputs[0];
    const Value& output = graph_.values[node.output];
    if (is_end_[node.output]) {
      const bool is_input_itself = graph_.edition >= Edition::second && !makers_[input] &&
                                   graph_.values[input].name == output.name;
      if ((is_end_[input] && !is_input_itself) || graph_.is_constant(input)) return false;
      graph_.values[input].name = output.name;
      graph_.values[input].joins_samples = output.joins_samples;
      is_end_[input] = true;
    }
    inherit_encoding(input, node.output);
    uses_[input] += uses_[node.output] - 1;
    aliases_[node.output] = input;
    return true;
  }

  /// Makes the node before this one do its work too. An Affine that cannot fold is respelled.
  bool fold_into_maker(Node& node) {
    const std::optional<ValueId> x = variable_input(graph_, node);
    if (!x) return false;
    Node* first = uses_[*x] == 1 ? maker(*x) : nullptr;
    if (first != nullptr && append(*first, node)) {
      first->output = node.output;
      makers_[node.output] = makers_[*x];
      return true;
    }
    if (node.is<Add, Binary>() && graph_.shape(*x).size() == 4) {
      if (std::optional<Affine> affine = as_affine(graph_, node, 1)) {
        node.op = BatchNormalization{std::move(affine->scale), std::move(affine->shift)};
        node.inputs = {*x};
      }
    }
    return false;
  }

  bool append(Node& first, const Node& second) {
    const std::optional<Clip> inner = as_clip(first);
    const std::optional<Clip> outer = as_clip(second);
    if (inner && outer) {
      if (inner->step != 0 && inner->step != outer->step) return false;
      first.op = plainest({std::clamp(inner->low, outer->low, outer->high),
                           std::clamp(inner->high, outer->low, outer->high), outer->step});
      return true;
    }
    if (!first.is<Conv, ConvTranspose, Gemm, BatchNormalization>()) return false;
    const std::int64_t axis = first.is<Gemm>() ? std::ssize(graph_.shape(first.output)) - 1 : 1;
    const std::optional<Affine> affine = as_affine(graph_, second, axis);
    return affine && append_affine(first.op, *affine);
  }

  Graph graph_;
  // By value:
  std::vector<std::size_t> uses_;
  std::vector<std::optional<std::size_t>> makers_;  // Among the nodes kept so far.
  std::vector<ValueId> aliases_;
  std::vector<bool> is_end_;  // An input or output of the graph.
};

}  // namespace

Graph simplify(Graph graph) { return Simplifier(remove_dead_code(std::move(graph))).run(); }

}  // namespace ferry::inline graph
