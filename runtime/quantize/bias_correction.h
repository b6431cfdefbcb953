#pragma once

#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "place/layers.h"

// Rounding a filter shifts the mean of its output. A convolution is linear, so the shift is each
// weight's rounding error times the mean of what that weight multiplies.

namespace ferry::quantize {

/// For each input channel and tap of a convolution, the mean over its output pixels of what the tap
/// reads of one `input`, padding included.
std::vector<double> tap_means(const Graph& graph, const place::Layer& layer,
                              std::span<const float> input, ThreadPool& pool);

/// The same for an input of which only each channel's mean is known.
std::vector<double> uniform_tap_means(const Graph& graph, const place::Layer& layer,
                                      std::span<const float> channel_means);

/// What to add to each output's bias.
std::vector<float> bias_correction(const Filters& filters, const Encoding& input,
                                   std::span<const double> means, ThreadPool& pool);

}  // namespace ferry::quantize
