#pragma once

#include <cstdint>
#include <functional>
#include <span>
#include <vector>

#include "base/thread_pool.h"
#include "emulator/finisher.h"
#include "emulator/room.h"

// A filter is an instruction's weight stream, repacked for a set of kernels. It does not depend on
// where the maps lie or how large they are, so the tiles of a layer share one.

namespace ferry::emulator {

enum class Method {
  bytes,     // A convolution, by the CPU's dot product of bytes.
  quiet,     // The same, by its QuietProducts, or in 16 bits where too many codes are loud.
  shorts,    // The same in 16 bits. Its weights are stored as bytes, and widened as they are used.
  winograd,  // The same, of transformed tiles.
  depthwise,
  sum_pool,
  max_pool,
};

/// A quad of input lanes at one tap, counted in the order of plane, tap and lane.
using Term = std::int32_t;
inline constexpr std::int64_t kPlaneQuads = kLanes / kQuad;

/// The planes of the output that one call of a kernel makes.
struct Panel {
  std::int64_t first_plane = 0;
  int planes = 1;
  bool in_pieces = false;  // If a sum may pass 32 bits.

  /// A convolution's terms leave out those with no weight: the card's empty lanes, and the blocks
  /// that folding and grouping leave. They lie in input planes [first_input, end_input).
  std::span<const Term> terms;
  std::int64_t first_input = 0;
  std::int64_t end_input = 0;
  std::int64_t paired = 0;  // The first terms, which a quiet kernel may add two at a time.

  const void* weights = nullptr;
  std::int64_t bytes = 0;  // From there to the next panel's.
};

/// Winograd's panels are summed this many at a time, and their weights are interleaved so:
/// [product][panel][term]. The first panel of each such block points at them.
inline constexpr std::int64_t kWinogradPanels = 4;

struct Filter {
  Method method = Method::shorts;
  std::vector<Panel> panels;
  std::vector<Finisher> finishers;  // From the first panel's first plane on.
  std::vector<bool> reads;          // By plane of the input.
  Room weights;
  std::vector<Term> shared_terms;  // Winograd's.

  [[nodiscard]] bool is_lanewise() const { return method >= Method::depthwise; }
};

/// Is asked whether Winograd's weights may take so many bytes, where they would be faster.
using Allowance = std::function<bool(std::int64_t bytes)>;

/// `op` is verified against `constants`.
Filter pack_filter(const isa::Compute& op, const isa::EngineShape& shape,
                   std::span<const std::uint8_t> constants, const Products& products,
                   const Allowance& for_winograd, ThreadPool& pool);

/// Clears the fields that an instruction's filter does not depend on.
isa::Compute without_geometry(isa::Compute op);

}  // namespace ferry::emulator
