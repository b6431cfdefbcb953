#include "place/editor.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/assert.h"
#include "graph/passes.h"
#include "graph/shapes.h"
#include "place/placement.h"

namespace ferry::place {

Editor::Editor(Graph graph, Attempts& attempts)
    : graph_(std::move(graph)),
      attempts_(attempts),
      uses_(count_uses(graph_)),
      came_quantised_(is_quantised(graph_)),
      nodes_(std::exchange(graph_.nodes, {})),
      makers_(uses_.size()),
      follows_convolution_(uses_.size()),
      feeds_convolution_(uses_.size()) {
  for (const Node& node : nodes_) {
    makers_[node.output] = &node;
    follows_convolution_[node.output] =
        filters_of(node.op) != nullptr ||
        std::ranges::any_of(node.inputs, [&](ValueId id) { return follows_convolution(id); });
  }
  for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
    if (filters_of(node->op) == nullptr && !feeds_convolution(node->output)) continue;
    for (const ValueId input : node->inputs) feeds_convolution_[input] = true;
  }
}

std::map<ValueId, Cone> Editor::cones(const std::function<bool(const Node&)>& is_member) const {
  // What all of a node's variable inputs give, if they agree.
  const auto common = [&](const Node& node, const auto& of) {
    std::set<ValueId> found;
    for (const ValueId input : node.inputs) {
      if (!graph_.is_constant(input)) found.insert(of(input));
    }
    return found.size() == 1 ? std::optional(*found.begin()) : std::nullopt;
  };

  std::vector<ValueId> roots(uses_.size());
  std::iota(roots.begin(), roots.end(), 0);
  std::vector<std::size_t> outside_uses = uses_;
  for (const Node& node : nodes_) {
    const auto root =
        is_member(node) ? common(node, [&](ValueId id) { return roots[id]; }) : std::nullopt;
    if (!root) continue;
    roots[node.output] = *root;
    for (const ValueId input : node.inputs) --outside_uses[input];
  }

  // A value that is needed anyway is a nearer start than the root.
  constexpr std::size_t kMostNodes = 64;
  std::vector<ValueId> sources = roots;
  std::map<ValueId, Cone> cones;
  for (const Node& node : nodes_) {
    if (roots[node.output] == node.output) continue;
    const auto nearest = [&](ValueId id) { return outside_uses[id] > 0 ? id : sources[id]; };
    const ValueId source = sources[node.output] =
        common(node, nearest).value_or(roots[node.output]);
    if (outside_uses[node.output] == 0) continue;

    std::set<const Node*> members;
    for (std::vector open{node.output}; !open.empty() && members.size() <= kMostNodes;) {
      const ValueId id = open.back();
      open.pop_back();
      if (id == source || graph_.is_constant(id) || !members.insert(makers_[id]).second) continue;
      open.insert(open.end(), makers_[id]->inputs.begin(), makers_[id]->inputs.end());
    }
    if (members.size() <= kMostNodes)
      cones[node.output] = {source, {members.begin(), members.end()}};
  }
  return cones;
}

bool Editor::attempt(const std::vector<const Node*>& replaced) {
  if (attempts_.declined.contains(replaced.back()->name)) return false;
  for (const Node* node : replaced) attempts_.made[replaced.back()->name].push_back(node->name);
  return true;
}

void Editor::replace(const Node& node, Operator op, std::vector<ValueId> inputs) {
  keep({node.name, std::move(op), std::move(inputs), node.output});
  FERRY_ASSERT(infer_shape(graph_, graph_.nodes.back()) == shape(node.output));
  changed_ = true;
}

ValueId Editor::add(std::string name, Operator op, std::vector<ValueId> inputs, ValueId like) {
  const ValueId id = graph_.add_node(std::move(name), std::move(op), std::move(inputs));
  graph_.values[id].name += "/map";  // Tables know values by name, and this is not the old node's.
  copy_scale(id, like);
  changed_ = true;
  return id;
}

void Editor::copy_scale(ValueId to, ValueId from) {
  Value& value = graph_.values[to];
  if (value.encoding) return;
  value.encoding = graph_.values[from].encoding;
  if (!value.encoding) return;
  const float scale = value.encoding->scales.front();
  value.encoding->scales.assign(scale_count(value.shape), scale);
}

Graph Editor::finish() && {
  return changed_ ? make_names_unique(simplify(std::move(graph_))) : std::move(graph_);
}

}  // namespace ferry::place
