#pragma once

#include <cstdint>

#include "graph/operators.h"

// The geometry of windows and resampling along one axis, as the frameworks define it. A Slide that
// is malformed, or does not fit its input, throws.

namespace ferry::inline graph {

/// Of a window's size, stride, dilation and padding. It keeps their products within 64 bits.
inline constexpr std::int64_t kMaxSlide = 1 << 24;

/// How many places a window has on `input` elements.
std::int64_t slid_size(const Slide& slide, std::int64_t input);

/// The size of a transposed convolution's output.
std::int64_t transposed_size(const Slide& slide, std::int64_t input);

/// Where an odd element of padding goes. TensorFlow's SAME puts it after.
enum class OddPadding { after, before };

/// `slide`, padded to have ceil(input / stride) places.
Slide pad_same(Slide slide, std::int64_t input, OddPadding odd = OddPadding::after);

/// `slide`, with the padding after that rounds its number of places up. As in PyTorch and ONNX, a
/// window that would start past the input is left out.
Slide pad_to_round_up(Slide slide, std::int64_t input);

/// What a resize lines up: the pixels' outer edges, the centres of the first pixels, or the centres
/// of both the first and the last.
enum class Alignment { half_pixel, asymmetric, align_corners };

/// From `input` elements to `output`, magnified by `scale`, which is usually their ratio.
Sampling sampling(Alignment alignment, std::int64_t input, std::int64_t output, double scale);

enum class Rounding { down, up, half_down, half_up };

/// Shifts coordinates so that Resize::Kind::nearest, which rounds down, rounds them this way.
Sampling rounded(Sampling axis, Rounding rounding);

/// The element of `input` that Resize::Kind::nearest takes for output `index`.
std::int64_t nearest_source(const Sampling& axis, std::int64_t index, std::int64_t input);

}  // namespace ferry::inline graph
