#include "graph/passes.h"

#include <algorithm>
#include <unordered_map>

#include "base/fail.h"
#include "base/overloaded.h"

namespace ferry::inline graph {
namespace {

/// Whether the node keeps axis 0 as a run of whole samples, given that its inputs do.
bool keeps_samples_apart(const Graph& graph, const Node& node, std::int64_t batch) {
  const Shape& in = graph.shape(node.inputs[0]);
  const Shape& out = graph.shape(node.output);
  if (out.empty() || out[0] % batch != 0) return false;
  const auto is_constant = [&](ValueId id) { return graph.is_constant(id); };
  const auto lines_up = [&](ValueId id) {
    const Shape& shape = graph.shape(id);
    if (is_constant(id)) return shape.size() < out.size() || shape[0] == 1;
    return shape.size() == out.size() && shape[0] == out[0];
  };
  if (node.is<MatMul>() && out.size() == 2) {
    return !is_constant(node.inputs[0]) && is_constant(node.inputs[1]);
  }
  if (node.is<Add, Binary, MatMul, Where>()) return std::ranges::all_of(node.inputs, lines_up);
  if (node.is<MaxPoolIndices, MaxUnpool>() || std::ranges::any_of(node.inputs, is_constant))
    return false;
  return std::visit(Overloaded{[&](const Gemm&) { return out.size() > 1; },
                               [](const Reduce& op) { return op.axes.empty() || op.axes[0] != 0; },
                               [](const Transpose& op) { return op.order[0] == 0; },
                               [&](const Slice& op) {
                                 return op.starts[0] == 0 && op.steps[0] == 1 && out[0] == in[0];
                               },
                               [](const Pad& op) { return op.before[0] == 0 && op.after[0] == 0; },
                               [](const auto& op) {
                                 if constexpr (requires { op.axis; }) return op.axis != 0;
                                 return true;
                               }},
                    node.op);
}

class UniqueNames {
 public:
  void claim(std::string& name) {
    const std::string stem = name;
    while (!repeats_.emplace(name, 1).second) name = fmt::format("{}#{}", stem, ++repeats_[stem]);
  }

 private:
  std::unordered_map<std::string, int> repeats_;
};

}  // namespace

Graph remove_dead_code(Graph graph) {
  std::vector<bool> live(graph.values.size());
  for (const ValueId output : graph.outputs) live[output] = true;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (!live[node->output]) continue;
    for (const ValueId input : node->inputs) live[input] = true;
  }
  std::erase_if(graph.nodes, [&](const Node& node) { return !live[node.output]; });
  std::erase_if(graph.inputs, [&](ValueId input) { return !live[input]; });

  std::vector<ValueId> new_ids(live.size());
  std::vector<Value> kept;
  for (ValueId id = 0; id < live.size(); ++id) {
    new_ids[id] = kept.size();
    if (live[id]) kept.push_back(std::move(graph.values[id]));
  }
  graph.values = std::move(kept);
  for (ValueId& id : graph.inputs) id = new_ids[id];
  for (ValueId& id : graph.outputs) id = new_ids[id];
  for (Node& node : graph.nodes) {
    for (ValueId& id : node.inputs) id = new_ids[id];
    node.output = new_ids[node.output];
  }
  return graph;
}

Graph separate_samples(Graph graph) {
  std::int64_t batch = 0;
  for (const ValueId input : graph.inputs) {
    const Shape& shape = graph.shape(input);
    if (shape.size() < 2 || (batch != 0 && shape[0] != batch)) return graph;
    batch = shape[0];
  }
  const auto apart = [&](const Node& node) { return keeps_samples_apart(graph, node, batch); };
  if (batch <= 1 || !std::ranges::all_of(graph.nodes, apart)) return graph;

  for (const ValueId input : graph.inputs) graph.values[input].shape[0] = 1;
  for (Node& node : graph.nodes) {
    graph.values[node.output].shape[0] /= batch;
    if (auto* reshape = std::get_if<Reshape>(&node.op)) reshape->shape[0] /= batch;
    if (auto* slice = std::get_if<Slice>(&node.op)) slice->shape[0] /= batch;
  }
  if (graph.edition == Edition::first) return graph;
  for (const ValueId output : graph.outputs) {
    graph.values[output].joins_samples = graph.shape(output)[0] != 1;
  }
  return graph;
}

Graph make_names_unique(Graph graph) {
  UniqueNames node_names;
  for (Node& node : graph.nodes) node_names.claim(node.name);

  UniqueNames value_names;
  std::vector<bool> named(graph.values.size());
  const auto name = [&](ValueId id) {
    if (!named[id]) value_names.claim(graph.values[id].name);
    named[id] = true;
  };
  std::ranges::for_each(graph.inputs, name);
  std::ranges::for_each(graph.outputs, name);
  for (ValueId id = 0; id < named.size(); ++id) name(id);
  return graph;
}

}  // namespace ferry::inline graph
