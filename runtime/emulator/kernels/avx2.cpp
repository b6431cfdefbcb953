// AVX2 multiplies bytes into 16-bit sums of pairs, which saturate, and widening each of those costs
// as much as the multiplication. But most codes are far below 255. Where their norm proves that a
// whole segment stays within 16 bits, a pixel is quiet, and is widened once at the segment's end.

#include "emulator/kernels/avx.h"

namespace ferry::emulator {
namespace {

constexpr std::int64_t kBytes = sizeof(__m256i);
constexpr int kPixelsAtOnce = 2;
constexpr std::int64_t kPrefetchBytes = 1024;

const __m256i& vector_at(const void* bytes) { return *static_cast<const __m256i*>(bytes); }

__m256i broadcast(const std::uint8_t* quad) {
  std::int32_t codes = 0;
  std::memcpy(&codes, quad, sizeof codes);
  return _mm256_set1_epi32(codes);
}

__m256i add_widened(__m256i sums, __m256i halves) {
  return _mm256_add_epi32(sums, _mm256_madd_epi16(halves, _mm256_set1_epi16(1)));
}

/// In assembly, because the compiler would keep all products and spill them.
void multiply_add(__m256i& halves, __m256i codes, const __m256i& weights) {
  __m256i pairs;
  asm("vpmaddubsw %3, %2, %1\n"
      "vpaddw %1, %0, %0"
      : "+x"(halves), "=&x"(pairs)
      : "x"(codes), "m"(weights));
}

/// One segment of kQuads quads, for kVectors vectors of channels.
template <int kVectors, int kQuads>
struct Step {
  const std::uint8_t* memory;
  const std::uint32_t* norms;
  const std::int8_t* weights;
  std::uint32_t quiet_norm;
  std::uint32_t saturating;

  [[nodiscard]] const __m256i& weights_at(int quad, int vector) const {
    return vector_at(weights + (quad * kVectors + vector) * kBytes);
  }

  template <int kRows>
  [[gnu::always_inline]] void add_quiet(const std::uint32_t* offsets, __m256i* sums) const {
    __m256i halves[kRows][kVectors];
#pragma GCC unroll 8
    for (int quad = 0; quad < kQuads; ++quad) {
#pragma GCC unroll 4
      for (int row = 0; row < kRows; ++row) {
        const __m256i codes = broadcast(memory + offsets[row] + std::int64_t{4} * quad);
#pragma GCC unroll 4
        for (int v = 0; v < kVectors; ++v) {
          if (quad == 0) {
            halves[row][v] = _mm256_maddubs_epi16(codes, weights_at(quad, v));
          } else {
            multiply_add(halves[row][v], codes, weights_at(quad, v));
          }
        }
      }
    }
#pragma GCC unroll 4
    for (int row = 0; row < kRows; ++row, sums += kPanelVectors) {
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) sums[v] = add_widened(sums[v], halves[row][v]);
    }
  }

  template <int kRows>
  [[gnu::always_inline]] void add_loud(const std::uint32_t* offsets, __m256i* sums) const {
    __m256i totals[kRows][kVectors];
    for (int row = 0; row < kRows; ++row)
      for (int v = 0; v < kVectors; ++v) totals[row][v] = sums[row * kPanelVectors + v];
#pragma GCC unroll 8
    for (int quad = 0; quad < kQuads; ++quad) {
      __m256i codes[kRows];
#pragma GCC unroll 4
      for (int row = 0; row < kRows; ++row)
        codes[row] = broadcast(memory + offsets[row] + std::int64_t{4} * quad);
#pragma GCC unroll 4
      for (int v = 0; v < kVectors; ++v) {
        const auto add = [&](__m256i vector) __attribute__((always_inline)) {
#pragma GCC unroll 4
          for (int row = 0; row < kRows; ++row) {
            totals[row][v] = add_widened(totals[row][v], _mm256_maddubs_epi16(codes[row], vector));
            asm("" : "+x"(totals[row][v]));
          }
        };
        __m256i vector = weights_at(quad, v);
        if (__builtin_expect((saturating & 1U << (quad * kPanelVectors + v)) != 0, 0)) {
          const __m256i even = vector & _mm256_set1_epi16(0xff);
          add(even);  // One product alone never saturates.
          vector ^= even;
        }
        add(vector);
      }
    }
    for (int row = 0; row < kRows; ++row)
      for (int v = 0; v < kVectors; ++v) sums[row * kPanelVectors + v] = totals[row][v];
  }

  template <int kRows>
  [[gnu::always_inline]] void add(const std::uint32_t* offsets, __m256i* sums) const {
    std::uint32_t norm = 0;
    for (int row = 0; row < kRows; ++row) {
      const std::uint32_t own = norms[offsets[row] / kBytes];
      norm = own > norm ? own : norm;
    }
    if (__builtin_expect(norm > quiet_norm, 0)) {
      add_loud<kRows>(offsets, sums);
    } else if (norm != 0) {
      add_quiet<kRows>(offsets, sums);
    }
  }
};

template <int kVectors, int kQuads = kBytes / 4>
void add_segment(const Segment& segment, const Gather& gather, const std::int8_t* weights,
                 __m256i* sums) {
  if constexpr (kQuads > 1) {
    if (segment.quads < kQuads)
      return add_segment<kVectors, kQuads - 1>(segment, gather, weights, sums);
  }
  const std::uint64_t start = segment.word * gather.word_bytes + segment.lane;
  const Step<kVectors, kQuads> step{gather.memory + start, gather.norms + start / kBytes, weights,
                                    segment.quiet_norm, segment.saturating};
  const std::uint32_t* offsets = gather.offsets + std::int64_t{segment.tap} * kChunk;
  const std::uint32_t* const end = offsets + gather.pixels;
  for (const std::int8_t* ahead = weights + kPrefetchBytes; offsets + kPixelsAtOnce <= end;) {
    __builtin_prefetch(ahead);
    step.template add<kPixelsAtOnce>(offsets, sums);
    offsets += kPixelsAtOnce;
    sums += std::int64_t{kPixelsAtOnce} * kPanelVectors;
    ahead += kPixelsAtOnce * kBytes;
  }
  for (; offsets < end; ++offsets, sums += kPanelVectors) step.template add<1>(offsets, sums);
}

struct Avx2 : Avx<Avx2> {
  static constexpr Products kProducts = Products::saturating_pairs;

  /// For depthwise weights, which have one byte a lane.
  static Ints dot(Ints sums, Ints codes, const std::int8_t* weights) {
    return Ints(
        add_widened(__m256i(sums), _mm256_maddubs_epi16(__m256i(codes), vector_at(weights))));
  }

  template <int kVectors = kPanelVectors>
  static void convolve(const Filter& filter, const Gather& gather, Prefetch& prefetch, Sums& sums) {
    if constexpr (kVectors > 1) {
      if (filter.vectors < kVectors) return convolve<kVectors - 1>(filter, gather, prefetch, sums);
    }
    std::memset(sums, 0, kBytes * kPanelVectors * gather.pixels);
    const std::int8_t* weights = filter.weights;
    for (int index = 0; index < filter.segment_count; ++index) {
      const Segment& segment = filter.segments[index];
      add_segment<kVectors>(segment, gather, weights, reinterpret_cast<__m256i*>(sums));
      weights += kBytes * kVectors * segment.quads;
    }
  }

  static void measure(const std::uint8_t* codes, std::int64_t vectors, std::uint32_t* norms) {
    for (std::int64_t index = 0; index < vectors; ++index) {
      const __m256i bytes = vector_at(codes + index * kBytes);
      const __m256i low = _mm256_unpacklo_epi8(bytes, __m256i{});
      const __m256i high = _mm256_unpackhi_epi8(bytes, __m256i{});
      // Even lanes are first pairs, and odd lanes second ones.
      const __m256i eight =
          _mm256_add_epi32(_mm256_madd_epi16(low, low), _mm256_madd_epi16(high, high));
      const __m128i four =
          _mm_add_epi32(_mm256_castsi256_si128(eight), _mm256_extracti128_si256(eight, 1));
      const auto two = static_cast<std::uint64_t>(
          _mm_cvtsi128_si64(_mm_add_epi32(four, _mm_unpackhi_epi64(four, four))));
      const auto first = static_cast<std::uint32_t>(two);
      const auto second = static_cast<std::uint32_t>(two >> 32);
      norms[index] = first > second ? first : second;
    }
  }
};

}  // namespace

constinit const Kernels kAvx2 = Generic<Avx2>::table("avx2");

}  // namespace ferry::emulator
