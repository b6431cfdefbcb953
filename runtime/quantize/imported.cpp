#include "quantize/imported.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/overloaded.h"
#include "graph/passes.h"

namespace ferry::quantize {
namespace {

using KnownEncodings = std::vector<std::optional<Encoding>>;

Encoding for_channels_of(const Value& value, Encoding encoding) {
  encoding.scales.resize(scale_count(value.shape), encoding.scales.front());
  return encoding;
}

bool is_quantiser(const Node& node) { return node.is<Clip>() && node.as<Clip>()->step > 0; }

/// Gives each value that only holds elements of quantised ones their encoding.
void pass_forward(const Graph& graph, KnownEncodings& known) {
  for (const Node& node : graph.nodes) {
    const std::optional<Encoding>& first = known[node.inputs[0]];
    if (known[node.output] || !first) continue;
    const Encoding kept = for_channels_of(graph.values[node.output], *first);
    const auto agrees = [&](ValueId id) {
      return known[id] && for_channels_of(graph.values[node.output], known[id].value()) == kept;
    };
    if (node.is<Reshape, Transpose, Slice, Pad, MaxPool, Upsample, Relu>() ||
        (graph.edition >= Edition::second && node.is<Gather, Concat>() &&
         std::ranges::all_of(node.inputs, agrees))) {
      known[node.output] = kept;
    }
  }
}

/// Rounding and saturating a value early changes nothing, if it is only moved until a quantiser.
void pass_backward(const Graph& graph, KnownEncodings& known) {
  const std::vector<std::size_t> uses = count_uses(graph);
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    const std::optional<Encoding> later = known[node->output];
    if (!later || !(is_quantiser(*node) ||
                    node->is<Reshape, Transpose, Slice, Gather, MaxPool, Upsample, Concat>())) {
      continue;
    }
    for (const ValueId id : node->inputs) {
      if (!known[id] && uses[id] == 1) known[id] = for_channels_of(graph.values[id], *later);
    }
  }
}

/// Bounds that always hold, and that include 0, as padding does.
struct Reach {
  double low = 0;
  double high = 0;
  int convolutions = 0;  // Since a quantiser. Each leaves the bounds some 6 bits too wide.

  void cover(double value) {
    low = std::min(low, value);
    high = std::max(high, value);
  }
};

constexpr Reach kUnbounded{.low = -HUGE_VAL, .high = HUGE_VAL};

Reach reach_of(const Encoding& encoding) {
  const double scale = std::ranges::max(encoding.scales);
  return {.low = -encoding.zero_point * scale,
          .high = (encoding.largest_code() - encoding.zero_point) * scale};
}

/// Of rows of weights, each with a bias, over inputs within `in`.
Reach weighted(const Reach& in, std::span<const float> weights, std::span<const float> bias) {
  if (!std::isfinite(in.high - in.low)) return kUnbounded;
  Reach out{.convolutions = in.convolutions};
  const std::size_t size = weights.size() / bias.size();
  for (std::size_t row = 0; row < bias.size(); ++row) {
    double positive = 0;
    double negative = 0;
    for (const float weight : weights.subspan(row * size, size)) {
      positive += std::max(weight, 0.0F);
      negative += std::min(weight, 0.0F);
    }
    out.cover(bias[row] + positive * in.high + negative * in.low);
    out.cover(bias[row] + positive * in.low + negative * in.high);
  }
  return out;
}

Reach reach_of(const Node& node, const std::vector<Reach>& reaches) {
  Reach all;
  for (const ValueId id : node.inputs) {
    all.cover(reaches[id].low);
    all.cover(reaches[id].high);
    all.convolutions = std::max(all.convolutions, reaches[id].convolutions);
  }
  const Reach& a = reaches[node.inputs.front()];
  const Reach& b = reaches[node.inputs.back()];
  const auto between = [&](double low, double high) {
    return Reach{std::min(low, 0.0), std::max(high, 0.0), all.convolutions};
  };
  const auto leaky = [&](std::span<const float> slopes) {
    Reach out = between(0, a.high);
    for (const float slope : slopes) out.cover(slope * a.low);
    return out;
  };
  return std::visit(
      Overloaded{
          [&](const OneOf<Conv, ConvTranspose> auto& op) {
            if (a.convolutions > 0) return kUnbounded;
            Reach out = weighted(a, op.filters.weights.span(), op.filters.bias.span());
            out.convolutions = 1;
            return out;
          },
          [&](const BatchNormalization& op) {
            return weighted(a, op.scale.span(), op.shift.span());
          },
          [&](const Relu&) { return between(0, a.high); },
          [&](const Clip& op) {
            if (std::isfinite(op.high - op.low) && op.low >= a.low && op.high <= a.high) {
              return Reach{std::min(op.low, 0.0F), std::max(op.high, 0.0F)};
            }
            return between(std::clamp<double>(a.low, op.low, op.high),
                           std::clamp<double>(a.high, op.low, op.high));
          },
          [&](const LeakyRelu& op) {
            return leaky({&op.slope, 1});
          },
          [&](const PRelu& op) { return leaky(op.slopes.span()); },
          [](const Unary& op) {
            if (op.kind == Unary::Kind::tanh) return Reach{.low = -1, .high = 1};
            const bool gates =
                op.kind == Unary::Kind::sigmoid || op.kind == Unary::Kind::hard_sigmoid;
            return gates ? Reach{.high = 1} : kUnbounded;
          },
          [&](const Add&) { return between(a.low + b.low, a.high + b.high); },
          [&](const Resize& op) { return op.kind == Resize::Kind::cubic ? kUnbounded : all; },
          [&](const Pad& op) {
            return between(std::min<double>(a.low, op.value), std::max<double>(a.high, op.value));
          },
          [&](const auto&) {
            return node.is<Reshape, Transpose, Slice, Gather, Concat, Upsample, MaxPool,
                           AveragePool, GlobalAveragePool>()
                       ? all
                       : kUnbounded;
          }},
      node.op);
}

void bound_the_rest(const Graph& graph, KnownEncodings& known) {
  std::vector<Reach> reaches(known.size(), kUnbounded);
  for (ValueId id = 0; id < known.size(); ++id) {
    if (const std::optional<Encoding>& encoding = known[id]) reaches[id] = reach_of(*encoding);
  }
  for (const Node& node : graph.nodes) {
    if (known[node.output]) continue;
    const Reach reach = reaches[node.output] = reach_of(node, reaches);
    Encoding wide{.bits = 16};
    const auto scale = static_cast<float>((reach.high - reach.low) / wide.largest_code());
    if (!std::isnormal(scale)) continue;
    wide.zero_point =
        std::min(static_cast<std::int32_t>(std::lround(-reach.low / scale)), wide.largest_code());
    wide.scales = {scale};
    known[node.output] = for_channels_of(graph.values[node.output], wide);
  }
}

/// Whether storing the node's input has done all that it would.
bool is_idle_quantiser(const Graph& graph, const Node& node) {
  const std::optional<Encoding>& stored = graph.values[node.inputs[0]].encoding;
  if (node.placement == Placement::host || !is_quantiser(node) || !stored ||
      stored != graph.values[node.output].encoding) {
    return false;
  }
  const Clip& clip = *node.as<Clip>();
  const Reach codes = reach_of(*stored);
  return clip.low < codes.low + clip.step / 2 && clip.high > codes.high - clip.step / 2;
}

}  // namespace

std::vector<std::optional<Encoding>> given_encodings(const Graph& graph) {
  KnownEncodings known;
  known.reserve(graph.values.size());
  for (const Value& value : graph.values) known.push_back(value.encoding);
  pass_forward(graph, known);
  if (graph.edition >= Edition::second) pass_backward(graph, known);
  return known;
}

std::vector<std::optional<Encoding>> imported_encodings(const Graph& graph) {
  KnownEncodings known = given_encodings(graph);
  const bool came_quantised =
      std::ranges::any_of(known, [](const auto& one) { return one.has_value(); });
  if (came_quantised && graph.edition >= Edition::second) bound_the_rest(graph, known);
  return known;
}

Graph drop_idle_quantisers(Graph graph) {
  if (std::ranges::none_of(graph.nodes, is_quantiser)) return graph;
  std::vector<ValueId> aliases(graph.values.size());
  std::iota(aliases.begin(), aliases.end(), 0);
  for (Node& node : graph.nodes) {
    for (ValueId& input : node.inputs) input = aliases[input];
    if (is_idle_quantiser(graph, node)) aliases[node.output] = node.inputs[0];
  }
  return remove_dead_code(std::move(graph));
}

}  // namespace ferry::quantize
