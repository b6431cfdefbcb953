#include "emulator/finisher.h"

#include <algorithm>
#include <cstdlib>
#include <limits>

#include "isa/geometry.h"
#include "isa/reference.h"

namespace ferry::emulator {
namespace {

static_assert(kTableEnd == isa::kTableReach && kSegmentWidthBits == isa::kSegmentBits &&
              isa::TableSegment::kBytes == sizeof(std::int32_t));

bool fits(std::int64_t magnitude) { return magnitude <= std::numeric_limits<std::int32_t>::max(); }

void set(Sums& field, int lane, std::int64_t value) {
  field.lane[lane] = static_cast<std::int32_t>(value);
}

std::int64_t largest_sum(const isa::Compute& op, const Channel& channel) {
  return isa::centre(op.input.wide) * channel.weight_magnitude;
}

/// From a gathered residual to the instruction set's `r`.
std::int64_t residual_offset(const isa::Compute& op) {
  return origin_of(op.residual) - op.residual_zero;
}

/// The last stage: (value * (value < 0 ? negative : positive) + residual * times + offset) >>
/// shift, of the residual as it is gathered.
struct Scaling {
  Scaling(const isa::Compute& op, const isa::Requant& it)
      : positive(op.finish == isa::Finish::linear ? it.multiplier : it.negative_multiplier),
        negative(it.negative_multiplier),
        times(op.finish == isa::Finish::linear && op.has_residual ? it.residual_multiplier : 0),
        offset((std::int64_t{1} << it.post_shift >> 1) + (it.zero_point << it.post_shift) +
               residual_offset(op) * times),
        shift(it.post_shift),
        largest_residual(origin_of(op.residual)) {}

  [[nodiscard]] std::int64_t largest(std::int64_t value) const {
    return value * std::max(std::abs(positive), std::abs(negative)) +
           largest_residual * std::abs(times) + std::abs(offset);
  }

  /// Scales all terms up until the shift takes kSplitBit bits or more.
  void make_splittable() {
    const std::int64_t bits = std::max<std::int64_t>(0, kSplitBit - shift);
    for (std::int64_t* term : {&positive, &negative, &times, &offset}) *term <<= bits;
    shift += bits;
  }

  [[nodiscard]] bool fits_split(std::int64_t value) const {
    const std::int64_t factor = std::max(std::abs(positive), std::abs(negative));
    return fits((factor + largest_residual + 1) << kSplitBit) && fits(largest(value) >> kSplitBit);
  }

  std::int64_t positive, negative, times, offset, shift, largest_residual;
};

}  // namespace

Finisher::Finisher(const isa::Compute& op, const Channels& channels, std::int64_t origin) {
  for (int lane = 0; lane < kLanes; ++lane) {
    const Channel& channel = channels[lane];
    if (!channel.exists) continue;
    records_[lane] = channel.requant;
    records_[lane].bias += (origin - isa::centre(op.input.wide)) * channel.weight_total;
    set(vectors_.low, lane, op.low);
    set(vectors_.high, lane, op.high);
  }
  Bounds bounds{};
  plan_saturation(op, channels, bounds);
  if (op.finish != isa::Finish::linear) plan_multiplication(op, bounds);
  plan_scaling(op, bounds);
  plan_shorts(op, channels);
}

void Finisher::plan_saturation(const isa::Compute& op, const Channels& channels, Bounds& bounds) {
  for (int lane = 0; lane < kLanes; ++lane) {
    if (!channels[lane].exists) continue;
    const isa::Requant& it = channels[lane].requant;
    const std::int64_t reach = largest_sum(op, channels[lane]);
    std::int64_t end = op.output.wide ? 1 << 23 : 1 << 15;
    if (op.finish == isa::Finish::table && it.multiplier != 0) {
      // Past this the product saturates too.
      end =
          std::min(end, (std::int64_t{kProductEnd} << it.mid_shift) / std::abs(it.multiplier) + 2);
    }
    const std::int64_t least = std::clamp((it.bias - reach) >> it.pre_shift, -end, end - 1);
    const std::int64_t most = std::clamp((it.bias + reach) >> it.pre_shift, -end, end - 1);
    bounds[lane] = std::max(-least, most);

    std::int64_t lift = 0;
    if (least < most && !fits(std::abs(it.bias) + reach)) {
      lift = (it.bias + (std::int64_t{1} << it.pre_shift >> 1)) >> it.pre_shift;
      const std::int64_t rest = std::abs(it.bias - (lift << it.pre_shift)) + reach;
      vectors_.lifts = true;
      has_long_sums_ |= !fits(rest) || !fits((rest >> it.pre_shift) + 1 + std::abs(lift));
    }
    set(vectors_.bias, lane, records_[lane].bias - (lift << it.pre_shift));
    set(vectors_.lift, lane, lift);
    set(vectors_.pre_shift, lane, it.pre_shift);
    set(vectors_.least, lane, least);
    set(vectors_.most, lane, most);
  }
}

void Finisher::plan_multiplication(const isa::Compute& op, Bounds& bounds) {
  const auto largest_factor = [&](int lane) {
    return op.finish == isa::Finish::table ? std::abs(records_[lane].multiplier)
                                           : origin_of(op.residual) + std::abs(residual_offset(op));
  };
  for (int lane = 0; lane < kLanes; ++lane) {
    vectors_.splits_multiply |= !fits(bounds[lane] * largest_factor(lane));
  }
  for (int lane = 0; lane < kLanes; ++lane) {
    const std::int64_t shift = records_[lane].mid_shift;
    const std::int64_t split =
        vectors_.splits_multiply ? std::min<std::int64_t>(shift, kSplitBit) : 0;
    if (vectors_.splits_multiply) {
      fits_lanes_ &= fits(((bounds[lane] >> split) + 2) * largest_factor(lane));
    }
    set(vectors_.factor, lane, records_[lane].multiplier);
    set(vectors_.split_shift, lane, split);
    set(vectors_.mid_shift, lane, shift - split);

    bounds[lane] =
        std::min<std::int64_t>((bounds[lane] * largest_factor(lane) >> shift) + 1, kProductEnd);
    if (op.finish == isa::Finish::table) {
      bounds[lane] =
          (op.rises_below || op.rises_above ? bounds[lane] : 0) + (1 << kSegmentValueBits);
    }
  }
}

void Finisher::plan_scaling(const isa::Compute& op, const Bounds& bounds) {
  for (int lane = 0; lane < kLanes; ++lane) {
    vectors_.splits_scale |= !fits(Scaling(op, records_[lane]).largest(bounds[lane]));
  }
  const int split = vectors_.splits_scale ? kSplitBit : 0;
  for (int lane = 0; lane < kLanes; ++lane) {
    Scaling it(op, records_[lane]);
    if (vectors_.splits_scale) {
      it.make_splittable();
      fits_lanes_ &= it.fits_split(bounds[lane] + 1);
    }
    vectors_.leaky |= it.positive != it.negative;
    set(vectors_.multiplier, lane, it.positive);
    set(vectors_.negative_multiplier, lane, it.negative);
    set(vectors_.residual_multiplier, lane, it.times >> split);
    set(vectors_.lower_residual, lane, it.times & ((1 << split) - 1));
    set(vectors_.offset, lane, it.offset >> split);
    set(vectors_.lower_offset, lane, it.offset & ((1 << split) - 1));
    set(vectors_.post_shift, lane, it.shift - split);
  }
}

void Finisher::plan_shorts(const isa::Compute& op, const Channels& channels) {
  fits_shorts_ =
      op.finish == isa::Finish::linear && !op.has_residual && !op.output.wide && !vectors_.lifts;
  for (int lane = 0; fits_shorts_ && lane < kLanes; ++lane) {
    if (!channels[lane].exists) continue;
    const isa::Requant& it = channels[lane].requant;
    fits_shorts_ = it.post_shift > 16 && it.zero_point < 1 << 15 &&
                   fits(std::abs(it.bias) + largest_sum(op, channels[lane]));
    set(vectors_.rounder, lane, std::int64_t{1} << (31 - it.post_shift));
    set(vectors_.zero_point, lane, it.zero_point);
  }
}

void Finisher::apply(const Passes& passes, const isa::Compute& op, const Table& table,
                     const Chunk& chunk, const std::int64_t* carried, std::uint8_t* to) const {
  if (fits_shorts_ && passes.finish_in_shorts != nullptr && carried == nullptr) {
    return passes.finish_in_shorts(vectors_, chunk, to);
  }
  if (fits_lanes_) {
    if (has_long_sums_ || carried != nullptr) {
      saturate_long(chunk, carried);
    } else {
      passes.saturate(vectors_, chunk);
    }
    if (op.finish == isa::Finish::linear) {
      passes.scale(vectors_, chunk);
    } else {
      passes.multiply(vectors_, chunk, static_cast<std::int32_t>(residual_offset(op)));
      if (op.finish == isa::Finish::table) passes.look_up(table, chunk);
      passes.scale(vectors_, {chunk.values, chunk.pixels, nullptr});
    }
  } else {
    requantize_plainly(op, table, chunk, carried);
  }
  (op.output.wide ? passes.store_wide : passes.store_narrow)(vectors_, chunk, to);
}

void Finisher::saturate_long(const Chunk& chunk, const std::int64_t* carried) const {
  for (int lane = 0; lane < kLanes; ++lane) {
    const std::int64_t bias = records_[lane].bias, shift = records_[lane].pre_shift;
    const std::int64_t least = vectors_.least.lane[lane], most = vectors_.most.lane[lane];
    for (std::int64_t pixel = 0; pixel < chunk.pixels; ++pixel) {
      Sums& sums = chunk.values[pixel];
      const std::int64_t earlier = carried != nullptr ? carried[pixel * kLanes + lane] : 0;
      set(sums, lane, std::clamp((earlier + bias + sums.lane[lane]) >> shift, least, most));
    }
  }
}

void Finisher::requantize_plainly(const isa::Compute& op, const Table& table, const Chunk& chunk,
                                  const std::int64_t* carried) const {
  const std::span segments(table.segments, table.segments != nullptr ? isa::kTableBytes : 0);
  for (std::int64_t pixel = 0, index = 0; pixel < chunk.pixels; ++pixel) {
    Sums& sums = chunk.values[pixel];
    for (int lane = 0; lane < kLanes; ++lane, ++index) {
      const std::int64_t sum = (carried != nullptr ? carried[index] : 0) + sums.lane[lane];
      const std::int64_t residual =
          chunk.residual != nullptr ? chunk.residual[index] + origin_of(op.residual) : 0;
      set(sums, lane, isa::requantize(op, records_[lane], sum, residual, segments));
    }
  }
}

}  // namespace ferry::emulator
