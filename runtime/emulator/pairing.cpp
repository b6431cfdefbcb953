#include "emulator/pairing.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <limits>

namespace ferry::emulator {
namespace {

/// A term's weights, two to each 16-bit sum.
using Halves = std::array<std::int16_t, kQuad * kLanes / 2>;

bool fit_together(const std::int8_t* first, const std::int8_t* second) {
  constexpr int kMost = std::numeric_limits<std::int16_t>::max() / kLargestQuietCode;
  Halves a, b;
  std::memcpy(&a, first, sizeof a);
  std::memcpy(&b, second, sizeof b);
  std::int16_t largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) {
    const auto low = [](std::int16_t pair) -> std::int16_t {
      return static_cast<std::int8_t>(pair);
    };
    const auto high = [](std::int16_t pair) { return static_cast<std::int16_t>(pair >> 8); };
    const auto plus = [](std::int16_t weight) { return std::max<std::int16_t>(weight, 0); };
    const auto above = static_cast<std::int16_t>(plus(low(a[i])) + plus(high(a[i])) +
                                                 plus(low(b[i])) + plus(high(b[i])));
    const auto below =
        static_cast<std::int16_t>(above - low(a[i]) - high(a[i]) - low(b[i]) - high(b[i]));
    largest = std::max(largest, std::max(above, below));
  }
  return largest <= kMost;
}

}  // namespace

std::int64_t pair_terms(std::span<Term> terms, std::int8_t* weights) {
  constexpr std::int64_t kBytes = sizeof(Halves), kMostTries = 8;
  const auto swap = [&](std::int64_t i, std::int64_t j) {
    if (i == j) return;
    std::swap(terms[i], terms[j]);
    std::swap_ranges(weights + i * kBytes, weights + (i + 1) * kBytes, weights + j * kBytes);
  };
  // Those from `paired` up to `next` have found no partner yet.
  std::int64_t paired = 0;
  for (std::int64_t next = 0; next < std::ssize(terms); ++next) {
    for (std::int64_t other = next - 1; other >= std::max(paired, next - kMostTries); --other) {
      if (!fit_together(weights + other * kBytes, weights + next * kBytes)) continue;
      swap(paired++, other);
      swap(paired++, next);
      break;
    }
  }
  return paired;
}

}  // namespace ferry::emulator
