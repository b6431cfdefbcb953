#include "cpu/run.h"

#include <algorithm>

#include "base/integers.h"
#include "cpu/kernels.h"
#include "cpu/window_tiles.h"

namespace ferry::cpu {
namespace {

void check_size(const Value& value, std::size_t given, std::int64_t samples) {
  const std::int64_t needed = checked_multiply(element_count(value.shape), samples);
  if (static_cast<std::int64_t>(given) == needed) return;
  fail(ErrorCode::invalid_argument, "tensor \"{}\" needs {} elements ({} of {}), but has {}",
       value.name, needed, samples, shape_text(value.shape), given);
}

/// A node with the tensors of one batch.
struct Call {
  const Graph& graph;
  const Node& node;
  std::span<const std::span<const float>> inputs;
  std::span<float> output;
  std::int64_t batch;
  ThreadPool& pool;
  const Method& method;

  void check() const {
    if (inputs.size() != node.inputs.size() || batch < 1) {
      fail(ErrorCode::invalid_argument, "layer \"{}\" takes {} inputs, not a batch of {} with {}",
           node.name, node.inputs.size(), batch, inputs.size());
    }
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const ValueId id = node.inputs[i];
      check_size(graph.values[id], inputs[i].size(), graph.is_constant(id) ? 1 : batch);
    }
    check_size(graph.values[node.output], output.size(), batch);
    const Filters* filters = filters_of(node.op);
    if (filters != nullptr && filters->weights.empty()) {
      fail(ErrorCode::invalid_argument, "layer \"{}\" has no float weights", node.name);
    }
  }

  [[nodiscard]] In in(std::size_t which, std::int64_t sample) const {
    const ValueId id = node.inputs[which];
    if (graph.is_constant(id)) return {graph.shape(id), inputs[which]};
    const std::size_t size = inputs[which].size() / batch;
    return {graph.shape(id), inputs[which].subspan(sample * size, size)};
  }

  [[nodiscard]] Out out(std::int64_t sample) const {
    const std::size_t size = output.size() / batch;
    return {graph.shape(node.output), output.subspan(sample * size, size)};
  }

  void operator()(const Gemm& op) const {
    if (!graph.is_constant(node.inputs[0])) {
      // Only rows that are samples, since a lone sample's arithmetic must not change.
      const bool few = batch > 1 && batch < 8 && std::ssize(output) == batch * op.outputs;
      return few ? compute_row_by_row(op, inputs[0], output, pool)
                 : compute(op, inputs[0], output, pool);
    }
    for (std::int64_t i = 0; i < batch; ++i) compute(op, inputs[0], out(i).elements, pool);
  }

  void operator()(const MatMul& op) const {
    const Shape& right = graph.shape(node.inputs[1]);
    const std::int64_t rows = std::ssize(output) / right.back();
    if (right.size() == 2 && graph.is_constant(node.inputs[1]) &&
        !graph.is_constant(node.inputs[0])) {
      // A dense layer: one product for the whole batch reads its weights once.
      return compute(op, {{rows, right[0]}, inputs[0]}, in(1, 0), {{rows, right[1]}, output}, pool);
    }
    for (std::int64_t i = 0; i < batch; ++i) compute(op, in(0, i), in(1, i), out(i), pool);
  }

  void operator()(const Conv& op) const {
    const Shape& shape = graph.shape(node.inputs[0]);
    const bool fastest = method.arithmetic == Arithmetic::fastest;
    if (fastest && is_dense(op, shape)) {
      return (*this)(Gemm{op.filters.outputs, op.filters.weights, op.filters.bias});
    }
    const bool by_tiles = fastest && suits_tiles(op, shape);
    for (std::int64_t i = 0; i < batch; ++i) {
      by_tiles ? compute_by_tiles(op, method.activation, in(0, i), out(i), pool)
               : compute(op, in(0, i), out(i), pool);
    }
  }

  void operator()(const MaxPool& op) const {
    const bool by_tiles = WindowTiles::suit(op.window);
    for (std::int64_t i = 0; i < batch; ++i) {
      by_tiles ? compute_by_tiles(op, in(0, i), out(i), pool) : compute(op, in(0, i), out(i), pool);
    }
  }

  void operator()(const ConvTranspose& op) const {
    for (std::int64_t i = 0; i < batch; ++i) {
      if (graph.edition == Edition::first) {
        compute_by_outputs(op, in(0, i), out(i), pool);
      } else {
        compute(op, in(0, i), out(i), pool);
      }
    }
  }

  void operator()(const Softmax& op) const {
    const bool by_rows =
        graph.edition >= Edition::second && has_many_long_rows(op, graph.shape(node.output));
    // One row, such as a classifier's, has little to gain, and keeps its smallest scores this way.
    const Shape& shape = graph.shape(node.output);
    const bool at_once =
        method.arithmetic == Arithmetic::fastest && element_count(shape) > shape[op.axis];
    for (std::int64_t i = 0; i < batch; ++i) {
      if (by_rows) {
        compute_by_rows(op, in(0, i), out(i), pool);
      } else {
        at_once ? approximate(op, in(0, i), out(i)) : compute(op, in(0, i), out(i));
      }
    }
  }

  void operator()(const Where& op) const {
    for (std::int64_t i = 0; i < batch; ++i) compute(op, in(0, i), in(1, i), in(2, i), out(i));
  }

  void operator()(const Concat& op) const {
    for (std::int64_t sample = 0; sample < batch; ++sample) {
      std::int64_t start = 0;
      for (std::size_t which = 0; which < inputs.size(); ++which) {
        const In part = in(which, sample);
        place(op, part, start, out(sample));
        start += part.shape[op.axis];
      }
    }
  }

  template <class Op>
  void operator()(const Op& op) const {
    for (std::int64_t i = 0; i < batch; ++i) {
      if constexpr (requires(In x, Out y) { approximate(op, x, y); }) {
        method.arithmetic == Arithmetic::fastest ? approximate(op, in(0, i), out(i))
                                                 : compute(op, in(0, i), out(i));
      } else if constexpr (requires(In x, Out y) { compute(op, x, y); }) {
        compute(op, in(0, i), out(i));
      } else if constexpr (requires(In x, Out y) { compute(op, x, x, y); }) {
        compute(op, in(0, i), in(1, i), out(i));
      } else {
        compute(op, in(0, i), out(i), pool);
      }
    }
  }
};

/// The values of one run. A dead value's memory serves the next of its size, still in cache.
class Workspace {
 public:
  explicit Workspace(const Graph& graph)
      : uses_(count_uses(graph)), owned_(graph.values.size()), views_(graph.values.size()) {
    for (ValueId id = 0; id < views_.size(); ++id) views_[id] = graph.values[id].constant.span();
  }

  [[nodiscard]] std::span<const float> operator[](ValueId id) const { return views_[id]; }

  std::span<float> allocate(ValueId id, std::size_t size) {
    const auto spare = std::ranges::find(spares_, size, &std::vector<float>::size);
    if (spare != spares_.end()) {
      owned_[id] = std::move(*spare);
      spares_.erase(spare);
    } else {
      if (spares_.size() >= kMostSpares) spares_.erase(spares_.begin());
      owned_[id].resize(size);
    }
    views_[id] = owned_[id];
    return owned_[id];
  }

  void finish_use(ValueId id) {
    if (--uses_[id] == 0 && !owned_[id].empty()) spares_.push_back(std::move(owned_[id]));
  }

 private:
  static constexpr std::size_t kMostSpares = 4;

  std::vector<std::size_t> uses_;
  std::vector<std::vector<float>> owned_;
  std::vector<std::span<const float>> views_;
  std::vector<std::vector<float>> spares_;
};

}  // namespace

void run_node(const Graph& graph, const Node& node, std::span<const std::span<const float>> inputs,
              std::span<float> output, std::int64_t batch, ThreadPool& pool, const Method& method) {
  const Call call{graph, node, inputs, output, batch, pool, method};
  call.check();
  // Only indexes can be wrong at run time, and other layers need not pay for the message.
  if (!node.is<GatherElements, MaxUnpool>()) return std::visit(call, node.op);
  with_context("layer \"" + node.name + '"', [&] { std::visit(call, node.op); });
}

std::vector<std::vector<float>> run_graph(const Graph& graph,
                                          std::span<const std::vector<float>> inputs,
                                          ThreadPool& pool, const Observer& observe,
                                          Arithmetic arithmetic) {
  if (inputs.size() != graph.inputs.size()) {
    fail(ErrorCode::invalid_argument, "the model takes {} inputs, but is given {}",
         graph.inputs.size(), inputs.size());
  }
  Workspace values(graph);
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    check_size(graph.values[graph.inputs[i]], inputs[i].size(), 1);
    const std::span copy = values.allocate(graph.inputs[i], inputs[i].size());
    std::ranges::copy(inputs[i], copy.begin());
    if (observe) observe(graph.inputs[i], copy);
  }

  std::vector<std::span<const float>> operands;
  for (const Node& node : graph.nodes) {
    operands.clear();
    for (const ValueId input : node.inputs) operands.push_back(values[input]);
    const std::span result = values.allocate(node.output, element_count(graph.shape(node.output)));
    run_node(graph, node, operands, result, 1, pool, {arithmetic});
    if (observe) observe(node.output, result);
    for (const ValueId input : node.inputs) values.finish_use(input);
  }

  std::vector<std::vector<float>> outputs;
  outputs.reserve(graph.outputs.size());
  for (const ValueId id : graph.outputs) outputs.emplace_back(values[id].begin(), values[id].end());
  return outputs;
}

}  // namespace ferry::cpu
