#pragma once

#include <cstdint>
#include <cstring>

#include "emulator/kernels.h"

// The kernels are written once, over the compiler's vector types. Each is a template of an
// instruction set `Isa`, so that no two sets share a symbol.

// Arrays of vectors stay in registers only if the loops over them are unrolled early.
#define FERRY_UNROLL _Pragma("GCC unroll 8")

namespace ferry::emulator {

/// One pixel of a plane.
using Bytes = std::uint8_t __attribute__((vector_size(kLanes)));
using Shorts = std::int16_t __attribute__((vector_size(2 * kLanes)));

/// `Isa` has Ints and Words: one register as signed and as unsigned 32-bit lanes.
template <class Isa>
struct Vectors {
  using Ints = typename Isa::Ints;
  using Words = typename Isa::Words;
  static constexpr std::int64_t kWidth = sizeof(Ints) / sizeof(std::int32_t);
  static constexpr std::int64_t kPerPixel = kLanes / kWidth;

  template <class T = Ints>
  [[gnu::always_inline]] static T load(const void* from) {
    T value;
    std::memcpy(&value, from, sizeof value);
    return value;
  }

  template <class T>
  [[gnu::always_inline]] static void store(void* to, T value) {
    std::memcpy(to, &value, sizeof value);
  }

  [[gnu::always_inline]] static void advance(Prefetch& prefetch, std::uintptr_t steps) {
    // NOLINTNEXTLINE(performance-no-int-to-ptr): it may point past any object.
    __builtin_prefetch(reinterpret_cast<const void*>(prefetch.next), 0, 2);
    prefetch.next += steps * prefetch.step;
  }

  /// Where a pixel's window starts, in a patch whose codes are kBytes wide.
  template <std::size_t kBytes>
  [[gnu::always_inline]] static const std::uint8_t* corner(const Windows& windows,
                                                           std::int64_t pixel) {
    const auto* start =
        static_cast<const std::uint8_t*>(windows.patch) + windows.pixels[pixel] * kBytes;
    asm("" : "+r"(start));  // Or the compiler adds the patch's address again for each term.
    return start;
  }

  template <class T>
  [[gnu::always_inline]] static T clamp(T value, T low, T high) {
    value = value > low ? value : low;
    return value < high ? value : high;
  }
};

}  // namespace ferry::emulator
