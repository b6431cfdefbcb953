#pragma once

#include <cstdint>

// What the emulator asks of an instruction set. A kernel is a leaf: it works on one chunk of pixels
// and one panel of output channels, and allocates nothing. Only plain data crosses this header,
// since an inline function compiled for one instruction set could be linked in for all.

namespace ferry::emulator {

/// The most pixels in one call, and the most and fewest channels in a panel.
inline constexpr int kChunk = 60;
inline constexpr int kWidestPanel = 64;
inline constexpr int kNarrowestPanel = 16;

/// A panel is four vectors of 32-bit sums, which become one vector of codes.
inline constexpr int kPanelVectors = 4;

/// Consecutive groups of four input channels, at one tap, whose weights are not all zero.
struct Segment {
  std::int32_t tap;
  std::int32_t word;
  std::int32_t lane;
  std::int32_t quads;

  // Where pairs saturate, a segment lies within one vector of codes, and has these too.
  std::uint32_t quiet_norm;  // Codes up to this norm keep each half of each sum within 16 bits.
  std::uint32_t saturating;  // Bit quad * kPanelVectors + vector: some pair there can saturate.
};

/// A panel's weights: for each quad of each segment, `vectors` vectors of four weights a channel.
struct Filter {
  const std::int8_t* weights;
  const Segment* segments;
  std::int32_t segment_count;
  std::int32_t vectors;
};

/// Where a chunk's taps read: memory + offsets[tap * kChunk + pixel] + word * word_bytes + lane.
struct Gather {
  const std::uint8_t* memory;
  const std::uint32_t* offsets;
  const std::uint32_t* norms;  // From `memory` on, if the kernels measure them.
  std::int64_t word_bytes;
  std::int64_t taps;
  int pixels;
  int vectors;  // Those that hold channels. The others' sums are never used.
};

/// Memory to bring into the cache while a kernel works. It need not be valid.
struct Prefetch {
  std::uintptr_t next;
  std::uintptr_t end;
};

/// Sums as [pixel][channel of the panel].
using Sums = std::int32_t[kChunk * kWidestPanel];

/// A panel's Requant records, a row a field. `offset` holds all that is added before the last
/// shift.
template <class Integer>
struct alignas(64) Requants {
  Integer bias[kWidestPanel];
  Integer pre_shift[kWidestPanel];
  Integer multiplier[kWidestPanel];
  Integer negative_multiplier[kWidestPanel];
  Integer residual_multiplier[kWidestPanel];
  Integer offset[kWidestPanel];
  Integer post_shift[kWidestPanel];
  Integer mid_shift[kWidestPanel];
};

/// Products of 16-bit codes pass 32 bits, so they are summed in two parts, above and below this
/// bit.
inline constexpr int kSplitBit = 12;

/// `upper` has the upper parts of residual_multiplier and offset, and the rest of the last shift.
struct SplitRequants {
  Requants<std::int32_t> upper;
  std::int32_t lower_residual_multiplier[kWidestPanel];
  std::int32_t lower_offset[kWidestPanel];
};

/// What a `product` or `table` finish does between its two multiplies.
struct Series {
  const std::int32_t* table;  // Its segments as they are stored, or null for a product.
  bool rises_below;
  bool rises_above;
  int residual_zero;
};

/// The layout of isa::TableSegment, and the table's range.
inline constexpr int kSegmentValueBits = 20;
inline constexpr int kSegmentWidthBits = 10;
inline constexpr int kTableEnd = 1 << 18;

/// Where a chunk's results go. Lanes before `first_lane` are kept, and from `end_lane` on zeroed.
struct Scatter {
  std::uint8_t* memory;  // At the panel's first lane; so is `residual`, or it is null.
  const std::uint32_t* offsets;
  std::int64_t high_bytes;  // From a wide code's low byte to its high one; 0 if narrow.
  const std::uint8_t* residual;
  const std::uint32_t* residual_offsets;
  std::int64_t residual_high_bytes;
  int pixels;
  int first_lane;
  int end_lane;
  int low;
  int high;
  bool leaky;
  const Series* series;  // Null for a `linear` finish.
};

/// What an instruction set's dot product does to the sum of codes times weights.
enum class Products {
  exact,
  saturating_pairs,  // Neighbouring products are added in 16 bits.
  centred,           // Both bytes are signed, so 128 is taken from each code.
};

struct Kernels {
  const char* name;
  int panel;
  Products products;

  void (*convolve)(const Filter&, const Gather&, Prefetch&, Sums&);
  /// Each channel reads its own lane. The weights are one vector of 32-bit lanes for each of the
  /// panel's vectors and each tap, in the low byte.
  void (*convolve_depthwise)(const std::int8_t* weights, const Gather&, Sums&);
  void (*sum_pool)(const Gather&, Sums&);
  void (*max_pool)(const Gather&, std::int64_t high_bytes, Sums&);
  /// A max_pool of narrow codes whose requantisation would change nothing. With one tap, a copy.
  void (*copy_largest)(const Gather&, const Scatter&);

  /// For narrow codes, where nothing overflows 32 bits.
  void (*requantize)(const Requants<std::int32_t>&, const Sums&, const Scatter&);
  /// For wide codes, where sums fit 32 bits. `high` has a wide input's high bytes' sums, or is
  /// null.
  void (*requantize_split)(const SplitRequants&, const Sums& low, const std::int32_t* high,
                           const Scatter&);
  /// For a series with narrow results and residuals, where sums fit 32 bits.
  void (*requantize_series)(const SplitRequants&, const Sums& low, const std::int32_t* high,
                            const Scatter&);
  /// For the rest.
  void (*requantize_wide)(const Requants<std::int64_t>&, const Sums& low, const std::int32_t* high,
                          const Scatter&);

  /// Set if convolve() needs norms. A quad is two pairs, and each pair goes to a half of the sum. A
  /// vector's norm is the larger of its two halves' sums of squares.
  void (*measure)(const std::uint8_t* codes, std::int64_t vectors, std::uint32_t* norms);
};

extern const Kernels kPortable;
extern const Kernels kNeonDot;
extern const Kernels kAvx2;
extern const Kernels kAvxVnni;
extern const Kernels kAvx512Vnni;

}  // namespace ferry::emulator
