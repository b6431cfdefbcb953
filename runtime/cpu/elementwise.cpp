#include <algorithm>
#include <cmath>
#include <functional>

#include "base/wide_vectors.h"
#include "cpu/exponential.h"
#include "cpu/kernels.h"
#include "graph/broadcast.h"
#include "graph/shapes.h"

namespace ferry::cpu {
namespace {

template <class Function>
void map(const float* from, std::int64_t count, float* to, Function function) {
  with_wide_vectors([=] { std::transform(from, from + count, to, function); });
}

template <class Function>
void map(In x, Out y, Function function) {
  map(x.elements.data(), std::ssize(x.elements), y.elements.data(), function);
}

/// `for_channel(c)` gives the function for the elements of channel c.
template <class ForChannel>
void map_channels(In x, Out y, ForChannel for_channel) {
  const AxisSplit split = split_at(x.shape, 1);
  for (std::int64_t plane = 0; plane < split.outer * split.size; ++plane) {
    map(&x.elements[plane * split.inner], split.inner, &y.elements[plane * split.inner],
        for_channel(plane % split.size));
  }
}

template <class Function>
void combine(In a, In b, Out y, Function function) {
  for_each_run(y.shape, a.shape, b.shape, [&](const BroadcastRun& run) {
    const float* left = &a.elements[run.operand_starts[0]];
    const float* right = &b.elements[run.operand_starts[1]];
    float* to = &y.elements[run.start];
    if (run.operand_steps[0] == 0) {
      map(right, run.count, to, [function, l = *left](float r) { return function(l, r); });
    } else if (run.operand_steps[1] == 0) {
      map(left, run.count, to, [function, r = *right](float l) { return function(l, r); });
    } else {
      with_wide_vectors([=] { std::transform(left, left + run.count, right, to, function); });
    }
  });
}

auto leaky(float slope) {
  return [slope](float v) { return std::max(v, 0.0F) + slope * std::min(v, 0.0F); };
}

}  // namespace

void compute(const Relu& /*op*/, In x, Out y) {
  map(x, y, [](float v) { return std::max(v, 0.0F); });
}

void compute(const Clip& op, In x, Out y) {
  const auto clip = [op](float v) { return std::min(std::max(v, op.low), op.high); };
  if (op.step == 0) return map(x, y, clip);
  // Floats this large are whole, so the sum rounds. Unlike nearbyint(), that can be vectorised.
  constexpr float kWhole = 0x1.8p23F;
  map(x, y, [=](float v) { return (clip(v) / op.step + kWhole - kWhole) * op.step; });
}

void compute(const Quantize& op, In x, Out y) {
  map(x, y, [how = op.coding](float v) {
    return std::clamp(std::nearbyint(v / how.scale) + how.zero_point, how.lowest, how.highest);
  });
}

void compute(const LeakyRelu& op, In x, Out y) { map(x, y, leaky(op.slope)); }

void compute(const PRelu& op, In x, Out y) {
  map_channels(x, y, [&](std::int64_t channel) { return leaky(op.slopes[channel]); });
}

void compute(const BatchNormalization& op, In x, Out y) {
  map_channels(x, y, [&](std::int64_t channel) {
    return [scale = op.scale[channel], shift = op.shift[channel]](float v) {
      return v * scale + shift;
    };
  });
}

void compute(const Unary& op, In x, Out y) {
  switch (op.kind) {
    case Unary::Kind::sigmoid:
      return map(x, y, [](float v) { return 1 / (1 + std::exp(-v)); });
    case Unary::Kind::tanh:
      return map(x, y, [](float v) { return std::tanh(v); });
    case Unary::Kind::exp:
      return map(x, y, [](float v) { return std::exp(v); });
    case Unary::Kind::log:
      return map(x, y, [](float v) { return std::log(v); });
    case Unary::Kind::sqrt:
      return map(x, y, [](float v) { return std::sqrt(v); });
    case Unary::Kind::reciprocal:
      return map(x, y, [](float v) { return 1 / v; });
    case Unary::Kind::abs:
      return map(x, y, [](float v) { return std::abs(v); });
    case Unary::Kind::neg:
      return map(x, y, std::negate());
    case Unary::Kind::floor:
      return map(x, y, [](float v) { return std::floor(v); });
    case Unary::Kind::ceil:
      return map(x, y, [](float v) { return std::ceil(v); });
    case Unary::Kind::round:
      return map(x, y, [](float v) { return std::nearbyint(v); });
    case Unary::Kind::erf:
      return map(x, y, [](float v) { return std::erf(v); });
    case Unary::Kind::softplus:
      return map(x, y,
                 [](float v) { return std::max(v, 0.0F) + std::log1p(std::exp(-std::abs(v))); });
    case Unary::Kind::elu:
      return map(x, y, [op](float v) { return v < 0 ? op.alpha * std::expm1(v) : v; });
    case Unary::Kind::hard_sigmoid:
      return map(x, y, [op](float v) { return std::clamp(op.alpha * v + op.beta, 0.0F, 1.0F); });
    case Unary::Kind::hard_swish:
      return map(x, y, [](float v) { return v * std::clamp(v / 6 + 0.5F, 0.0F, 1.0F); });
    case Unary::Kind::sin:
      return map(x, y, [](float v) { return std::sin(v); });
    case Unary::Kind::cos:
      return map(x, y, [](float v) { return std::cos(v); });
    case Unary::Kind::erfc:
      return map(x, y, [](float v) { return std::erfc(v); });
    case Unary::Kind::sign:
      return map(x, y, [](float v) { return v > 0 ? 1 : v < 0 ? -1 : v; });
    case Unary::Kind::trunc:
      return map(x, y, [](float v) { return std::trunc(v); });
  }
}

void approximate(const Unary& op, In x, Out y) {
  if (op.kind != Unary::Kind::sigmoid) return compute(op, x, y);
  map(x, y, [](float v) { return sigmoid_of<float, std::uint32_t>(v); });
}

void compute(const Lookup& op, In x, Out y) {
  constexpr float kPerUnit = Lookup::kSegments / (2 * Lookup::kReach);
  map(x, y, [&op, knots = op.knots.data()](float v) {
    if (std::isnan(v)) return v;
    const float inside = std::clamp(v, -Lookup::kReach, Lookup::kReach);
    const float place = (inside + Lookup::kReach) * kPerUnit;
    const auto segment = std::min(static_cast<std::int64_t>(place), Lookup::kSegments - 1);
    const auto rise = static_cast<float>(knots[segment + 1] - knots[segment]);
    const float knot =
        static_cast<float>(knots[segment]) + rise * (place - static_cast<float>(segment));
    const bool rises = v < 0 ? op.rises_below : op.rises_above;
    return op.gain * (knot / Lookup::kOne + (rises ? v - inside : 0));
  });
}

void compute(const Add& /*op*/, In a, In b, Out y) { combine(a, b, y, std::plus()); }

void compute(const Binary& op, In a, In b, Out y) {
  switch (op.kind) {
    case Binary::Kind::sub:
      return combine(a, b, y, std::minus());
    case Binary::Kind::mul:
      return combine(a, b, y, std::multiplies());
    case Binary::Kind::div:
      return combine(a, b, y, std::divides());
    case Binary::Kind::pow:
      return combine(a, b, y, [](float l, float r) { return std::pow(l, r); });
    case Binary::Kind::max:
      return combine(a, b, y, [](float l, float r) { return std::max(l, r); });
    case Binary::Kind::min:
      return combine(a, b, y, [](float l, float r) { return std::min(l, r); });
    case Binary::Kind::equal:
      return combine(a, b, y, std::equal_to());
    case Binary::Kind::not_equal:
      return combine(a, b, y, std::not_equal_to());
    case Binary::Kind::greater:
      return combine(a, b, y, std::greater());
    case Binary::Kind::greater_or_equal:
      return combine(a, b, y, std::greater_equal());
  }
}

void compute(const Where& /*op*/, In condition, In a, In b, Out y) {
  const auto choose = [&](In side, bool wanted) {
    for_each_element(y.shape, condition.shape, side.shape,
                     [&](std::int64_t to, std::int64_t test, std::int64_t from) {
                       if ((condition.elements[test] != 0) == wanted)
                         y.elements[to] = side.elements[from];
                     });
  };
  choose(a, true);
  choose(b, false);
}

}  // namespace ferry::cpu
