#pragma once

#include <concepts>
#include <cstdint>
#include <type_traits>

#include "base/fail.h"

namespace ferry::inline base {

/// For non-negative `value` and positive `divisor`.
template <std::integral T>
constexpr T divide_up(T value, std::type_identity_t<T> divisor) {
  return value / divisor + (value % divisor != 0 ? 1 : 0);
}

template <std::integral T>
constexpr T round_up(T value, std::type_identity_t<T> multiple) {
  return divide_up(value, multiple) * multiple;
}

/// For sizes that come from a file: an overflow is an error, never a small allocation.
template <std::integral T>
T checked_multiply(T a, std::type_identity_t<T> b) {
  T product{};
  if (__builtin_mul_overflow(a, b, &product)) {
    fail(ErrorCode::limit_exceeded, "the size {} x {} is too large", a, b);
  }
  return product;
}

template <std::integral T>
T checked_add(T a, std::type_identity_t<T> b) {
  T sum{};
  if (__builtin_add_overflow(a, b, &sum)) {
    fail(ErrorCode::limit_exceeded, "the size {} + {} is too large", a, b);
  }
  return sum;
}

}  // namespace ferry::inline base
