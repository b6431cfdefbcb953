#pragma once

#include <cstdint>
#include <vector>

#include "cpu/activation.h"

// The inner loop of a direct convolution. sums/ compiles it once for each instruction set.

namespace ferry::cpu {

/// No instruction set's vector has more floats.
inline constexpr std::int64_t kWidestVector = 16;

/// A multiple of the filters that each instruction set takes at a time.
inline constexpr std::int64_t kFiltersAtOnce = 24;

/// Where one vector of neighbouring outputs has its inputs and its sums. Vectors may overlap.
struct VectorPlace {
  std::int32_t input = 0;
  std::int32_t sum = 0;
};

/// For each filter f, place p and lane i, sums[f * sums_pitch + p.sum + i] is the activation of
/// bias[f] + the sum over k of weights[f * depth + k] * inputs[offsets[k] + p.input + i].
struct WeightedSums {
  std::int64_t filters = 0;
  std::int64_t filters_in_memory = 0;  // With those after them, which may be fetched ahead.
  std::int64_t depth = 0;
  std::int64_t vectors = 0;
  const VectorPlace* places = nullptr;
  const float* weights = nullptr;
  const float* bias = nullptr;
  const float* inputs = nullptr;
  const std::int32_t* offsets = nullptr;
  float* sums = nullptr;
  std::int64_t sums_pitch = 0;
  Activation activation;
};

struct SumKernel {
  std::int64_t lanes = 0;
  void (*compute)(const WeightedSums&) = nullptr;
};

extern const SumKernel kPortableSums;
extern const SumKernel kAvx2Sums;
extern const SumKernel kAvx512Sums;

/// Those that this CPU can run, fastest first.
std::vector<SumKernel> sum_kernels();

}  // namespace ferry::cpu
