#pragma once

#include "emulator/kernels/vectors.h"

namespace ferry::emulator {

/// A convolution of codes and weights that are kBytes wide. `Isa` supplies:
///
///   kRows, kWidestPanel   the pixels and planes whose sums stay in registers
///   dot<kBytes>(s, x, w)  s plus, in each lane, the products of its bytes or halves in x and w
///   dot_both(s, x, w)     optionally, the same for two vectors at once
template <class Isa, int kBytes>
class Convolution {
 public:
  template <int kPlanes = Isa::kWidestPanel>
  static void run(const Windows& windows, const void* weights, int planes, Prefetch& prefetch,
                  Sums* sums) {
    if constexpr (kPlanes > 1) {
      if (planes < kPlanes) return run<kPlanes - 1>(windows, weights, planes, prefetch, sums);
    }
    cover<Isa::kRows, kPlanes>(windows, 0, static_cast<const std::uint8_t*>(weights), prefetch,
                               sums);
  }

 private:
  using V = Vectors<Isa>;
  using Ints = typename Isa::Ints;

  /// The pixels from `first` on, in tiles of kRows and then in smaller ones.
  template <int kRows, int kPlanes>
  static void cover(const Windows& windows, std::int64_t first, const std::uint8_t* weights,
                    Prefetch& prefetch, Sums* sums) {
    for (; first + kRows <= windows.pixel_count; first += kRows) {
      tile<kRows, kPlanes>(windows, first, weights, prefetch, sums + first);
    }
    if constexpr (kRows > 1) cover<kRows / 2, kPlanes>(windows, first, weights, prefetch, sums);
  }

  template <int kRows, int kPlanes>
  [[gnu::always_inline]] static void tile(const Windows& windows, std::int64_t first,
                                          const std::uint8_t* weights, Prefetch& prefetch,
                                          Sums* sums) {
    constexpr std::int64_t kVectors = kPlanes * V::kPerPixel;
    Ints totals[kRows][kVectors] = {};
    const std::uint8_t* rows[kRows];
    FERRY_UNROLL for (int row = 0; row < kRows; ++row) {
      rows[row] = V::template corner<kBytes>(windows, first + row);
    }
    Prefetch ahead = prefetch;
    const std::uint32_t* const end = windows.terms + windows.term_count;
    for (const std::uint32_t* term = windows.terms; term != end; ++term) {
      V::advance(ahead, 1);
      const std::size_t offset = *term;
      FERRY_UNROLL for (std::size_t step = 0; step < kBytes; ++step) {
        Ints columns[kVectors];
        FERRY_UNROLL for (Ints& column : columns) {
          column = V::load(weights);
          weights += sizeof(Ints);
        }
        FERRY_UNROLL for (int row = 0; row < kRows; ++row) {
          const Ints codes =
              Ints{} + V::template load<std::int32_t>(rows[row] + offset * kBytes + 4 * step);
          if constexpr (requires { Isa::dot_both(totals[row], codes, columns); }) {
            Isa::dot_both(totals[row], codes, columns);
            continue;
          }
          FERRY_UNROLL for (int v = 0; v < kVectors; ++v) {
            totals[row][v] = Isa::template dot<kBytes>(totals[row][v], codes, columns[v]);
          }
        }
      }
    }
    prefetch = ahead;
    FERRY_UNROLL for (int row = 0; row < kRows; ++row) {
      FERRY_UNROLL for (int v = 0; v < kVectors; ++v) {
        Sums& pixel = sums[v / V::kPerPixel * kChunk + row];
        V::store(pixel.lane + v % V::kPerPixel * V::kWidth, totals[row][v]);
      }
    }
  }
};

}  // namespace ferry::emulator
