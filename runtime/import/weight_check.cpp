#include "import/weight_check.h"

#include <algorithm>
#include <cmath>
#include <set>
#include <vector>

#include "base/fail.h"
#include "base/overloaded.h"
#include "import/tensor.h"

namespace ferry::import {
namespace {

struct LayerNumbers {
  std::string_view what;
  SharedArray<float> values;
  bool may_be_infinite = false;
};

std::vector<LayerNumbers> numbers_of(const Graph& graph, const Node& node) {
  using List = std::vector<LayerNumbers>;
  List all = std::visit(
      Overloaded{[](const OneOf<Conv, ConvTranspose> auto& op) {
                   return List{{"weight", op.filters.weights}, {"bias", op.filters.bias, true}};
                 },
                 [](const Gemm& op) {
                   return List{{"weight", op.weights}, {"bias", op.bias, true}};
                 },
                 [](const Recurrent& op) {
                   return List{{"weight", op.weights}, {"bias", op.bias}, {"weight", op.peepholes}};
                 },
                 [](const BatchNormalization& op) {
                   return List{{"scale", op.scale}, {"shift", op.shift, true}};
                 },
                 [](const PRelu& op) {
                   return List{{"slope", op.slopes}};
                 },
                 [](const auto&) { return List(); }},
      node.op);
  // A model may choose NaN on purpose, to mark what it leaves out.
  if (node.is<Where, Reshape>()) return all;
  for (const ValueId id : node.inputs) {
    const bool multiplies = node.is<MatMul>();
    all.push_back({multiplies ? "weight" : "constant", graph.values[id].constant, !multiplies});
  }
  return all;
}

}  // namespace

void check_weights(const Graph& graph, std::uint64_t memory_limit) {
  std::vector<std::pair<const Node*, LayerNumbers>> arrays;
  std::set<std::pair<const float*, std::size_t>> seen;
  std::uint64_t bytes = 0;
  for (const Node& node : graph.nodes) {
    for (const LayerNumbers& numbers : numbers_of(graph, node)) {
      if (!seen.emplace(numbers.values.data(), numbers.values.size()).second) continue;
      bytes += numbers.values.size() * sizeof(float);
      arrays.emplace_back(&node, numbers);
    }
  }
  if (bytes > memory_limit) return;
  for (const auto& [node, numbers] : arrays) {
    const std::optional<float> odd = find_unusable(numbers.values.span(), numbers.may_be_infinite);
    if (!odd) continue;
    fail(ErrorCode::invalid_data,
         "layer \"{}\" ({}): has a {} that is {}\n"
         "its training diverged, or a conversion overflowed: export an earlier checkpoint",
         node->name, node->op_name(), numbers.what,
         std::isnan(*odd) ? "NaN, not a number" : "infinite");
  }
}

}  // namespace ferry::import
