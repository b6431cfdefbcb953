#pragma once

#include "emulator/kernels/vectors.h"

namespace ferry::emulator {

/// Copies runs into a patch. `Isa` supplies:
///
///   widen(Bytes)           as Shorts
///   widen_pair<i>(quads)   bytes 2i and 2i + 1 of each lane, as its signed halves
template <class Isa>
class Gathers {
 public:
  template <std::uint8_t kOrigin>
  static void bytes(const Run* runs, const Run* end, const std::uint8_t* const* maps,
                    std::int64_t plane, void* to) {
    copy(runs, end, maps, plane, to, [](Bytes low, Bytes /*high*/) { return low ^ kOrigin; });
  }

  template <std::int16_t kOrigin>
  static void narrow(const Run* runs, const Run* end, const std::uint8_t* const* maps,
                     std::int64_t plane, void* to) {
    copy(runs, end, maps, plane, to,
         [](Bytes low, Bytes /*high*/) { return Isa::widen(low) - kOrigin; });
  }

  static void wide(const Run* runs, const Run* end, const std::uint8_t* const* maps,
                   std::int64_t plane, void* to) {
    copy(runs, end, maps, plane, to, [](Bytes low, Bytes high) {
      return (Isa::widen(low) | Isa::widen(high) << 8) ^ static_cast<std::int16_t>(kWideOrigin);
    });
  }

  static void widen_weights(const std::int8_t* from, std::int64_t terms, int planes,
                            std::int16_t* to) {
    const std::int64_t step = 2 * kLanes * planes;
    for (const std::int16_t* end = to + 2 * step * terms; to != end; to += step) {
      for (const std::int16_t* half = to + step; to != half; to += 2 * V::kWidth) {
        const auto quads = V::load(from);
        from += sizeof quads;
        V::store(to, Isa::template widen_pair<0>(quads));
        V::store(to + step, Isa::template widen_pair<1>(quads));
      }
    }
  }

 private:
  using V = Vectors<Isa>;

  template <class Convert>
  [[gnu::always_inline]] static void copy(const Run* runs, const Run* end,
                                          const std::uint8_t* const* maps, std::int64_t plane,
                                          void* patch, const Convert& convert) {
    using Pixel = decltype(convert(Bytes{}, Bytes{}));
    for (; runs != end; ++runs) {
      const Run run = *runs;
      const std::uint8_t* low = maps[run.low.map] + run.low.offset + plane * run.low.plane_step;
      const std::uint8_t* high = maps[run.high.map] + run.high.offset + plane * run.high.plane_step;
      std::uint8_t* to = static_cast<std::uint8_t*>(patch) + run.to * sizeof(Pixel);
      for (std::int64_t i = 0; i < run.count; ++i) {
        V::store(to + i * run.to_step * sizeof(Pixel),
                 convert(V::template load<Bytes>(low + i * run.low.step),
                         V::template load<Bytes>(high + i * run.high.step)));
      }
    }
  }
};

}  // namespace ferry::emulator
