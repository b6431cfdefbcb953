#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "emulator/kernels.h"
#include "emulator/line.h"
#include "isa/description.h"

namespace ferry::emulator {

/// The part of a weight stream that fills one vector of output codes, repacked for a set of
/// kernels.
struct Panel {
  std::int64_t word = 0;  // Of the output's channels.
  int lane = 0;           // Its first, within that word.
  int first_lane = 0;     // As in Scatter.
  int end_lane = 0;
  bool leaky = false;

  /// If each channel reads only its own lane, of the word `input_word`.
  bool depthwise = false;
  std::int64_t input_word = 0;

  std::vector<Line> weights;
  std::vector<Segment> segments;
  Filter filter{};  // Points into the two above.

  /// If its codes are those of the input's largest tap, as they stand.
  bool copies = false;

  // One of these is set.
  std::unique_ptr<Requants<std::int32_t>> narrow;
  std::unique_ptr<SplitRequants> split;
  std::unique_ptr<Requants<std::int64_t>> wide;
};

/// Panels go from the one that holds op.first_lane to the end of the last word.
std::int64_t panel_count(const isa::Compute& op, const isa::EngineShape& shape,
                         const Kernels& kernels);

/// `op` is verified against `constants`.
Panel pack_panel(const isa::Compute& op, std::int64_t index, const isa::EngineShape& shape,
                 std::span<const std::uint8_t> constants, const Kernels& kernels);

/// Clears the fields that an instruction's panels do not depend on.
isa::Compute without_geometry(isa::Compute op);

}  // namespace ferry::emulator
