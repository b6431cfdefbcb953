#pragma once

#include <cstring>

#include "cpu/exponential.h"
#include "cpu/weighted_sums.h"

// This calls no function that another file might also compile: the linker could keep the copy that
// is for an instruction set which the CPU lacks.

namespace ferry::cpu {

template <class Element, int kLanes>
struct VectorOf {
  using Type [[gnu::vector_size(kLanes * sizeof(Element))]] = Element;
};

/// Computes WeightedSums a strip at a time: a few filters by a few vectors, whose sums stay in
/// registers. A `Copy` of its own keeps a test's instance apart from the library's.
template <int kLanes, class Copy = void>
class Strips {
  using Vector = typename VectorOf<float, kLanes>::Type;
  using Words = typename VectorOf<std::uint32_t, kLanes>::Type;

  static void compute(const WeightedSums& job) {
    std::int64_t filter = 0;
    if constexpr (kLanes == kWidestVector) {  // AVX-512 has twice as many registers.
      for (; filter + 8 <= job.filters; filter += 8) sweep<8, 3>(job, filter, 0);
    } else {
      // Six read the inputs least often, but must not leave just two.
      for (; filter + 6 <= job.filters && filter + 8 != job.filters; filter += 6) {
        sweep<6, 2>(job, filter, 0);
      }
    }
    for (; filter + 4 <= job.filters; filter += 4) sweep<4, 3>(job, filter, 0);
    for (; filter < job.filters; ++filter) sweep<1, 7>(job, filter, 0);
  }

  /// From vector `first` to the end, in strips of `kVectors` and then in a narrower one.
  template <int kRows, int kVectors>
  static void sweep(const WeightedSums& job, std::int64_t filter, std::int64_t first) {
    for (; first + kVectors <= job.vectors; first += kVectors) {
      strip<kRows, kVectors>(job, filter, job.places + first);
    }
    if constexpr (kVectors > 1) sweep<kRows, (kVectors + 1) / 2>(job, filter, first);
  }

  template <int kRows, int kVectors>
  static void strip(const WeightedSums& job, std::int64_t filter, const VectorPlace* places) {
    Vector sums[kRows][kVectors];
#pragma GCC unroll 8
    for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
      for (Vector& sum : sums[row]) sum = job.bias[filter + row] - Vector{};
    }
    const float* starts[kVectors];
#pragma GCC unroll 8
    for (int i = 0; i < kVectors; ++i) starts[i] = job.inputs + places[i].input;

    const std::int64_t depth = job.depth;
    const float* const weights = job.weights + filter * depth;
    // A small map has too few strips to hide the wait for the next filters' weights.
    const float* const ahead =
        filter + kRows + kRows <= job.filters_in_memory ? weights + kRows * depth : weights;
    for (std::int64_t k = 0; k < depth; ++k) {
      if constexpr (kRows > 1) __builtin_prefetch(ahead + kRows * k, 0, 2);
      Vector inputs[kVectors];
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        std::memcpy(&inputs[i], starts[i] + job.offsets[k], sizeof(Vector));
      }
#pragma GCC unroll 8
      for (int row = 0; row < kRows; ++row) {
#pragma GCC unroll 8
        for (int i = 0; i < kVectors; ++i) sums[row][i] += weights[row * depth + k] * inputs[i];
      }
    }

    const std::int64_t pitch = job.sums_pitch;
    float* const to = job.sums + filter * pitch;
    const auto store = [&](const auto& activate) __attribute__((always_inline)) {
#pragma GCC unroll 8
      for (int i = 0; i < kVectors; ++i) {
        float* const column = to + places[i].sum;
#pragma GCC unroll 8
        for (int row = 0; row < kRows; ++row) {
          const Vector result = activate(sums[row][i]);
          std::memcpy(column + row * pitch, &result, sizeof result);
        }
      }
    };
    if (job.activation.kind == Activation::Kind::none) return store([](Vector v) { return v; });
    if (job.activation.kind == Activation::Kind::clip) {
      return store([low = job.activation.low - Vector{}, high = job.activation.high - Vector{}](
                       Vector v) { return clip(v, low, high); });
    }
    Vector results[kVectors][kRows];
#pragma GCC unroll 24
    for (int i = 0; i < kRows * kVectors; ++i)
      results[i / kRows][i % kRows] = sums[i % kRows][i / kRows];
    activate_and_store(job, &results[0][0], kRows, places, kVectors, to);
  }

  /// NaN stays NaN.
  static Vector clip(Vector v, Vector low, Vector high) {
    v = low > v ? low : v;
    return high < v ? high : v;
  }

  /// The longer activations, which are not worth compiling for each shape of strip.
  [[gnu::noinline]] static void activate_and_store(const WeightedSums& job, const Vector* sums,
                                                   int rows, const VectorPlace* places, int vectors,
                                                   float* to) {
    const auto store = [&, pitch = job.sums_pitch](const auto& activate) {
      for (int i = 0; i < vectors; ++i) {
        float* const column = to + places[i].sum;
        for (int row = 0; row < rows; ++row) {
          const Vector result = activate(*sums++);
          std::memcpy(column + row * pitch, &result, sizeof result);
        }
      }
    };
    if (job.activation.kind == Activation::Kind::leaky) {
      store([slope = job.activation.slope](Vector v) { return v < 0 ? v * slope : v; });
    } else if (job.activation.kind == Activation::Kind::hard_swish) {
      store([](Vector v) { return v * clip(v * (1 / 6.F) + 0.5F, Vector{}, Vector{} + 1); });
    } else {
      store([](Vector v) { return v * sigmoid_of<Vector, Words>(v); });
    }
  }

 public:
  static constexpr SumKernel kKernel{kLanes, compute};
};

}  // namespace ferry::cpu
