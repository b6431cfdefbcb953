#include "import/repeats.h"

#include <algorithm>
#include <optional>
#include <vector>

namespace ferry::import {
namespace {

constexpr std::size_t kLongestChain = 24;

/// A value's elements are those of its source in the order of some nested loops, outermost first.
struct SourceLoop {
  std::int64_t count = 1;
  std::int64_t stride = 0;  // In the source. 0 repeats.
  bool operator==(const SourceLoop&) const = default;
};

using SourceLoops = std::vector<SourceLoop>;

SourceLoops merged(const SourceLoops& loops) {
  SourceLoops fewest;
  for (const SourceLoop& loop : loops) {
    if (loop.count == 1) continue;
    if (!fewest.empty() && fewest.back().stride == loop.count * loop.stride) {
      fewest.back() = {fewest.back().count * loop.count, loop.stride};
    } else {
      fewest.push_back(loop);
    }
  }
  return fewest;
}

/// The loops of each axis. Nothing if an axis ends in the middle of one.
std::optional<std::vector<SourceLoops>> by_axis(SourceLoops loops, const Shape& shape) {
  std::vector<SourceLoops> axes(shape.size());
  auto next = loops.begin();
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    for (std::int64_t left = shape[axis]; left > 1;) {
      const std::int64_t count = std::min(left, next->count);
      if (left % count != 0 || next->count % count != 0) return {};
      left /= count;
      next->count /= count;
      axes[axis].push_back({count, next->stride * next->count});
      if (next->count == 1) ++next;
    }
  }
  return axes;
}

std::optional<SourceLoops> loops_after(const Graph& graph, const Node& node,
                                       const SourceLoops& loops) {
  if (node.is<Reshape>()) return loops;
  const Shape& in = graph.shape(node.inputs[0]);
  const std::optional<std::vector<SourceLoops>> axes = by_axis(loops, in);
  if (!axes) return {};
  SourceLoops result;
  const auto* slice = node.as<Slice>();
  for (std::size_t axis = 0; axis < in.size(); ++axis) {
    const SourceLoops& own = (*axes)[slice != nullptr ? axis : node.as<Transpose>()->order[axis]];
    result.insert(result.end(), own.begin(), own.end());
    if (slice == nullptr) continue;
    if (in[axis] == 1) {
      result.push_back({slice->shape[axis], 0});
    } else if (slice->steps[axis] != 1 || slice->shape[axis] != in[axis]) {
      return {};
    }
  }
  return merged(result);
}

/// `chain` runs from the last node back to the first.
std::optional<Upsample> as_upsample(const Graph& graph, std::span<const Node* const> chain) {
  const Shape& in = graph.shape(chain.back()->inputs[0]);
  const Shape& out = graph.shape(chain.front()->output);
  if (in.size() != 4 || in == out) return {};
  const Upsample factors{out[2] / in[2], out[3] / in[3]};
  if (out != Shape{in[0], in[1], in[2] * factors.y, in[3] * factors.x}) return {};

  std::optional<SourceLoops> loops = merged({{element_count(in), 1}});
  for (auto node = chain.rbegin(); loops && node != chain.rend(); ++node) {
    loops = loops_after(graph, **node, *loops);
  }
  const SourceLoops wanted = {
      {in[0] * in[1] * in[2], in[3]}, {factors.y, 0}, {in[3], 1}, {factors.x, 0}};
  return loops == merged(wanted) ? std::optional(factors) : std::nullopt;
}

}  // namespace

void recognise_upsampling(Graph& graph) {
  std::vector<const Node*> makers(graph.values.size());
  for (const Node& node : graph.nodes) makers[node.output] = &node;
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (graph.shape(node->output).size() != 4) continue;
    std::vector<const Node*> chain;
    for (const Node* link = &*node;
         link != nullptr && only_moves(*link) && chain.size() < kLongestChain;
         link = makers[link->inputs[0]]) {
      chain.push_back(link);
    }
    for (; !chain.empty(); chain.pop_back()) {
      const std::optional<Upsample> upsample = as_upsample(graph, chain);
      if (!upsample) continue;
      node->inputs = {chain.back()->inputs[0]};
      node->op = *upsample;
      break;
    }
  }
}

}  // namespace ferry::import
