#pragma once

#include <immintrin.h>

#include "emulator/kernels/vectors.h"

namespace ferry::emulator {

/// See QuietProducts. A pair of terms takes three multiplications, where 16-bit codes take four.
template <class Isa>
class Quiet {
  using V = Vectors<Isa>;
  using Ints = typename Isa::Ints;
  static constexpr int kTileRows = 4;
  static constexpr std::int64_t kTermBytes = kQuad * kLanes;

  static std::int64_t take_loud(std::uint8_t* plane, std::int64_t pixels, Loud* to,
                                std::int64_t most) {
    constexpr std::int32_t kQuietBits = kLargestQuietCode * 0x01010101;
    const std::int64_t quads = pixels * kLanes / kQuad;
    std::int64_t count = 0;
    for (std::int32_t first = 0; first < quads && count <= most; first += V::kWidth) {
      const Ints codes = V::load(plane + first * kQuad);
      if (_mm256_movemask_epi8(__m256i(codes)) == 0) continue;
      V::store(plane + first * kQuad, codes & kQuietBits);
      const Ints bits = codes & ~kQuietBits;
      for (int loud = _mm256_movemask_ps(__m256(bits != 0)); loud != 0; loud &= loud - 1) {
        const int lane = __builtin_ctz(loud);
        to[count] = {static_cast<std::uint32_t>(bits[lane]), first + lane, 0};
        count += first + lane < quads ? 1 : 0;  // An odd plane's last vector runs past it.
      }
    }
    return count;
  }

  static void add_loud(const Loud* loud, const Loud* end, const std::int32_t* places,
                       const std::int8_t* weights, Sums* sums) {
    for (; loud != end; ++loud) {
      const std::int64_t place = places[loud->quad];
      if (place < 0) continue;
      const Ints codes = broadcast(&loud->bits);
      std::int32_t* pixel = sums[loud->pixel].lane;
      FERRY_UNROLL for (std::int64_t lane = 0; lane < kLanes; lane += V::kWidth) {
        Ints totals = V::load(pixel + lane);
        add_one(totals, codes, V::load(weights + place * kTermBytes + lane * kQuad));
        V::store(pixel + lane, totals);
      }
    }
  }

  static Ints broadcast(const void* quad) { return Ints{} + V::template load<std::int32_t>(quad); }

  static constexpr Ints kOnes = Ints{} + 0x00010001;

  // In assembly, because the compiler would make all products first, and spill them.
  static void add_one(Ints& totals, Ints codes, Ints weights) {
    Ints halves;
    asm("vpmaddubsw %3, %2, %1\n"
        "vpmaddwd %4, %1, %1\n"
        "vpaddd %1, %0, %0"
        : "+x"(totals), "=&x"(halves)
        : "x"(codes), "x"(weights), "x"(kOnes));
  }

  /// Two terms, for both vectors of a pixel. The weights are [term][vector]. Loading `b` twice
  /// spares a register.
  static void add_two(Ints (&totals)[2], Ints a, const std::uint8_t* b, const Ints (&weights)[4]) {
    Ints first, second;
    asm("vpbroadcastd %[b], %[second]\n"
        "vpmaddubsw %[a0], %[a], %[first]\n"
        "vpmaddubsw %[b0], %[second], %[second]\n"
        "vpaddw %[second], %[first], %[first]\n"
        "vpmaddwd %[ones], %[first], %[first]\n"
        "vpaddd %[first], %[left], %[left]\n"
        "vpbroadcastd %[b], %[second]\n"
        "vpmaddubsw %[a1], %[a], %[a]\n"
        "vpmaddubsw %[b1], %[second], %[second]\n"
        "vpaddw %[second], %[a], %[a]\n"
        "vpmaddwd %[ones], %[a], %[a]\n"
        "vpaddd %[a], %[right], %[right]"
        : [left] "+x"(totals[0]), [right] "+x"(totals[1]), [a] "+&x"(a), [first] "=&x"(first),
          [second] "=&x"(second)
        : [a0] "x"(weights[0]), [a1] "x"(weights[1]), [b0] "x"(weights[2]), [b1] "x"(weights[3]),
          [b] "m"(*reinterpret_cast<const std::uint8_t(*)[kQuad]>(b)), [ones] "x"(kOnes));
  }

  template <int kRows>
  [[gnu::always_inline]] static void tile(const Windows& windows, std::int64_t first,
                                          std::int64_t paired, const std::int8_t* weights,
                                          Prefetch& prefetch, Sums* sums) {
    Ints totals[kRows][2] = {};
    const std::uint8_t* rows[kRows];
    FERRY_UNROLL for (int row = 0; row < kRows; ++row) {
      rows[row] = V::template corner<1>(windows, first + row);
    }
    const std::uint32_t* term = windows.terms;
    for (const std::uint32_t* end = term + paired; term != end;
         term += 2, weights += 2 * kTermBytes) {
      V::advance(prefetch, 2);
      const auto* from = reinterpret_cast<const Ints*>(weights);
      const Ints columns[] = {from[0], from[1], from[2], from[3]};
      FERRY_UNROLL for (int row = 0; row < kRows; ++row) {
        add_two(totals[row], broadcast(rows[row] + term[0]), rows[row] + term[1], columns);
      }
    }
    for (; term != windows.terms + windows.term_count; ++term, weights += kTermBytes) {
      V::advance(prefetch, 1);
      const auto* from = reinterpret_cast<const Ints*>(weights);
      const Ints left = from[0], right = from[1];
      FERRY_UNROLL for (int row = 0; row < kRows; ++row) {
        const Ints codes = broadcast(rows[row] + *term);
        add_one(totals[row][0], codes, left);
        add_one(totals[row][1], codes, right);
      }
    }
    FERRY_UNROLL for (int row = 0; row < kRows; ++row) {
      V::store(sums[first + row].lane, totals[row][0]);
      V::store(sums[first + row].lane + V::kWidth, totals[row][1]);
    }
  }

  static void convolve(const Windows& shared, std::int64_t paired, const std::int8_t* weights,
                       Prefetch& shared_prefetch, Sums* sums) {
    const Windows windows = shared;
    Prefetch prefetch = shared_prefetch;
    std::int64_t first = 0;
    for (; first + kTileRows <= windows.pixel_count; first += kTileRows) {
      tile<kTileRows>(windows, first, paired, weights, prefetch, sums);
    }
    for (; first < windows.pixel_count; ++first)
      tile<1>(windows, first, paired, weights, prefetch, sums);
    shared_prefetch = prefetch;
  }

 public:
  static constexpr QuietProducts kProducts{take_loud, convolve, add_loud, kTileRows};
};

}  // namespace ferry::emulator
