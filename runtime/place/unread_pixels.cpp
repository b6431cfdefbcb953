#include <algorithm>

#include "place/passes.h"

namespace ferry::place {
namespace {

constexpr Slide kEveryOther{.stride = 2};

class Thinning {
 public:
  explicit Thinning(Editor& editor) : editor_(editor), thinned_uses_(editor.graph().values.size()) {
    for (auto node = editor.nodes().rbegin(); node != editor.nodes().rend(); ++node) {
      if (!skips_pixels(*node) && !(is_thinned(node->output) && passes_it_on(*node))) continue;
      for (const ValueId input : node->inputs) ++thinned_uses_[input];
    }
  }

  void take(const Node& node) {
    if (!skips_pixels(node) || !is_worth_thinning(node.inputs[0]) || !editor_.attempt({&node})) {
      return editor_.keep(node);
    }
    editor_.replace(node, Conv{.filters = std::get<Conv>(node.op).filters},
                    {thinned(node.inputs[0])});
  }

 private:
  static bool skips_pixels(const Node& node) {
    const auto* conv = node.as<Conv>();
    return conv != nullptr && conv->window == Window{kEveryOther, kEveryOther};
  }

  /// Whether each pixel of the output needs only the same pixel of each input.
  [[nodiscard]] bool passes_it_on(const Node& node) const {
    if (const auto* conv = node.as<Conv>()) return conv->window == Window{};
    return node.is<Relu, Clip, LeakyRelu, PRelu, BatchNormalization, Lookup, Add>() &&
           std::ranges::all_of(node.inputs, [&](ValueId id) {
             return editor_.shape(id) == editor_.shape(node.output) && editor_.maker(id) != nullptr;
           });
  }

  [[nodiscard]] bool is_thinned(ValueId id) const { return thinned_uses_[id] == editor_.uses(id); }

  /// Whether some convolution would have less to do. A few layers back is far enough to look.
  [[nodiscard]] bool is_worth_thinning(ValueId id, int depth = 0) const {
    const Node* node = editor_.maker(id);
    if (node == nullptr || !is_thinned(id) || depth > 4) return false;
    return node->is<Conv>() ||
           (passes_it_on(*node) && std::ranges::any_of(node->inputs, [&](ValueId input) {
              return is_worth_thinning(input, depth + 1);
            }));
  }

  /// Every other pixel of every other row.
  ValueId thinned(ValueId id, int depth = 0) {
    if (const auto known = made_.find(id); known != made_.end()) return known->second;
    if (depth > 16 || !is_worth_thinning(id)) {
      const std::string name = editor_.graph().values[id].name + "/thinned";
      return made_[id] = editor_.add(name, MaxPool{{kEveryOther, kEveryOther}}, {id}, id);
    }
    Node node = *editor_.maker(id);
    auto* conv = std::get_if<Conv>(&node.op);
    if (conv != nullptr && !(passes_it_on(node) && is_worth_thinning(node.inputs[0]))) {
      conv->window.y.stride *= 2;
      conv->window.x.stride *= 2;
    } else {
      for (ValueId& input : node.inputs) input = thinned(input, depth + 1);
    }
    return made_[id] = editor_.add(node.name, node.op, node.inputs, id);
  }

  Editor& editor_;
  std::vector<std::size_t> thinned_uses_;
  std::map<ValueId, ValueId> made_;
};

}  // namespace

void skip_unread_pixels(Editor& editor) {
  Thinning thinning(editor);
  for (const Node& node : editor.nodes()) thinning.take(node);
}

}  // namespace ferry::place
