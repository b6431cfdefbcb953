#include "tasks/output.h"

namespace ferry::tasks {

namespace {

/// The last node on the way to a value that `is_passed` does not look past.
const Node* last_node(const Graph& graph, ValueId value, bool (*is_passed)(const Node&)) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->output != value) continue;
    if (!is_passed(*node)) return &*node;
    value = node->inputs.front();
  }
  return nullptr;
}

}  // namespace

const Node* origin_of(const Graph& graph, ValueId value) {
  return last_node(graph, value, [](const Node& node) {
    return only_moves(node) || node.is<Quantize>() ||
           (node.is<Clip>() && node.as<Clip>()->step > 0);
  });
}

Coding coding_of(const Graph& graph, ValueId output) {
  const Node* last = last_node(graph, output, only_moves);
  return last != nullptr && last->is<Quantize>() ? last->as<Quantize>()->coding : Coding{};
}

bool holds_probabilities(const Graph& graph, ValueId output) {
  const Node* origin = origin_of(graph, output);
  if (origin == nullptr) return false;
  const Unary* unary = origin->as<Unary>();
  return origin->is<Softmax>() || (unary != nullptr && unary->kind == Unary::Kind::sigmoid);
}

bool holds_indexes(const Graph& graph, ValueId output) {
  const Node* origin = origin_of(graph, output);
  return origin != nullptr && origin->is<ArgMax, TopK, MaxPoolIndices>();
}

bool holds_selection(const Graph& graph, ValueId output) {
  const Node* origin = origin_of(graph, output);
  return origin != nullptr && origin->is<GatherElements>();
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace ferry::tasks
