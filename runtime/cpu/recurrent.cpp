#include <algorithm>
#include <cmath>
#include <vector>

#include "cpu/blas.h"
#include "cpu/kernels.h"

namespace ferry::cpu {
namespace {

float logistic(float x) { return 1 / (1 + std::exp(-x)); }

/// Each step takes the input's share of the gates and the state before, and writes the next state.
class Cell {
 public:
  explicit Cell(const Recurrent& op) : op_(op), size_(op.hidden), gates_(op.bias.size()) {}

  void step(const float* x, const float* state, float* next) {
    std::ranges::copy(op_.bias, gates_.begin());
    switch (op_.kind) {
      case Recurrent::Kind::lstm:
        return lstm(x, state, next);
      case Recurrent::Kind::gru:
      case Recurrent::Kind::gru_linear_before_reset:
        return gru(x, state, next);
      case Recurrent::Kind::rnn:
        feed(state, 0, 1);
        for (std::int64_t i = 0; i < size_; ++i) next[i] = std::tanh(x[i] + gates_[i]);
    }
  }

 private:
  /// Adds the share of `hidden` to `count` gates.
  void feed(const float* hidden, std::int64_t first, std::int64_t count) {
    add_product_transposed({hidden, 1, size_},
                           {&op_.weights[first * size_ * size_], count * size_, size_},
                           {&gates_[first * size_], 1, count * size_});
  }

  void lstm(const float* x, const float* state, float* next) {
    enum Gate { input, output, forget, candidate };
    feed(state, 0, 4);
    for (std::int64_t i = 0; i < size_; ++i) {
      const auto sum = [&](Gate gate) { return x[gate * size_ + i] + gates_[gate * size_ + i]; };
      const auto opening = [&](Gate gate, float cell) {
        return logistic(sum(gate) +
                        (op_.peepholes.empty() ? 0 : op_.peepholes[gate * size_ + i] * cell));
      };
      const float before = state[size_ + i];
      const float cell =
          opening(forget, before) * before + opening(input, before) * std::tanh(sum(candidate));
      next[i] = opening(output, cell) * std::tanh(cell);
      next[size_ + i] = cell;
    }
  }

  void gru(const float* x, const float* state, float* next) {
    enum Gate { update, reset, candidate };
    const auto opening = [&](Gate gate, std::int64_t i) {
      return logistic(x[gate * size_ + i] + gates_[gate * size_ + i]);
    };
    float* recalled = &gates_[candidate * size_];
    if (op_.kind == Recurrent::Kind::gru) {
      feed(state, update, 2);
      for (std::int64_t i = 0; i < size_; ++i) next[i] = opening(reset, i) * state[i];
      feed(next, candidate, 1);
    } else {
      feed(state, update, 3);
      for (std::int64_t i = 0; i < size_; ++i) recalled[i] *= opening(reset, i);
    }
    for (std::int64_t i = 0; i < size_; ++i) {
      const float kept = opening(update, i);
      next[i] = (1 - kept) * std::tanh(x[candidate * size_ + i] + recalled[i]) + kept * state[i];
    }
  }

  const Recurrent& op_;
  std::int64_t size_;
  std::vector<float> gates_;
};

}  // namespace

void compute(const Recurrent& op, In x, In first_state, Out y) {
  const std::int64_t steps = x.shape[1];
  Cell cell(op);
  for (std::int64_t sequence = 0; sequence < x.shape[0]; ++sequence) {
    const float* state = &first_state.elements[sequence * op.state()];
    for (std::int64_t i = 0; i < steps; ++i) {
      const std::int64_t step = sequence * steps + (op.reverse ? steps - 1 - i : i);
      float* next = &y.elements[step * op.state()];
      cell.step(&x.elements[step * x.shape[2]], state, next);
      state = next;
    }
  }
}

}  // namespace ferry::cpu
