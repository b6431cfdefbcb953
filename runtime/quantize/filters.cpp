#include "quantize/filters.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "base/assert.h"

namespace ferry::quantize {
namespace {

constexpr float kLargestWeight = 127;

/// One output channel's filter: a kernel of `taps` weights for each input channel of its group.
struct Geometry {
  Geometry(const Filters& filters, std::size_t weights, const Encoding& input)
      : outputs_per_group(filters.outputs / filters.groups),
        inputs(std::ssize(input.scales) / filters.groups),
        size(static_cast<std::int64_t>(weights) / filters.outputs),
        taps(size / inputs) {}

  [[nodiscard]] std::int64_t first_input(std::int64_t output) const {
    return output / outputs_per_group * inputs;
  }

  std::int64_t outputs_per_group;
  std::int64_t inputs;
  std::int64_t size;
  std::int64_t taps;
};

/// Rounds a kernel so that its errors cancel. Neighbouring pixels are alike, so the sum of a
/// kernel's errors does most of the harm; the weights nearest to a tie give way until it is at
/// most 0.6. Returns that harm.
float round_kernel(std::span<const float> weights, float inverse_scale, std::int8_t* integers) {
  const auto error_at = [&](std::size_t tap) {
    return static_cast<float>(integers[tap]) - weights[tap] * inverse_scale;
  };
  float total = 0;
  for (std::size_t tap = 0; tap < weights.size(); ++tap) {
    const float exact = std::clamp(weights[tap] * inverse_scale, -kLargestWeight, kLargestWeight);
    integers[tap] = static_cast<std::int8_t>(std::rint(exact));
    total += error_at(tap);
  }
  for (std::size_t round = 0; round < weights.size() && std::abs(total) > 0.6F; ++round) {
    const int excess = total > 0 ? 1 : -1;
    std::size_t chosen = 0;
    float worst = 0;
    for (std::size_t tap = 0; tap < weights.size(); ++tap) {
      const float error = error_at(tap) * static_cast<float>(excess);
      if (error > worst && std::abs(integers[tap] - excess) <= 127) worst = error, chosen = tap;
    }
    if (worst == 0) break;
    integers[chosen] = static_cast<std::int8_t>(integers[chosen] - excess);
    total -= static_cast<float>(excess);
  }
  float harm = total * total;
  for (std::size_t tap = 0; tap < weights.size(); ++tap) harm += error_at(tap) * error_at(tap);
  return harm;
}

/// Returns the harm done, in units of the result.
double round_filter(std::span<const float> weights, std::int64_t taps, float scale,
                    std::int8_t* integers) {
  double harm = 0;
  for (std::size_t first = 0; first < weights.size(); first += taps) {
    harm += round_kernel(weights.subspan(first, taps), 1 / scale, integers + first);
  }
  return harm * scale * scale;
}

float choose_scale(std::span<const float> weights, std::int64_t taps, float bias,
                   std::int8_t* integers) {
  float largest = 0;
  for (const float weight : weights) largest = std::max(largest, std::abs(weight));
  // A dead channel has tiny weights and an ordinary bias, which must still fit an accumulator.
  const float finest = std::max({largest / kLargestWeight, std::abs(bias) * 0x1p-28F, 0x1p-100F});

  // A filter of few weights, as depthwise ones are, can be much luckier on a slightly coarser grid.
  if (weights.size() > 128) return finest;
  float best = finest;
  double least_harm = std::numeric_limits<double>::infinity();
  for (int step = 0; step < 32; ++step) {
    const float scale = finest * (1 + static_cast<float>(step) / 256);
    const double harm = round_filter(weights, taps, scale, integers);
    if (harm < least_harm) least_harm = harm, best = scale;
  }
  return best;
}

}  // namespace

Filters round_filters(const Filters& filters, const Encoding& input, ThreadPool& pool) {
  FERRY_ASSERT(filters.integers.empty() && std::ssize(input.scales) % filters.groups == 0);
  const Geometry geometry(filters, filters.weights.size(), input);
  const bool keep_scales =
      !filters.scales.empty() && std::ranges::equal(input.scales.begin() + 1, input.scales.end(),
                                                    input.scales.begin(), input.scales.end() - 1);
  std::vector<std::int8_t> integers(filters.weights.size());
  std::vector<float> scales(filters.outputs);

  pool.for_each(filters.outputs, [&](std::int64_t output) {
    std::vector<float> weights(geometry.size);
    const float* source = filters.weights.data() + output * geometry.size;
    bool finite = std::isfinite(filters.bias[output]);
    for (std::int64_t channel = 0, i = 0; channel < geometry.inputs; ++channel) {
      const float step = input.scales[geometry.first_input(output) + channel];
      for (std::int64_t tap = 0; tap < geometry.taps; ++tap, ++i) {
        weights[i] = source[i] * step;
        finite &= std::isfinite(weights[i]);
      }
    }
    if (!finite) fail(ErrorCode::invalid_data, "a weight or bias is infinite or not a number");

    std::int8_t* rounded = integers.data() + output * geometry.size;
    scales[output] = keep_scales
                         ? filters.scales[output] * input.scales.front()
                         : choose_scale(weights, geometry.taps, filters.bias[output], rounded);
    round_filter(weights, geometry.taps, scales[output], rounded);
  });
  return {filters.outputs, filters.groups,      {},
          filters.bias,    std::move(integers), std::move(scales)};
}

Filters restore_filters(const Filters& filters, const Encoding& input) {
  const Geometry geometry(filters, filters.integers.size(), input);
  std::vector<float> weights(filters.integers.size());
  for (std::int64_t output = 0, i = 0; output < filters.outputs; ++output) {
    for (std::int64_t channel = 0; channel < geometry.inputs; ++channel) {
      const float step =
          filters.scales[output] / input.scales[geometry.first_input(output) + channel];
      for (std::int64_t tap = 0; tap < geometry.taps; ++tap, ++i) {
        weights[i] = static_cast<float>(filters.integers[i]) * step;
      }
    }
  }
  return {filters.outputs, filters.groups, std::move(weights), filters.bias};
}

}  // namespace ferry::quantize
