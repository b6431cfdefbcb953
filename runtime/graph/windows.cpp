#include "graph/windows.h"

#include <algorithm>
#include <cmath>

#include "base/integers.h"

namespace ferry::inline graph {
namespace {

void check(const Slide& slide, std::int64_t least_padding = 0) {
  const auto within = [](std::string_view what, std::int64_t value, std::int64_t least) {
    if (value >= least && value <= kMaxSlide) return;
    fail(ErrorCode::invalid_data, "the window's {} is {}, but must be from {} to {}", what, value,
         least, kMaxSlide);
  };
  within("size", slide.size, 1);
  within("stride", slide.stride, 1);
  within("dilation", slide.dilation, 1);
  within("padding", slide.pad_before, least_padding);
  within("padding", slide.pad_after, least_padding);
}

}  // namespace

std::int64_t slid_size(const Slide& slide, std::int64_t input) {
  check(slide);
  const std::int64_t padded = input + slide.pad_before + slide.pad_after;
  if (padded < slide.reach()) {
    fail(ErrorCode::invalid_data, "a window of {} does not fit an input of {} with its padding",
         slide.reach(), padded);
  }
  return (padded - slide.reach()) / slide.stride + 1;
}

std::int64_t transposed_size(const Slide& slide, std::int64_t input) {
  check(slide, -kMaxSlide);
  if (slide.pad_before < 0) {
    fail(ErrorCode::unsupported, "the output starts {} elements before the first tap",
         -slide.pad_before);
  }
  return (input - 1) * slide.stride + slide.reach() - slide.pad_before - slide.pad_after;
}

Slide pad_same(Slide slide, std::int64_t input, OddPadding odd) {
  check(slide);
  const std::int64_t needed = (divide_up(input, slide.stride) - 1) * slide.stride + slide.reach();
  const std::int64_t total = std::max<std::int64_t>(needed - input, 0);
  slide.pad_before = odd == OddPadding::after ? total / 2 : total - total / 2;
  slide.pad_after = total - slide.pad_before;
  return slide;
}

Slide pad_to_round_up(Slide slide, std::int64_t input) {
  check(slide);
  const std::int64_t room = input + slide.pad_before + slide.pad_after - slide.reach();
  const std::int64_t last_start = (room + slide.stride - 1) / slide.stride * slide.stride;
  if (room > -slide.stride && last_start < input + slide.pad_before) {
    slide.pad_after += last_start - room;
  }
  return slide;
}

Sampling sampling(Alignment alignment, std::int64_t input, std::int64_t output, double scale) {
  if (alignment == Alignment::align_corners) {
    const auto gaps = static_cast<double>(output - 1);
    return {output, output > 1 ? static_cast<double>(input - 1) / gaps : 0, 0};
  }
  return {output, 1 / scale, alignment == Alignment::half_pixel ? 0.5 / scale - 0.5 : 0};
}

Sampling rounded(Sampling axis, Rounding rounding) {
  // A coordinate that is whole, or a half, on paper may miss by an error in its last place.
  constexpr double kSlack = 1e-9;
  switch (rounding) {
    case Rounding::down:
      axis.offset += kSlack;
      break;
    case Rounding::up:
      axis.offset += 1 - kSlack;
      break;
    case Rounding::half_down:
      axis.offset += 0.5 - kSlack;
      break;
    case Rounding::half_up:
      axis.offset += 0.5 + kSlack;
      break;
  }
  return axis;
}

std::int64_t nearest_source(const Sampling& axis, std::int64_t index, std::int64_t input) {
  const double place = std::floor(static_cast<double>(index) * axis.step + axis.offset);
  return static_cast<std::int64_t>(std::clamp(place, 0.0, static_cast<double>(input - 1)));
}

}  // namespace ferry::inline graph
