// LSTM, GRU and RNN. Each direction becomes a Gemm over all steps, and then a Recurrent.

#include <algorithm>

#include "base/integers.h"
#include "graph/shapes.h"
#include "import/onnx/call.h"

namespace ferry::import::onnx {
namespace {

class RecurrentLayer {
 public:
  RecurrentLayer(Call& call, Recurrent::Kind kind)
      : call_(call), cell_{.kind = kind}, batch_first_(call.flag("layout")) {
    const std::string direction = call.text("direction", "forward");
    directions_ = direction == "bidirectional" ? 2 : 1;
    cell_.reverse = direction == "reverse";
    if (directions_ == 1 && !cell_.reverse && direction != "forward")
      malformed("has the direction \"{}\"", direction);

    for (const std::size_t i : {kSequence, kWeights, kRecurrence}) {
      check_count("dimensions", call.shape(i).size(), 3);
      check_shape(call.shape(i));
    }
    cell_.hidden = call.shape(kRecurrence)[2];
    if (call.integer("hidden_size", cell_.hidden) != cell_.hidden)
      malformed("its hidden_size is not that of its weights");
    x_ = swap_steps_and_batch(call.value(kSequence));
    batch_ = call.graph().shape(x_)[0];
    steps_ = call.graph().shape(x_)[1];
    check_form();
  }

  void give() {
    std::vector<ValueId> sequences;
    std::vector<ValueId> last_states;
    for (std::int64_t direction = 0; direction < directions_; ++direction) {
      const bool reverse = cell_.reverse || direction == 1;
      const ValueId states = run(direction, reverse);
      const ValueId hidden = part(states, 2, 0, cell_.hidden);
      sequences.push_back(call_.add(Reshape{{batch_, steps_, 1, cell_.hidden}}, {hidden}));
      last_states.push_back(part(states, 1, reverse ? 0 : steps_ - 1, 1));
    }
    const ValueId all = call_.add(Concat{2}, sequences);
    call_.give(batch_first_ ? all : call_.add(Transpose{{1, 2, 0, 3}}, {all}));
    const ValueId last = swap_steps_and_batch(call_.add(Concat{1}, last_states));
    for (std::int64_t start = 0; start < cell_.state(); start += cell_.hidden) {
      call_.give(part(last, 2, start, cell_.hidden));
    }
  }

 private:
  enum Input { kSequence, kWeights, kRecurrence, kBias, kLengths, kHidden, kCell, kPeepholes };

  void check_form() const {
    using Names = std::vector<std::string>;
    const Names usual = cell_.gates() == 4   ? Names{"Sigmoid", "Tanh", "Tanh"}
                        : cell_.gates() == 3 ? Names{"Sigmoid", "Tanh"}
                                             : Names{"Tanh"};
    const Names given = call_.find<Names>("activations").value_or(usual);
    for (std::size_t i = 0; i < given.size(); ++i) {
      if (given[i] != usual[i % usual.size()]) unsupported("the activation {}", given[i]);
    }
    call_.ignore({"activation_alpha", "activation_beta"});  // The usual ones have none.
    if (call_.flag("input_forget")) unsupported("input_forget");
    if (call_.has(kLengths) &&
        call_.integers(kLengths) != Shape(call_.constant(kLengths).size(), steps_)) {
      unsupported("sequences of different lengths");
    }
  }

  /// Between the layer's layout and one with the batch first.
  [[nodiscard]] ValueId swap_steps_and_batch(ValueId x) const {
    return batch_first_ ? x : call_.add(Transpose{{1, 0, 2}}, {x});
  }

  [[nodiscard]] ValueId part(ValueId x, std::int64_t axis, std::int64_t start,
                             std::int64_t size) const {
    Slice slice = whole(call_.graph().shape(x));
    slice.starts[axis] = start;
    slice.shape[axis] = size;
    return call_.add(slice, {x});
  }

  /// One of the equal pieces of a constant input.
  [[nodiscard]] SharedArray<float> piece(Input input, std::int64_t index,
                                         std::int64_t pieces) const {
    const SharedArray<float> all = call_.floats(input);
    if (all.size() % pieces != 0)
      malformed("its input {} is {}", static_cast<int>(input), shape_text(call_.shape(input)));
    const std::size_t size = all.size() / pieces;
    return {all.owner(), all.span().subspan(index * size, size)};
  }

  [[nodiscard]] ValueId first_state(Input input, std::int64_t direction) const {
    const Shape shape{batch_, 1, cell_.hidden};
    if (!call_.has(input))
      return call_.value(call_.expand(call_.symbol(call_.number(0), ElementType::f32), shape));
    check_count("dimensions in its state", call_.shape(input).size(), 3);
    return part(swap_steps_and_batch(call_.value(input)), 1, direction, 1);
  }

  [[nodiscard]] ValueId run(std::int64_t direction, bool reverse) const {
    Recurrent cell = cell_;
    const std::int64_t gates = cell.gates() * cell.hidden;
    check_count("recurrent weights", call_.constant(kRecurrence).size(),
                checked_multiply(directions_ * gates, cell.hidden));
    Gemm dense{.outputs = gates, .weights = piece(kWeights, direction, directions_)};
    cell.reverse = reverse;
    cell.weights = piece(kRecurrence, direction, directions_);
    cell.bias = std::vector<float>(gates);
    if (call_.has(kBias)) {
      dense.bias = piece(kBias, 2 * direction, 2 * directions_);
      cell.bias = piece(kBias, 2 * direction + 1, 2 * directions_);
    }
    ValueId state = first_state(kHidden, direction);
    if (cell.kind == Recurrent::Kind::lstm) {
      if (call_.has(kPeepholes)) cell.peepholes = piece(kPeepholes, direction, directions_);
      state = call_.add(Concat{2}, {state, first_state(kCell, direction)});
    }
    return call_.add(cell, {call_.add(dense, {x_}), state});
  }

  Call& call_;
  Recurrent cell_;
  bool batch_first_;
  std::int64_t directions_ = 1;
  ValueId x_ = 0;  // [batch, steps, features]
  std::int64_t batch_ = 0;
  std::int64_t steps_ = 0;
};

void gru(Call& call) {
  const bool linear = call.flag("linear_before_reset");
  RecurrentLayer(call, linear ? Recurrent::Kind::gru_linear_before_reset : Recurrent::Kind::gru)
      .give();
}

}  // namespace

Handlers recurrent_handlers() {
  return {{"GRU", gru},
          {"LSTM", [](Call& call) { RecurrentLayer(call, Recurrent::Kind::lstm).give(); }},
          {"RNN", [](Call& call) { RecurrentLayer(call, Recurrent::Kind::rnn).give(); }}};
}

}  // namespace ferry::import::onnx
