#include <algorithm>
#include <array>
#include <cmath>
#include <functional>
#include <limits>
#include <numeric>
#include <utility>
#include <vector>

#include "base/wide_vectors.h"
#include "cpu/exponential.h"
#include "cpu/kernels.h"
#include "graph/broadcast.h"
#include "graph/shapes.h"

namespace ferry::cpu {
namespace {

/// The elements of a tensor that differ only along one axis.
struct Fibre {
  std::int64_t number = 0;
  std::int64_t start = 0;
  std::int64_t step = 1;
  std::int64_t size = 1;

  std::int64_t operator[](std::int64_t index) const { return start + index * step; }
};

template <class Visit>
void for_each_fibre(const Shape& shape, std::int64_t axis, Visit visit) {
  const AxisSplit split = split_at(shape, axis);
  for (std::int64_t outer = 0; outer < split.outer; ++outer) {
    for (std::int64_t inner = 0; inner < split.inner; ++inner) {
      visit(Fibre{outer * split.inner + inner, outer * split.size * split.inner + inner,
                  split.inner, split.size});
    }
  }
}

float peak_of(In x, const Fibre& fibre) {
  float peak = x.elements[fibre[0]];
  for (std::int64_t i = 1; i < fibre.size; ++i) peak = std::max(peak, x.elements[fibre[i]]);
  return peak;
}

struct Exponentials {
  float peak = 0;
  double sum = 0;
};

/// Writes exp(x - peak) along a fibre. With the largest element as the peak, none overflows.
Exponentials exponentiate(In x, Out y, const Fibre& fibre) {
  Exponentials result{peak_of(x, fibre)};
  for (std::int64_t i = 0; i < fibre.size; ++i) {
    result.sum += y.elements[fibre[i]] = std::exp(x.elements[fibre[i]] - result.peak);
  }
  return result;
}

template <class Combine>
void reduce(const Reduce& op, In x, Out y, double initial, Combine combine, double factor = 1) {
  Shape kept = x.shape;
  for (const std::int64_t axis : op.axes) kept[axis] = 1;
  std::vector<double> totals(y.elements.size(), initial);
  for_each_element(x.shape, x.shape, kept, [&](std::int64_t from, std::int64_t, std::int64_t to) {
    totals[to] = combine(totals[to], double{x.elements[from]});
  });
  std::ranges::transform(totals, y.elements.begin(),
                         [&](double total) { return static_cast<float>(total * factor); });
}

/// Each output is the sum or the mean of the next so many inputs, taken in several lanes at once.
void sum_runs(In x, Out y, bool mean) {
  constexpr std::size_t kLanes = 8;
  const std::size_t length = x.elements.size() / y.elements.size();
  const std::size_t whole = length / kLanes * kLanes;
  const double factor = mean ? 1 / static_cast<double>(length) : 1;
  with_wide_vectors([&] {
    const float* run = x.elements.data();
    for (float& result : y.elements) {
      std::array<double, kLanes> sums{};
      for (std::size_t at = 0; at < whole; at += kLanes) {
        for (std::size_t lane = 0; lane < kLanes; ++lane) sums[lane] += run[at + lane];
      }
      const double rest = std::accumulate(run + whole, run + length, 0.0);
      result = static_cast<float>(std::reduce(sums.begin(), sums.end(), rest) * factor);
      run += length;
    }
  });
}

}  // namespace

void compute(const GlobalAveragePool& /*op*/, In x, Out y) {
  const std::int64_t pixels = x.shape[2] * x.shape[3];
  const float* plane = x.elements.data();
  for (float& mean : y.elements) {
    const double sum = std::accumulate(plane, plane + pixels, 0.0);
    mean = static_cast<float>(sum / static_cast<double>(pixels));
    plane += pixels;
  }
}

void approximate(const GlobalAveragePool& /*op*/, In x, Out y) { sum_runs(x, y, true); }

void compute(const Reduce& op, In x, Out y) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  const double share =
      static_cast<double>(y.elements.size()) / static_cast<double>(x.elements.size());
  switch (op.kind) {
    case Reduce::Kind::mean:
      return reduce(op, x, y, 0, std::plus(), share);
    case Reduce::Kind::sum:
      return reduce(op, x, y, 0, std::plus());
    case Reduce::Kind::max:
      return reduce(op, x, y, -kInfinity, std::ranges::max);
    case Reduce::Kind::min:
      return reduce(op, x, y, kInfinity, std::ranges::min);
  }
}

void approximate(const Reduce& op, In x, Out y) {
  const bool adds = op.kind == Reduce::Kind::mean || op.kind == Reduce::Kind::sum;
  const bool in_runs = std::ranges::all_of(op.axes, [&](std::int64_t axis) {
    return axis + 1 == std::ssize(x.shape) || std::ranges::count(op.axes, axis + 1) > 0;
  });
  adds&& in_runs ? sum_runs(x, y, op.kind == Reduce::Kind::mean) : compute(op, x, y);
}

void compute(const ArgMax& op, In x, Out y) {
  for_each_fibre(x.shape, op.axis, [&](const Fibre& fibre) {
    std::int64_t best = 0;
    for (std::int64_t i = 1; i < fibre.size; ++i) {
      const float value = x.elements[fibre[i]];
      const float peak = x.elements[fibre[best]];
      if (value > peak || (op.last && value == peak)) best = i;
    }
    y.elements[fibre.number] = static_cast<float>(best);
  });
}

void compute(const TopK& op, In x, Out y) {
  std::vector<std::int32_t> order(x.shape[op.axis]);
  for_each_fibre(x.shape, op.axis, [&](const Fibre& fibre) {
    // NaN counts as the largest, as in PyTorch, which also keeps the order a strict one.
    const auto key = [&](std::int32_t index) {
      const float value = x.elements[fibre[index]];
      const double size = std::isnan(value) ? HUGE_VAL : value;
      return std::pair(op.largest ? -size : size, index);
    };
    std::iota(order.begin(), order.end(), 0);
    std::partial_sort(order.begin(), order.begin() + op.count, order.end(),
                      [&](std::int32_t a, std::int32_t b) { return key(a) < key(b); });
    const std::int64_t start =
        fibre.number / fibre.step * op.count * fibre.step + fibre.number % fibre.step;
    for (std::int64_t i = 0; i < op.count; ++i) {
      y.elements[start + i * fibre.step] = static_cast<float>(order[i]);
    }
  });
}

void compute(const CumSum& op, In x, Out y) {
  for_each_fibre(x.shape, op.axis, [&](const Fibre& fibre) {
    double sum = 0;
    for (std::int64_t i = 0; i < fibre.size; ++i) {
      const std::int64_t place = fibre[op.reverse ? fibre.size - 1 - i : i];
      const double before = std::exchange(sum, sum + x.elements[place]);
      y.elements[place] = static_cast<float>(op.exclusive ? before : sum);
    }
  });
}

void compute(const Softmax& op, In x, Out y) {
  for_each_fibre(x.shape, op.axis, [&](const Fibre& fibre) {
    const auto share = static_cast<float>(1 / exponentiate(x, y, fibre).sum);
    for (std::int64_t i = 0; i < fibre.size; ++i) y.elements[fibre[i]] *= share;
  });
}

void approximate(const Softmax& op, In x, Out y) {
  // Rows may be too short for vectors, so all of the exponentials are taken in one pass.
  for_each_fibre(x.shape, op.axis, [&](const Fibre& fibre) {
    const float peak = peak_of(x, fibre);
    for (std::int64_t i = 0; i < fibre.size; ++i)
      y.elements[fibre[i]] = x.elements[fibre[i]] - peak;
  });
  with_wide_vectors([&] {
    for (float& element : y.elements) element = exp_of_negative<float, std::uint32_t>(element);
  });
  for_each_fibre(x.shape, op.axis, [&](const Fibre& fibre) {
    double sum = 0;
    for (std::int64_t i = 0; i < fibre.size; ++i) sum += y.elements[fibre[i]];
    const auto share = static_cast<float>(1 / sum);
    for (std::int64_t i = 0; i < fibre.size; ++i) y.elements[fibre[i]] *= share;
  });
}

void compute(const LogSoftmax& op, In x, Out y) {
  for_each_fibre(x.shape, op.axis, [&](const Fibre& fibre) {
    const Exponentials all = exponentiate(x, y, fibre);
    const auto log_sum = static_cast<float>(std::log(all.sum));
    for (std::int64_t i = 0; i < fibre.size; ++i) {
      y.elements[fibre[i]] = x.elements[fibre[i]] - all.peak - log_sum;
    }
  });
}

void compute(const Lrn& op, In x, Out y) {
  const AxisSplit split = split_at(x.shape, 1);
  const float weight = op.alpha / static_cast<float>(op.size);
  for (std::int64_t plane = 0; plane < split.outer * split.size; ++plane) {
    const std::int64_t channel = plane % split.size;
    const std::int64_t first = plane - std::min(channel, (op.size - 1) / 2);
    const std::int64_t last = plane + std::min(split.size - 1 - channel, op.size / 2);
    float* sums = &y.elements[plane * split.inner];
    std::fill_n(sums, split.inner, 0.0F);
    for (std::int64_t neighbour = first; neighbour <= last; ++neighbour) {
      const float* values = &x.elements[neighbour * split.inner];
      for (std::int64_t i = 0; i < split.inner; ++i) sums[i] += values[i] * values[i];
    }
    const float* values = &x.elements[plane * split.inner];
    for (std::int64_t i = 0; i < split.inner; ++i) {
      sums[i] = values[i] * std::pow(op.bias + weight * sums[i], -op.beta);
    }
  }
}

}  // namespace ferry::cpu
