// A run of nodes that only move elements is recognised by what it does to a map of indexes.

#include <algorithm>
#include <numeric>

#include "cpu/run.h"
#include "graph/windows.h"
#include "place/passes.h"

namespace ferry::place {
namespace {

struct Position {
  std::int64_t channel = 0;
  std::int64_t y = 0;
  std::int64_t x = 0;
  bool operator==(const Position&) const = default;
};

/// Where in its source each element of a cone's result comes from.
class Trace {
 public:
  Trace(const Graph& graph, const Cone& cone)
      : in(graph.shape(cone.source)), out(graph.shape(cone.nodes.back()->output)) {
    Graph moves;
    std::map<ValueId, ValueId> ids = {{cone.source, moves.add_input("x", in)}};
    for (const Node* node : cone.nodes) {
      std::vector<ValueId> inputs = node->inputs;
      for (ValueId& id : inputs) id = ids.at(id);
      moves.outputs = {ids[node->output] = moves.add_node(node->name, node->op, inputs)};
    }
    std::vector<float> indexes(element_count(in));
    std::iota(indexes.begin(), indexes.end(), 0.F);
    ThreadPool pool(1);
    indexes_ = std::move(cpu::run_graph(moves, {&indexes, 1}, pool).front());
  }

  [[nodiscard]] Position operator()(std::int64_t channel, std::int64_t y, std::int64_t x) const {
    const auto index = static_cast<std::int64_t>(indexes_[(channel * out[2] + y) * out[3] + x]);
    return {index / (in[2] * in[3]), index / in[3] % in[2], index % in[3]};
  }

  /// Whether every element comes from expected(channel, y, x).
  template <class Expected>
  [[nodiscard]] bool follows(const Expected& expected) const {
    auto index = indexes_.begin();
    for (std::int64_t channel = 0; channel < out[1]; ++channel) {
      for (std::int64_t y = 0; y < out[2]; ++y) {
        for (std::int64_t x = 0; x < out[3]; ++x, ++index) {
          const Position from = expected(channel, y, x);
          if (static_cast<float>((from.channel * in[2] + from.y) * in[3] + from.x) != *index)
            return false;
        }
      }
    }
    return true;
  }

  const Shape in;
  const Shape out;

 private:
  std::vector<float> indexes_;
};

/// Each output channel takes one place of every `block` x `block` square, of one input channel.
struct Selection {
  std::int64_t block = 1;
  std::vector<Position> places;
};

std::optional<Selection> as_selection(const Trace& trace) {
  Selection found{.block = trace.in[2] / trace.out[2]};
  if (trace.out[2] * found.block != trace.in[2] || trace.out[3] * found.block != trace.in[3])
    return {};
  for (std::int64_t channel = 0; channel < trace.out[1]; ++channel) {
    found.places.push_back(trace(channel, 0, 0));
    if (std::max(found.places.back().y, found.places.back().x) >= found.block) return {};
  }
  const auto expected = [&](std::int64_t channel, std::int64_t y, std::int64_t x) {
    const Position& first = found.places[channel];
    return Position{first.channel, first.y + y * found.block, first.x + x * found.block};
  };
  return trace.follows(expected) ? std::optional(found) : std::nullopt;
}

/// `conv` of the selection, as a convolution of its source.
Conv reading_through(const Selection& selection, std::int64_t inputs, const Conv& conv) {
  const auto widened = [block = selection.block](const Slide& slide) {
    return Slide{.size = slide.size * block,
                 .stride = slide.stride * block,
                 .pad_before = slide.pad_before * block,
                 .pad_after = slide.pad_after * block};
  };
  Conv result{{widened(conv.window.y), widened(conv.window.x)}, conv.filters};
  const auto& [y, x] = result.window;
  std::vector<float> weights(conv.filters.outputs * inputs * y.size * x.size);
  const float* weight = conv.filters.weights.data();
  for (std::int64_t output = 0; output < conv.filters.outputs; ++output) {
    for (const Position& place : selection.places) {
      for (std::int64_t ky = place.y; ky < y.size; ky += selection.block) {
        for (std::int64_t kx = place.x; kx < x.size; kx += selection.block) {
          weights[((output * inputs + place.channel) * y.size + ky) * x.size + kx] += *weight++;
        }
      }
    }
  }
  result.filters.weights = std::move(weights);
  return result;
}

Conv identity(std::int64_t channels) {
  std::vector<float> weights(channels * channels);
  for (std::int64_t c = 0; c < channels; ++c) weights[c * channels + c] = 1;
  return {.filters = {.outputs = channels,
                      .weights = std::move(weights),
                      .bias = std::vector<float>(channels)}};
}

std::optional<ConvTranspose> as_depth_to_space(const Trace& trace) {
  const std::int64_t block = trace.out[2] / trace.in[2];
  if (block < 2 || trace.in[2] * block != trace.out[2] || trace.in[3] * block != trace.out[3])
    return {};
  const auto expected = [&](std::int64_t channel, std::int64_t y, std::int64_t x) {
    return Position{trace(channel, y % block, x % block).channel, y / block, x / block};
  };
  if (!trace.follows(expected)) return {};
  const std::int64_t taps = block * block;
  std::vector<float> weights(trace.out[1] * trace.in[1] * taps);
  for (std::int64_t i = 0; i < trace.out[1] * taps; ++i) {
    const std::int64_t input = trace(i / taps, i % taps / block, i % block).channel;
    weights[(i / taps * trace.in[1] + input) * taps + i % taps] = 1;
  }
  const Slide slide{.size = block, .stride = block};
  return ConvTranspose{{slide, slide},
                       {.outputs = trace.out[1],
                        .weights = std::move(weights),
                        .bias = std::vector<float>(trace.out[1])}};
}

class Selections {
 public:
  explicit Selections(Editor& editor) : editor_(editor), graph_(editor.graph()) {
    cones_ = editor.cones([&](const Node& node) {
      return node.is<Reshape, Transpose, Slice, Gather, Concat>() &&
             std::ranges::none_of(node.inputs, [&](ValueId id) { return graph_.is_constant(id); });
    });
    std::erase_if(cones_, [&](const auto& entry) {
      const Shape& in = graph_.shape(entry.second.source);
      const Shape& out = graph_.shape(entry.first);
      return !is_map(in) || !is_map(out) || !editor.feeds_convolution(entry.first) ||
             element_count(in) > kMostIndexes || in[2] * out[3] != in[3] * out[2];
    });
  }

  void take(const Node& node) {
    if (!(node.is<Conv>() ? read_through(node) : replace(node))) editor_.keep(node);
  }

 private:
  /// A convolution of a space-to-depth is one with a larger window.
  bool read_through(const Node& node) {
    const auto& conv = std::get<Conv>(node.op);
    const auto entry = spaces_to_depth_.find(node.inputs[0]);
    if (entry == spaces_to_depth_.end() || conv.filters.groups != 1 ||
        conv.window.y.dilation != 1 || conv.window.x.dilation != 1 || !editor_.attempt({&node})) {
      return false;
    }
    const ValueId source = cones_.at(node.inputs[0]).source;
    editor_.copy_scale(source, node.inputs[0]);
    editor_.replace(node, reading_through(entry->second, graph_.shape(source)[1], conv), {source});
    return true;
  }

  bool replace(const Node& node) {
    const auto entry = cones_.find(node.output);
    if (entry == cones_.end()) return false;
    const Cone& cone = entry->second;
    const Trace trace(graph_, cone);
    // Filters of zeros and ones grow with the square of the channels.
    const bool is_small = std::max(trace.in[1], trace.out[1]) <= 2048;
    std::optional<Operator> op;
    if (const auto selection = as_selection(trace); selection && selection->block == 1) {
      Gather gather;
      for (const Position& place : selection->places) gather.indices.push_back(place.channel);
      op = gather;
    } else if (selection && is_small && selection->block <= 8) {
      spaces_to_depth_[node.output] = *selection;
      op = reading_through(*selection, trace.in[1], identity(trace.out[1]));
    } else if (is_small && trace.out[2] <= 8 * trace.in[2]) {
      if (const auto transposed = as_depth_to_space(trace)) op = *transposed;
    }
    const bool has_scale = !editor_.came_quantised() || graph_.values[cone.source].encoding;
    if (!op || !has_scale || !editor_.follows_convolution(cone.source) ||
        !editor_.attempt(cone.nodes)) {
      return false;
    }
    editor_.copy_scale(node.output, cone.source);
    editor_.replace(node, *op, {cone.source});
    return true;
  }

  Editor& editor_;
  const Graph& graph_;
  std::map<ValueId, Cone> cones_;
  std::map<ValueId, Selection> spaces_to_depth_;
};

}  // namespace

void recognise_selections(Editor& editor) {
  Selections selections(editor);
  for (const Node& node : editor.nodes()) selections.take(node);
}

}  // namespace ferry::place
