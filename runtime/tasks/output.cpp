#include "tasks/output.h"

namespace ferry::tasks {

const Node* origin_of(const Graph& graph, ValueId value) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->output != value) continue;
    if (!node->is<Reshape, Transpose, Slice>()) return &*node;
    value = node->inputs.front();
  }
  return nullptr;
}

bool holds_probabilities(const Graph& graph, ValueId output) {
  const Node* origin = origin_of(graph, output);
  if (origin == nullptr) return false;
  const Unary* unary = origin->as<Unary>();
  return origin->is<Softmax>() || (unary != nullptr && unary->kind == Unary::Kind::sigmoid);
}

bool holds_indexes(const Graph& graph, ValueId output) {
  const Node* origin = origin_of(graph, output);
  return origin != nullptr && origin->is<ArgMax>();
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

}  // namespace ferry::tasks
