#pragma once

#include <cstdint>
#include <cstring>

#include "emulator/kernels.h"

// The kernels, written once over the compiler's vector types. An instruction set `Isa` supplies:
//
//   Ints, Words, Bytes   one register as signed and unsigned 32-bit lanes, and as bytes
//   kRows                pixels whose sums stay in registers
//   kProducts            see Products
//   dot(sums, x, w)      adds to each lane the products of its 4 unsigned bytes in x and 4 signed
//                        ones at w, which is aligned
//   widen(bytes)         a byte to each lane
//   narrow(four Ints)    each lane to a byte, in order, saturating
//   convolve, measure    only where pairs saturate, in place of kRows

namespace ferry::emulator {

template <class Isa>
class Generic {
 public:
  static constexpr Kernels table(const char* name) {
    Kernels kernels{.name = name,
                    .panel = kPanel,
                    .products = Isa::kProducts,
                    .convolve_depthwise = convolve_depthwise,
                    .sum_pool = sum_pool,
                    .max_pool = max_pool,
                    .copy_largest = copy_largest,
                    .requantize = requantize,
                    .requantize_split = requantize_split,
                    .requantize_series = requantize_series,
                    .requantize_wide = requantize_wide};
    if constexpr (Isa::kProducts == Products::saturating_pairs) {
      kernels.convolve = Isa::convolve;
      kernels.measure = Isa::measure;
    } else {
      kernels.convolve = convolve;
    }
    return kernels;
  }

 private:
  using Ints = typename Isa::Ints;
  using Words = typename Isa::Words;
  using Bytes = typename Isa::Bytes;
  static constexpr std::int64_t kPanel = sizeof(Bytes);
  static constexpr std::int64_t kLanes = kPanel / kPanelVectors;

  template <class T>
  static T load(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
  }

  template <class T>
  static void store(void* to, T value) {
    std::memcpy(to, &value, sizeof value);
  }

  template <class T>
  static T clamp(T value, T low, T high) {
    value = value > low ? value : low;
    return value < high ? value : high;
  }

  static Ints broadcast(const std::uint8_t* quad) { return Ints{} + load<std::int32_t>(quad); }

  /// The register tile: kRows pixels from `first` on, by kVectors vectors of channels.
  template <int kRows, int kVectors>
  static void convolve_tile(const Filter& filter, const Gather& gather, int first,
                            Prefetch& prefetch, Sums& sums) {
    Ints tile[kRows][kVectors] = {};
    const std::int8_t* weights = filter.weights;
    std::uintptr_t ahead = prefetch.next;
    for (const Segment* segment = filter.segments;
         segment != filter.segments + filter.segment_count; ++segment) {
      const std::uint8_t* start = gather.memory + segment->word * gather.word_bytes + segment->lane;
      const std::uint32_t* offsets = gather.offsets + std::int64_t{segment->tap} * kChunk + first;
      const std::uint8_t* inputs[kRows];
#pragma GCC unroll 16
      for (int row = 0; row < kRows; ++row) inputs[row] = start + offsets[row];
      const std::uintptr_t step = ahead < prefetch.end ? kPanel : 0;
      for (std::int64_t lane = 0; lane < 4 * std::int64_t{segment->quads}; lane += 4) {
        __builtin_prefetch(reinterpret_cast<const void*>(ahead), 0, 2);  // NOLINT(*-int-to-ptr)
        ahead += step;
#pragma GCC unroll 16
        for (int row = 0; row < kRows; ++row) {
          const Ints quad = broadcast(inputs[row] + lane);
#pragma GCC unroll 4
          for (int v = 0; v < kVectors; ++v) {
            tile[row][v] = Isa::dot(tile[row][v], quad, weights + v * kPanel);
          }
        }
        weights += kVectors * kPanel;
      }
    }
    prefetch.next = ahead;

#pragma GCC unroll 4
    for (int v = 0; v < kVectors; ++v) {
#pragma GCC unroll 16
      for (int row = 0; row < kRows; ++row)
        store(&sums[(first + row) * kPanel + v * kLanes], tile[row][v]);
    }
  }

  template <int kRows, int kVectors>
  static void convolve_rows(int rows, const Filter& filter, const Gather& gather, int first,
                            Prefetch& prefetch, Sums& sums) {
    if constexpr (kRows > 1) {
      if (rows < kRows)
        return convolve_rows<kRows - 1, kVectors>(rows, filter, gather, first, prefetch, sums);
    }
    convolve_tile<kRows, kVectors>(filter, gather, first, prefetch, sums);
  }

  template <int kVectors = kPanelVectors>
  static void convolve(const Filter& filter, const Gather& gather, Prefetch& prefetch, Sums& sums) {
    if constexpr (kVectors > 1) {
      if (filter.vectors < kVectors) return convolve<kVectors - 1>(filter, gather, prefetch, sums);
    }
    for (int first = 0; first < gather.pixels;) {
      // The last two tiles share what is left, since one of a single row would wait for its sums.
      const int left = gather.pixels - first;
      const int rows = left <= Isa::kRows ? left : left < 2 * Isa::kRows ? left / 2 : Isa::kRows;
      convolve_rows<Isa::kRows, kVectors>(rows, filter, gather, first, prefetch, sums);
      first += rows;
    }
  }

  /// Folds each pixel's taps with combine(total, the lanes' first byte, tap, vector).
  template <int kVectors = kPanelVectors, class Combine>
  static void reduce(const Gather gather, Sums& sums, const Combine& combine) {
    if constexpr (kVectors > 1) {
      if (gather.vectors < kVectors) return reduce<kVectors - 1>(gather, sums, combine);
    }
    for (int pixel = 0; pixel < gather.pixels; ++pixel) {
      Ints totals[kVectors] = {};
      for (std::int64_t tap = 0; tap < gather.taps; ++tap) {
        const std::uint8_t* input = gather.memory + gather.offsets[tap * kChunk + pixel];
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v)
          totals[v] = combine(totals[v], input + v * kLanes, tap, v);
      }
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) store(&sums[pixel * kPanel + v * kLanes], totals[v]);
    }
  }

  static void convolve_depthwise(const std::int8_t* weights, const Gather& gather, Sums& sums) {
    reduce(gather, sums, [=](Ints total, const std::uint8_t* input, std::int64_t tap, int v) {
      return Isa::dot(total, Isa::widen(input), weights + (tap * kPanelVectors + v) * kPanel);
    });
  }

  static void sum_pool(const Gather& gather, Sums& sums) {
    reduce(gather, sums, [](Ints total, const std::uint8_t* input, std::int64_t, int) {
      return total + Isa::widen(input);
    });
  }

  static void max_pool(const Gather& gather, std::int64_t high_bytes, Sums& sums) {
    reduce(gather, sums, [=](Ints largest, const std::uint8_t* input, std::int64_t, int) {
      Ints code = Isa::widen(input);
      if (high_bytes != 0) code |= Isa::widen(input + high_bytes) << 8;
      return code > largest ? code : largest;
    });
  }

  /// Writes a panel's bytes, keeping and zeroing the lanes outside its channels.
  class LaneWriter {
   public:
    explicit LaneWriter(const Scatter& to) : keeps_(to.first_lane > 0) {
      Bytes lanes{};
      for (int lane = 0; lane < kPanel; ++lane) lanes[lane] = lane;
      kept_ = Bytes(lanes < static_cast<std::uint8_t>(to.first_lane));
      written_ = Bytes(lanes < static_cast<std::uint8_t>(to.end_lane)) & ~kept_;
    }

    void operator()(std::uint8_t* to, Bytes codes) const {
      codes &= written_;
      if (keeps_) codes |= load<Bytes>(to) & kept_;
      store(to, codes);
    }

   private:
    bool keeps_;
    Bytes kept_;
    Bytes written_;
  };

  static void copy_largest(const Gather& shared_gather, const Scatter& shared_to) {
    const Gather gather = shared_gather;
    const Scatter to = shared_to;
    const LaneWriter write(to);
    for (int pixel = 0; pixel < to.pixels; ++pixel) {
      Bytes largest{};
      for (std::int64_t tap = 0; tap < gather.taps; ++tap) {
        const auto codes = load<Bytes>(gather.memory + gather.offsets[tap * kChunk + pixel]);
        largest = codes > largest ? codes : largest;
      }
      write(to.memory + to.offsets[pixel], largest);
    }
  }

  template <bool kResidual, bool kLeaky>
  static void requantize_as(const Requants<std::int32_t>& shared, const Sums& sums,
                            const Scatter to) {
    // Copies, since a store of bytes could alias the originals and force them to be read again.
    Ints bias[kPanelVectors], pre_shift[kPanelVectors], post_shift[kPanelVectors];
    Words multiplier[kPanelVectors], residual_multiplier[kPanelVectors], offset[kPanelVectors];
#pragma GCC unroll 4
    for (int v = 0; v < kPanelVectors; ++v) {
      bias[v] = load<Ints>(shared.bias + v * kLanes);
      pre_shift[v] = load<Ints>(shared.pre_shift + v * kLanes);
      post_shift[v] = load<Ints>(shared.post_shift + v * kLanes);
      multiplier[v] = load<Words>(shared.multiplier + v * kLanes);
      residual_multiplier[v] = load<Words>(shared.residual_multiplier + v * kLanes);
      offset[v] = load<Words>(shared.offset + v * kLanes);
    }
    const LaneWriter write(to);
    const Bytes low = Bytes{} + static_cast<std::uint8_t>(to.low);
    const Bytes high = Bytes{} + static_cast<std::uint8_t>(to.high);

    for (int pixel = 0; pixel < to.pixels; ++pixel) {
      Ints codes[kPanelVectors];
#pragma GCC unroll 4
      for (int v = 0; v < kPanelVectors; ++v) {
        // Unsigned, because single terms may wrap although their sum does not.
        const Words biased = load<Words>(&sums[pixel * kPanel + v * kLanes]) + Words(bias[v]);
        const Ints t = clamp(Ints(biased) >> pre_shift[v], Ints{} - 32768, Ints{} + 32767);
        Words factor = multiplier[v];
        if (kLeaky) factor = t < 0 ? load<Words>(shared.negative_multiplier + v * kLanes) : factor;
        Words value = Words(t) * factor + offset[v];
        if (kResidual) {
          const std::uint8_t* residual = to.residual + to.residual_offsets[pixel] + v * kLanes;
          value += Words(Isa::widen(residual)) * residual_multiplier[v];
        }
        codes[v] = Ints(value) >> post_shift[v];
      }
      write(to.memory + to.offsets[pixel], clamp(Isa::narrow(codes), low, high));
    }
  }

  static void requantize(const Requants<std::int32_t>& requants, const Sums& sums,
                         const Scatter& to) {
    if (to.residual != nullptr) {
      (to.leaky ? requantize_as<true, true> : requantize_as<true, false>)(requants, sums, to);
    } else {
      (to.leaky ? requantize_as<false, true> : requantize_as<false, false>)(requants, sums, to);
    }
  }

  /// One vector of one pixel, from its sums on.
  [[gnu::always_inline]] static Ints split_codes(const SplitRequants& requants, std::int64_t lane,
                                                 Words sums, int pixel, const Scatter& to) {
    const auto field = [lane](const std::int32_t* row) { return load<Ints>(row + lane); };
    const Requants<std::int32_t>& it = requants.upper;
    const Ints limit = Ints{} + (to.high_bytes != 0 ? 1 << 23 : 1 << 15);
    const Ints t =
        clamp(Ints(sums + Words(field(it.bias))) >> field(it.pre_shift), -limit, limit - 1);
    const Ints factor = to.leaky ? (t < 0 ? field(it.negative_multiplier) : field(it.multiplier))
                                 : field(it.multiplier);
    Ints upper = (t >> kSplitBit) * factor + field(it.offset);
    Ints lower = (t & ((1 << kSplitBit) - 1)) * factor + field(requants.lower_offset);
    if (to.residual != nullptr) {
      const std::uint8_t* from = to.residual + to.residual_offsets[pixel] + lane;
      Ints residual = Isa::widen(from);
      if (to.residual_high_bytes != 0) residual |= Isa::widen(from + to.residual_high_bytes) << 8;
      upper += residual * field(it.residual_multiplier);
      lower += residual * field(requants.lower_residual_multiplier);
    }
    return clamp((upper + (lower >> kSplitBit)) >> field(it.post_shift), Ints{} + to.low,
                 Ints{} + to.high);
  }

  static void requantize_split(const SplitRequants& requants, const Sums& low,
                               const std::int32_t* high, const Scatter& shared) {
    const Scatter to = shared;
    const LaneWriter write(to);
    for (int pixel = 0; pixel < to.pixels; ++pixel) {
      Ints low_bytes[kPanelVectors] = {}, high_bytes[kPanelVectors] = {};
#pragma GCC unroll 4
      for (int v = 0; v < kPanelVectors; ++v) {
        if (v * kLanes >= to.end_lane) continue;
        const std::int64_t index = pixel * kPanel + v * kLanes;
        Words sums = load<Words>(&low[index]);
        if (high != nullptr) sums += load<Words>(&high[index]) << 8;
        const Ints codes = split_codes(requants, v * kLanes, sums, pixel, to);
        low_bytes[v] = codes & 0xff;
        high_bytes[v] = codes >> 8;
      }
      std::uint8_t* word = to.memory + to.offsets[pixel];
      write(word, Isa::narrow(low_bytes));
      if (to.high_bytes != 0) write(word + to.high_bytes, Isa::narrow(high_bytes));
    }
  }

  /// `fetch` gives the segments at some indexes. It works on vectors and on single numbers.
  template <class T, class Fetch>
  [[gnu::always_inline]] static T look_up(const Series& series, T x, const Fetch& fetch) {
    constexpr int kSpare = 32 - kSegmentValueBits;
    const T inside = clamp(x, T{} - kTableEnd, T{} + (kTableEnd - 1));
    const T segment = fetch((inside + kTableEnd) >> kSegmentWidthBits);
    const T value = segment << kSpare >> kSpare;
    const T rise = (segment >> kSegmentValueBits) * (inside & ((1 << kSegmentWidthBits) - 1));
    const T beyond = clamp(x - inside, T{} - (series.rises_below ? 1 << 24 : 0),
                           T{} + (series.rises_above ? 1 << 24 : 0));
    return value + (rise >> kSegmentWidthBits) + beyond;
  }

  static void requantize_series(const SplitRequants& requants, const Sums& low,
                                const std::int32_t* high, const Scatter& shared) {
    const Scatter to = shared;
    const Series series = *to.series;
    const Requants<std::int32_t>& it = requants.upper;
    const auto fetch = [&](Ints indexes) {
      Ints segments{};
#pragma GCC unroll 16
      for (int i = 0; i < kLanes; ++i) segments[i] = series.table[indexes[i]];
      return segments;
    };
    const LaneWriter write(to);
    const Bytes least = Bytes{} + static_cast<std::uint8_t>(to.low);
    const Bytes most = Bytes{} + static_cast<std::uint8_t>(to.high);
    for (int pixel = 0; pixel < to.pixels; ++pixel) {
      Ints codes[kPanelVectors] = {};
#pragma GCC unroll 4
      for (int v = 0; v < kPanelVectors; ++v) {
        const std::int64_t lane = v * kLanes;
        if (lane >= to.end_lane) continue;
        const auto field = [lane](const std::int32_t* row) { return load<Ints>(row + lane); };
        Words sums = load<Words>(&low[pixel * kPanel + lane]) + Words(field(it.bias));
        if (high != nullptr) sums += load<Words>(&high[pixel * kPanel + lane]) << 8;
        const Ints t = clamp(Ints(sums) >> field(it.pre_shift), Ints{} - 32768, Ints{} + 32767);
        const Ints factor = series.table != nullptr
                                ? field(it.multiplier)
                                : Isa::widen(to.residual + to.residual_offsets[pixel] + lane) -
                                      series.residual_zero;
        Ints y =
            clamp(t * factor >> field(it.mid_shift), Ints{} - (1 << 23), Ints{} + ((1 << 23) - 1));
        if (series.table != nullptr) y = look_up(series, y, fetch);
        const Ints scale = field(it.negative_multiplier);
        const Ints upper = (y >> kSplitBit) * scale + field(it.offset);
        const Ints lower = (y & ((1 << kSplitBit) - 1)) * scale + field(requants.lower_offset);
        codes[v] = (upper + (lower >> kSplitBit)) >> field(it.post_shift);
      }
      write(to.memory + to.offsets[pixel], clamp(Isa::narrow(codes), least, most));
    }
  }

  /// What is left to scale by negative_multiplier.
  static std::int64_t in_series(const Series& series, const Requants<std::int64_t>& requants, int c,
                                std::int64_t t, std::int32_t residual) {
    const std::int64_t factor =
        series.table != nullptr ? requants.multiplier[c] : residual - series.residual_zero;
    const auto x = static_cast<std::int32_t>(
        clamp<std::int64_t>(t * factor >> requants.mid_shift[c], -(1 << 23), (1 << 23) - 1));
    if (series.table == nullptr) return x;
    return look_up(series, x, [&](std::int32_t index) { return series.table[index]; });
  }

  static void requantize_wide(const Requants<std::int64_t>& requants, const Sums& low,
                              const std::int32_t* high, const Scatter& to) {
    const LaneWriter write(to);
    const std::int64_t limit = to.high_bytes != 0 ? 1 << 23 : 1 << 15;
    const std::int64_t least = to.low;
    const std::int64_t most = to.high;
    for (int pixel = 0; pixel < to.pixels; ++pixel) {
      std::int64_t sums[kPanel];
      for (int c = 0; c < kPanel; ++c) sums[c] = low[pixel * kPanel + c] + requants.bias[c];
      if (high != nullptr) {
        for (int c = 0; c < kPanel; ++c) sums[c] += std::int64_t{high[pixel * kPanel + c]} * 256;
      }
      std::int32_t residuals[kPanel] = {};
      if (to.residual != nullptr) {
        const std::uint8_t* from = to.residual + to.residual_offsets[pixel];
        const int weight = to.residual_high_bytes != 0 ? 256 : 0;
        for (int c = 0; c < kPanel; ++c)
          residuals[c] = from[c] + weight * from[c + to.residual_high_bytes];
      }
      std::uint8_t low_bytes[kPanel], high_bytes[kPanel];
      for (int c = 0; c < kPanel; ++c)
        sums[c] = clamp(sums[c] >> requants.pre_shift[c], -limit, limit - 1);
      for (int c = 0; to.series != nullptr && c < to.end_lane; ++c) {
        sums[c] = in_series(*to.series, requants, c, sums[c], residuals[c]);
      }
      for (int c = 0; c < kPanel; ++c) {
        const std::int64_t t = sums[c];
        const std::int64_t positive =
            to.series != nullptr ? requants.negative_multiplier[c] : requants.multiplier[c];
        const std::int64_t negative = requants.negative_multiplier[c];
        const std::int64_t value = t * (t < 0 ? negative : positive) + requants.offset[c] +
                                   residuals[c] * requants.residual_multiplier[c];
        const std::int64_t code = clamp(value >> requants.post_shift[c], least, most);
        low_bytes[c] = code & 0xff;
        high_bytes[c] = code >> 8;
      }
      std::uint8_t* word = to.memory + to.offsets[pixel];
      write(word, load<Bytes>(low_bytes));
      if (to.high_bytes != 0) write(word + to.high_bytes, load<Bytes>(high_bytes));
    }
  }
};

}  // namespace ferry::emulator
