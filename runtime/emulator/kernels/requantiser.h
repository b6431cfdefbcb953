#pragma once

#include "emulator/kernels/vectors.h"

namespace ferry::emulator {

/// The stages of isa::requantize, each a pass over a chunk. A pass takes one vector of lanes down
/// all the pixels, so that its fields stay in registers. `Isa` supplies:
///
///   extend(shorts)          a 16-bit integer to each lane
///   fetch(table, indexes)   a 32-bit entry to each lane
///   narrow(Sums)            each lane to a byte, saturating
///   halve(Sums)             each lane to 16 unsigned bits, saturating, in an order of its choice
///   clamp_unsigned(x, l, h) clamps such lanes
///   split(Shorts, to)       stores their low bytes and then their high ones, each in order
template <class Isa>
class Requantiser {
 public:
  static void saturate(const Requants& it, const Chunk& chunk) {
    for (std::int64_t lane = 0; lane < kLanes; lane += V::kWidth) {
      const Ints bias = at(it.bias, lane), shift = at(it.pre_shift, lane);
      const Ints least = at(it.least, lane), most = at(it.most, lane);
      const auto shifted = [=](Ints sum) { return Ints(Words(sum) + Words(bias)) >> shift; };
      if (it.lifts) {
        rewrite(chunk, lane, [=, lift = Words(at(it.lift, lane))](Ints sum, auto /*residual*/) {
          return V::clamp(Ints(Words(shifted(sum)) + lift), least, most);
        });
      } else {
        rewrite(chunk, lane,
                [=](Ints sum, auto /*residual*/) { return V::clamp(shifted(sum), least, most); });
      }
    }
  }

  /// By the residual if there is one, and else by `factor`.
  static void multiply(const Requants& it, const Chunk& chunk, std::int32_t residual_offset) {
    for (std::int64_t lane = 0; lane < kLanes; lane += V::kWidth) {
      if (chunk.residual == nullptr) {
        multiply_by(it, chunk, lane, [factor = at(it.factor, lane)](auto) { return factor; });
      } else {
        multiply_by(it, chunk, lane, [=](auto residual) { return residual() + residual_offset; });
        rewrite(chunk, lane, [](Ints x, auto /*residual*/) {
          return V::clamp(x, Ints{} - kProductEnd, Ints{} + (kProductEnd - 1));
        });
      }
    }
  }

  static void look_up(const Table& table, const Chunk& chunk) {
    constexpr int kSpare = 32 - kSegmentValueBits;
    const std::uint8_t* middle = table.segments + (kTableEnd >> kSegmentWidthBits) * sizeof(int);
    const Ints least = Ints{} - (table.rises_below ? kProductEnd : kTableEnd);
    const Ints most = Ints{} + ((table.rises_above ? kProductEnd : kTableEnd) - 1);
    const auto within = [](Ints x) {
      return V::clamp(x, Ints{} - kTableEnd, Ints{} + (kTableEnd - 1));
    };

    // Indexes pass through memory, and a loop of their own gives them time to get there.
    const std::int64_t count = chunk.pixels * kLanes;
    auto* values = reinterpret_cast<std::int32_t*>(chunk.values);
    alignas(Sums) std::int32_t indexes[kChunk * kLanes];
    for (std::int64_t i = 0; i < count; i += V::kWidth) {
      V::store(indexes + i, within(V::load(values + i)) >> kSegmentWidthBits);
    }
#pragma GCC unroll 2
    for (std::int64_t i = 0; i < count; i += V::kWidth) {
      const Ints x = V::clamp(V::load(values + i), least, most), inside = within(x);
      const Ints segment = Isa::fetch(middle, indexes + i);
      const Ints rise = (segment >> kSegmentValueBits) * (inside & ((1 << kSegmentWidthBits) - 1));
      const Ints value = Ints(Words(segment) << kSpare) >> kSpare;
      V::store(values + i, value + (rise >> kSegmentWidthBits) + (x - inside));
    }
  }

  static void scale(const Requants& it, const Chunk& chunk) {
    if (chunk.residual != nullptr) {
      (it.leaky ? scale_as<true, true> : scale_as<true, false>)(it, chunk);
    } else {
      (it.leaky ? scale_as<false, true> : scale_as<false, false>)(it, chunk);
    }
  }

  static void store_narrow(const Requants& it, const Chunk& chunk, std::uint8_t* to) {
    const Bytes low = Isa::narrow(it.low), high = Isa::narrow(it.high);
    const Sums* const end = chunk.values + chunk.pixels;
#pragma GCC unroll 2
    for (const Sums* pixel = chunk.values; pixel != end; ++pixel, to += kLanes) {
      V::store(to, V::clamp(Isa::narrow(*pixel), low, high));
    }
  }

  static void store_wide(const Requants& it, const Chunk& chunk, std::uint8_t* to) {
    const Shorts low = Isa::halve(it.low), high = Isa::halve(it.high);
    const Sums* const end = chunk.values + chunk.pixels;
#pragma GCC unroll 2
    for (const Sums* pixel = chunk.values; pixel != end; ++pixel, to += 2 * kLanes) {
      Isa::split(Isa::clamp_unsigned(Isa::halve(*pixel), low, high), to);
    }
  }

 private:
  using V = Vectors<Isa>;
  using Ints = typename Isa::Ints;
  using Words = typename Isa::Words;

  static Ints at(const Sums& field, std::int64_t lane) { return V::load(field.lane + lane); }

  /// Calls change(value, a function that gives the residual) for one vector of each pixel.
  template <class Change>
  [[gnu::always_inline]] static void rewrite(const Chunk& shared, std::int64_t lane,
                                             const Change& change) {
    const Chunk chunk = shared;
#pragma GCC unroll 4
    for (std::int64_t pixel = 0; pixel < chunk.pixels; ++pixel) {
      std::int32_t* value = chunk.values[pixel].lane + lane;
      const auto residual = [&] { return Isa::extend(chunk.residual + pixel * kLanes + lane); };
      V::store(value, change(V::load(value), residual));
    }
  }

  template <class Factor>
  [[gnu::always_inline]] static void multiply_by(const Requants& it, const Chunk& chunk,
                                                 std::int64_t lane, const Factor& factor_for) {
    const Ints shift = at(it.mid_shift, lane);
    if (!it.splits_multiply) {
      return rewrite(chunk, lane,
                     [=](Ints t, auto residual) { return t * factor_for(residual) >> shift; });
    }
    const Ints split = at(it.split_shift, lane), below = ((Ints{} + 1) << split) - 1;
    rewrite(chunk, lane, [=](Ints t, auto residual) {
      const Ints factor = factor_for(residual);
      return ((t >> split) * factor + ((t & below) * factor >> split)) >> shift;
    });
  }

  /// Unsigned, because single terms may wrap although their sum does not.
  template <bool kResidual, bool kLeaky>
  static void scale_as(const Requants& it, const Chunk& chunk) {
    for (std::int64_t lane = 0; lane < kLanes; lane += V::kWidth) {
      const Ints positive = at(it.multiplier, lane), negative = at(it.negative_multiplier, lane);
      const auto factor = [=](Ints t) {
        return Words(kLeaky ? (t < 0 ? negative : positive) : positive);
      };
      const auto addend = [&](const Sums& offset, const Sums& multiplier) {
        return [base = Words(at(offset, lane)), times = Words(at(multiplier, lane))](
                   auto residual) { return kResidual ? base + Words(residual()) * times : base; };
      };
      const auto upper = addend(it.offset, it.residual_multiplier);
      const Ints shift = at(it.post_shift, lane);
      if (!it.splits_scale) {
        rewrite(chunk, lane, [=](Ints t, auto residual) {
          return Ints(Words(t) * factor(t) + upper(residual)) >> shift;
        });
        continue;
      }
      const auto lower = addend(it.lower_offset, it.lower_residual);
      rewrite(chunk, lane, [=](Ints t, auto residual) {
        const Ints rest = Ints(Words(t & ((1 << kSplitBit) - 1)) * factor(t) + lower(residual));
        return Ints(Words(t >> kSplitBit) * factor(t) + upper(residual) +
                    Words(rest >> kSplitBit)) >>
               shift;
      });
    }
  }
};

}  // namespace ferry::emulator
