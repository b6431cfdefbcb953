#pragma once

#include "emulator/kernels/vectors.h"

namespace ferry::emulator {

/// The reductions in which each channel reads its own lane. `Isa` supplies:
///
///   dot<2>          as for a Convolution
///   pair(a, b, v)   vector v of the lanes of a, each beside that of b, in an order of its choice
///   unpair(Ints[])  puts a pixel's sums of such pairs back in order
///   extend(shorts)  a 16-bit integer to each lane
///   load_once(p)    Shorts, into a register
///   max(a, b)       of Shorts
template <class Isa>
class Lanewise {
 public:
  static void depthwise(const Windows& windows, const std::int16_t* weights, Sums* sums) {
    cover<Isa::kDepthwiseRows>(windows, 0, weights, sums);
  }

  static void sum_pool(const Windows& shared, Sums* sums) {
    const Windows windows = shared;
    for (std::int64_t pixel = 0; pixel < windows.pixel_count; ++pixel) {
      const std::int16_t* window = corner(windows, pixel);
      Ints totals[V::kPerPixel] = {};
      for (std::int64_t term = 0; term < windows.term_count; ++term) {
        const std::int16_t* codes = window + windows.terms[term];
        FERRY_UNROLL for (int v = 0; v < V::kPerPixel; ++v) {
          totals[v] += Isa::extend(codes + v * V::kWidth);
        }
      }
      store_pixel(sums[pixel], totals);
    }
  }

  static void max_pool(const Windows& shared, Sums* sums) {
    const Windows windows = shared;
    for (std::int64_t pixel = 0; pixel < windows.pixel_count; ++pixel) {
      const std::int16_t* window = corner(windows, pixel);
      Shorts largest = Isa::load_once(window + windows.terms[0]);
      for (std::int64_t term = 1; term < windows.term_count; ++term) {
        largest = Isa::max(largest, Isa::load_once(window + windows.terms[term]));
      }
      std::int16_t codes[kLanes];
      V::store(codes, largest);
      FERRY_UNROLL for (std::int64_t lane = 0; lane < kLanes; lane += V::kWidth) {
        V::store(sums[pixel].lane + lane, Isa::extend(codes + lane));
      }
    }
  }

 private:
  using V = Vectors<Isa>;
  using Ints = typename Isa::Ints;

  [[gnu::always_inline]] static const std::int16_t* corner(const Windows& windows,
                                                           std::int64_t pixel) {
    return reinterpret_cast<const std::int16_t*>(V::template corner<2>(windows, pixel));
  }

  [[gnu::always_inline]] static void store_pixel(Sums& to, const Ints (&totals)[V::kPerPixel]) {
    FERRY_UNROLL for (int v = 0; v < V::kPerPixel; ++v)
        V::store(to.lane + v * V::kWidth, totals[v]);
  }

  template <int kRows>
  static void cover(const Windows& shared, std::int64_t first, const std::int16_t* weights,
                    Sums* sums) {
    const Windows windows = shared;
    for (; first + kRows <= windows.pixel_count; first += kRows) {
      Ints totals[kRows][V::kPerPixel] = {};
      const std::int16_t* rows[kRows];
      FERRY_UNROLL for (int row = 0; row < kRows; ++row) rows[row] = corner(windows, first + row);
      for (std::int64_t term = 0; term < windows.term_count; term += 2) {
        const Shorts first_weights = Isa::load_once(weights + term * kLanes);
        const Shorts second_weights = Isa::load_once(weights + (term + 1) * kLanes);
        FERRY_UNROLL for (int row = 0; row < kRows; ++row) {
          const Shorts a = Isa::load_once(rows[row] + windows.terms[term]);
          const Shorts b = Isa::load_once(rows[row] + windows.terms[term + 1]);
          FERRY_UNROLL for (int v = 0; v < V::kPerPixel; ++v) {
            totals[row][v] = Isa::template dot<2>(totals[row][v], Isa::pair(a, b, v),
                                                  Isa::pair(first_weights, second_weights, v));
          }
        }
      }
      FERRY_UNROLL for (int row = 0; row < kRows; ++row) {
        Isa::unpair(totals[row]);
        store_pixel(sums[first + row], totals[row]);
      }
    }
    if constexpr (kRows > 1) cover<1>(windows, first, weights, sums);
  }
};

}  // namespace ferry::emulator
