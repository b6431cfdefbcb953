#include "cpu/method.h"

#include <algorithm>
#include <cmath>

#include "cpu/kernels.h"

namespace ferry::cpu {
namespace {

bool is_unary(const Node& node, Unary::Kind kind) {
  return node.is<Unary>() && node.as<Unary>()->kind == kind;
}

/// The activation that these nodes make together, of a value that only they read.
Activation activation_of(const Graph& graph, const std::vector<std::size_t>& readers,
                         const std::vector<std::size_t>& uses) {
  using Kind = Activation::Kind;
  const Node& first = graph.nodes[readers.front()];
  const Node& last = graph.nodes[readers.back()];
  if (readers.size() == 1) {
    const auto* clip = first.as<Clip>();
    if (first.is<Relu>()) return {.kind = Kind::clip, .low = 0, .high = HUGE_VALF};
    if (clip && clip->step == 0) return {.kind = Kind::clip, .low = clip->low, .high = clip->high};
    if (const auto* leaky = first.as<LeakyRelu>())
      return {.kind = Kind::leaky, .slope = leaky->slope};
    if (is_unary(first, Unary::Kind::hard_swish)) return {.kind = Kind::hard_swish};
  }
  const bool silu = readers.size() == 2 && is_unary(first, Unary::Kind::sigmoid) &&
                    uses[first.output] == 1 && last.is<Binary>() &&
                    last.as<Binary>()->kind == Binary::Kind::mul &&
                    std::ranges::count(last.inputs, first.output) == 1;
  return {.kind = silu ? Kind::silu : Kind::none};
}

}  // namespace

std::vector<Method> choose_methods(const Graph& graph) {
  std::vector<Method> methods(graph.nodes.size());
  std::vector<bool> leads_to_device(graph.values.size());
  std::vector<std::vector<std::size_t>> readers(graph.values.size());
  const std::vector<std::size_t> uses = count_uses(graph);
  for (std::size_t index = graph.nodes.size(); index-- > 0;) {
    const Node& node = graph.nodes[index];
    Method& method = methods[index];
    const bool stable = node.placement != Placement::host || leads_to_device[node.output];
    method = {stable ? Arithmetic::stable : Arithmetic::fastest, node.output};
    for (const ValueId input : node.inputs) {
      leads_to_device[input] = leads_to_device[input] || stable;
      readers[input].push_back(index);
    }

    std::vector<std::size_t>& next = readers[node.output];
    const auto* conv = node.as<Conv>();
    if (stable || !conv || !suits_tiles(*conv, graph.shape(node.inputs[0]))) continue;
    if (next.empty() || next.size() != uses[node.output]) continue;
    std::ranges::reverse(next);
    method.activation = activation_of(graph, next, uses);
    if (method.activation.kind == Activation::Kind::none) continue;
    method.result = graph.nodes[next.back()].output;
    for (const std::size_t reader : next) methods[reader].result.reset();
  }
  return methods;
}

}  // namespace ferry::cpu
