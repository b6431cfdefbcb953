#pragma once

#include <array>
#include <cstdint>

#include "emulator/kernels.h"
#include "isa/description.h"

namespace ferry::emulator {

/// What a gather to 16-bit integers takes from the codes of a view.
constexpr std::int64_t origin_of(const isa::View& view) {
  return view.wide ? kWideOrigin : kNarrowOrigin;
}

/// One output lane, with what bounds its sums. A pooling's taps count as weights of 1.
struct Channel {
  bool exists = false;
  isa::Requant requant;
  std::int64_t weight_total = 0;
  std::int64_t weight_magnitude = 0;  // The total of their absolute values.
};

using Channels = std::array<Channel, kLanes>;

/// Turns one plane's sums into codes. The instruction set's arithmetic is up to 48 bits wide, but
/// the weights bound each value. So each stage runs in 32-bit lanes, whole or in two parts, where
/// those bounds prove that this is exact. The plain reference does what is left.
class Finisher {
 public:
  /// The sums are of codes less `origin`.
  Finisher(const isa::Compute& op, const Channels& channels, std::int64_t origin);

  /// `carried` has earlier parts of sums that pass 32 bits, or is null.
  void apply(const Passes& passes, const isa::Compute& op, const Table& table, const Chunk& chunk,
             const std::int64_t* carried, std::uint8_t* to) const;

 private:
  // Each takes the largest magnitudes that enter its stage, and leaves those that come out.
  using Bounds = std::array<std::int64_t, kLanes>;
  void plan_saturation(const isa::Compute& op, const Channels& channels, Bounds& bounds);
  void plan_multiplication(const isa::Compute& op, Bounds& bounds);
  void plan_scaling(const isa::Compute& op, const Bounds& bounds);
  void plan_shorts(const isa::Compute& op, const Channels& channels);

  void saturate_long(const Chunk& chunk, const std::int64_t* carried) const;
  void requantize_plainly(const isa::Compute& op, const Table& table, const Chunk& chunk,
                          const std::int64_t* carried) const;

  Requants vectors_{};
  bool has_long_sums_ = false;
  bool fits_lanes_ = true;
  bool fits_shorts_ = false;
  std::array<isa::Requant, kLanes> records_;  // Their biases allow for the origin.
};

}  // namespace ferry::emulator
