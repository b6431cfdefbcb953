#pragma once

#include <numbers>

// Functions with no branch or table, so that they can be vectorised. `Real` is float or a vector of
// floats, and `Word` is unsigned and of the same size. They are always inlined, since sums/
// compiles them for instruction sets that the CPU may lack.

namespace ferry::cpu {

/// exp(x) for x <= 0. Below -80 it is 0, and never subnormal.
template <class Real, class Word>
[[gnu::always_inline]] inline Real exp_of_negative(Real x) {
  constexpr float kWhole = 0x1.8p23F;  // Adding it rounds, and leaves the integer in the low bits.
  const Real shifted = x * std::numbers::log2e_v<float> + kWhole;
  const Real twos = shifted - kWhole;
  const Real rest = x - twos * 0.693359375F + twos * 2.12194440e-4F;  // ln 2, in two parts.
  constexpr float kTerms[] = {1 / 720.F, 1 / 120.F, 1 / 24.F, 1 / 6.F, 0.5F, 1.F, 1.F};
  Real series = Real{} + 1 / 5040.F;
#pragma GCC unroll 7
  for (const float term : kTerms) series = series * rest + term;
  const Real power = __builtin_bit_cast(Real, (__builtin_bit_cast(Word, shifted) + 127) << 23);
  return x < -80 ? Real{} : series * power;
}

template <class Real, class Word>
[[gnu::always_inline]] inline Real sigmoid_of(Real x) {
  const Real negative = __builtin_bit_cast(Real, __builtin_bit_cast(Word, x) | 1U << 31);
  const Real small = exp_of_negative<Real, Word>(negative);
  return (x < 0 ? small : Real{} + 1) / (1 + small);
}

}  // namespace ferry::cpu
