#pragma once

#include <array>
#include <cstdint>
#include <span>

#include "emulator/finisher.h"
#include "isa/geometry.h"

namespace ferry::emulator {

/// One weight for each lane of an output plane.
using WeightRow = std::array<std::int8_t, kLanes>;

/// Reads an instruction's weight stream for one plane of its output, whatever blocks hold it. Lanes
/// with no channel have weights of 0.
class PlaneStream {
 public:
  /// `op` is verified against `constants`.
  PlaneStream(const isa::Compute& op, const isa::EngineShape& shape,
              std::span<const std::uint8_t> constants, std::int64_t plane);

  /// With no totals of weights yet.
  [[nodiscard]] Channels channels() const;

  /// A convolution's weights are 0 outside these lanes of its input.
  [[nodiscard]] std::int64_t first_input() const { return halves_[0].first_input; }
  [[nodiscard]] std::int64_t end_input() const { return halves_[1].first_input + depth_; }

  /// For input lanes [lane, lane + kQuad).
  [[nodiscard]] std::array<WeightRow, kQuad> convolution_quad(std::int64_t tap,
                                                              std::int64_t lane) const;
  [[nodiscard]] WeightRow depthwise_row(std::int64_t tap) const;

 private:
  /// The narrowest block is half a plane.
  static constexpr std::int64_t kHalf = kLanes / 2;

  struct Half {
    const std::uint8_t* requants;
    const std::uint8_t* tiles;
    std::int64_t first_input;
  };

  void clean(WeightRow& row) const;

  const isa::Compute& op_;
  const isa::EngineShape& shape_;
  std::int64_t depth_;
  std::array<Half, 2> halves_{};
  WeightRow exists_{};  // All ones, or 0.
};

}  // namespace ferry::emulator
