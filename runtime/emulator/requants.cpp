#include "emulator/requants.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "isa/geometry.h"
#include "isa/reference.h"

namespace ferry::emulator {
namespace {

constexpr std::int64_t kLimit = std::numeric_limits<std::int32_t>::max();

static_assert(kTableEnd == isa::kTableReach && kSegmentWidthBits == isa::kSegmentBits &&
              isa::TableSegment::kBytes == sizeof(std::int32_t));

Requants<std::int32_t> wrapped(const Requants<std::int64_t>& wide) {
  Requants<std::int32_t> narrow{};
  const auto wrap = [](const auto& from, auto& to) {
    std::ranges::transform(from, to, [](std::int64_t it) { return static_cast<std::int32_t>(it); });
  };
  wrap(wide.bias, narrow.bias);
  wrap(wide.pre_shift, narrow.pre_shift);
  wrap(wide.multiplier, narrow.multiplier);
  wrap(wide.negative_multiplier, narrow.negative_multiplier);
  wrap(wide.residual_multiplier, narrow.residual_multiplier);
  wrap(wide.offset, narrow.offset);
  wrap(wide.post_shift, narrow.post_shift);
  wrap(wide.mid_shift, narrow.mid_shift);
  return narrow;
}

SplitRequants split(const Requants<std::int64_t>& requants) {
  Requants<std::int64_t> wide = requants;
  SplitRequants parts{};
  const auto take_lower = [](std::int64_t& whole) {
    const auto lower = static_cast<std::int32_t>(whole & ((1 << kSplitBit) - 1));
    whole >>= kSplitBit;
    return lower;
  };
  for (int c = 0; c < kWidestPanel; ++c) {
    parts.lower_residual_multiplier[c] = take_lower(wide.residual_multiplier[c]);
    parts.lower_offset[c] = take_lower(wide.offset[c]);
    wide.post_shift[c] = std::max<std::int64_t>(wide.post_shift[c] - kSplitBit, 0);
  }
  parts.upper = wrapped(wide);
  return parts;
}

/// Whether a pooling gives each code of its largest, or only, tap back as it was.
bool keeps_codes(const isa::Compute& op, std::span<const isa::Requant> requants) {
  const bool picks = op.opcode == isa::Opcode::max_pool ||
                     (op.opcode == isa::Opcode::sum_pool && op.y.taps * op.x.taps == 1);
  if (!picks || op.finish != isa::Finish::linear || op.has_residual || op.input.wide ||
      op.output.wide)
    return false;
  for (std::size_t c = 0; c < requants.size(); ++c) {
    if (c > 0 && requants[c] == requants[c - 1]) continue;
    for (std::int64_t code = 0; code <= 255; ++code) {
      if (isa::requantize(op, requants[c], code - isa::centre(false), 0) != code) return false;
    }
  }
  return true;
}

}  // namespace

void pack_requants(const isa::Compute& op, std::span<const isa::Requant> requants,
                   const WeightSums& weights, Products products, Panel& panel) {
  // Where the kernels sum codes as they are, the centre moves into the bias.
  const std::int64_t centre = isa::centre(op.input.wide);
  const bool centred = isa::has_weights(op) && products == Products::centred;
  Requants<std::int64_t> wide{};
  bool sums_fit = true;
  const bool linear = op.finish == isa::Finish::linear;
  bool products_fit =
      linear && !op.input.wide && !op.output.wide && !(op.has_residual && op.residual.wide);
  bool halves_fit = linear || (!op.output.wide &&
                               !(op.has_residual && (op.residual.wide || op.residual_zero > 0xff)));
  for (int c = panel.first_lane; c < panel.end_lane; ++c) {
    const isa::Requant& requant = requants[c];
    const std::int64_t residual_multiplier =
        linear && op.has_residual ? requant.residual_multiplier : 0;
    const std::int64_t one = std::int64_t{1} << requant.post_shift;

    wide.bias[c] = requant.bias - (centred ? 0 : centre * weights.totals[c]);
    wide.pre_shift[c] = requant.pre_shift;
    wide.multiplier[c] = requant.multiplier;
    wide.negative_multiplier[c] = requant.negative_multiplier;
    wide.residual_multiplier[c] = residual_multiplier;
    wide.offset[c] = one / 2 + requant.zero_point * one - op.residual_zero * residual_multiplier;
    wide.post_shift[c] = requant.post_shift;
    wide.mid_shift[c] = requant.mid_shift;
    panel.leaky |= requant.multiplier != requant.negative_multiplier;

    const std::int64_t product =
        std::max(std::abs(requant.multiplier), std::abs(requant.negative_multiplier)) << 15;
    const std::int64_t rest =
        std::max(std::abs(wide.offset[c]), std::abs(wide.offset[c] + 255 * residual_multiplier));
    sums_fit &= std::abs(requant.bias) + centre * weights.magnitudes[c] <= kLimit;
    products_fit &= product + rest <= kLimit;
    // The fields' widths keep the other terms of either half under 2^29.
    halves_fit &=
        requant.post_shift >= kSplitBit && std::abs(wide.offset[c] >> kSplitBit) < 1 << 30;
  }

  if (sums_fit && products_fit) {
    panel.narrow = std::make_unique<Requants<std::int32_t>>(wrapped(wide));
  } else if (sums_fit && halves_fit) {
    panel.split = std::make_unique<SplitRequants>(split(wide));
  } else {
    panel.wide = std::make_unique<Requants<std::int64_t>>(wide);
  }
  const auto used = requants.first(panel.end_lane).subspan(panel.first_lane);
  panel.copies = !used.empty() && keeps_codes(op, used);
}

}  // namespace ferry::emulator
