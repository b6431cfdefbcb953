#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "emulator/kernels.h"
#include "isa/program.h"

// The emulator has no activation memory and makes no load or store. Each computation writes a dense
// *map* of its own, once. While a program is translated, every word of the card's memories holds
// only its origin: the map and pixel that its bytes would have come from. Whoever reads the word
// then gathers straight from there.

namespace ferry::emulator {

/// The maps that every job starts with. Those that it computes follow.
enum GivenMap : std::uint8_t {
  kRepeatedBytes,  // For each value of a byte, a pixel of it.
  kInput,
  kEarlierOutput,  // The output region as the job found it.
  kScratch,
  kGivenMaps
};

/// Runs that serve each of some neighbouring planes.
struct Bundle {
  std::int64_t first_plane = 0;
  std::int64_t planes = 1;
  std::vector<Run> runs;
};

/// How to fill the planes of a patch. The padding is the same in each.
struct Gathering {
  std::vector<Bundle> bundles;
  std::vector<Run> padding;
};

inline constexpr std::int64_t kPadding = -1;

/// A patch's pixels, as coordinates in a view or as kPadding.
struct Grid {
  std::int64_t first_image = 0;
  std::int64_t images = 1;
  std::vector<std::int64_t> y;
  std::vector<std::int64_t> x;

  [[nodiscard]] std::int64_t pixels() const { return images * std::ssize(y) * std::ssize(x); }
};

/// Words of the output region, from byte `offset` on. Its planes are those of one word.
struct Delivery {
  std::int64_t offset = 0;
  Gathering gathering;
};

/// A map has its planes end to end. A wide one's pixels have their low bytes and then their high.
struct MapLayout {
  explicit MapLayout(const isa::Compute& op);

  std::int64_t planes;
  std::int64_t pixel_bytes;
  std::int64_t plane_bytes;
};

class Origins {
 public:
  Origins(const isa::EngineShape& shape, const isa::RegionSizes& sizes);

  void transfer(const isa::Transfer& op, std::int64_t memory);
  void write(const isa::Compute& op, std::int64_t memory, std::int32_t map);

  /// Of the planes for which `wanted` is true.
  [[nodiscard]] Gathering gathering(const isa::View& view, std::int64_t memory, const Grid& grid,
                                    const std::vector<bool>& wanted) const;

  /// All that has been stored to the output region, in pieces.
  [[nodiscard]] std::vector<Delivery> deliveries() const;

 private:
  /// The words of a map that one of the card's planes would hold.
  struct Sheet {
    Place first;
    std::int64_t planes;  // The word's later lanes are 0.
  };

  struct Origin {
    std::int32_t sheet = -1;  // Below 0 there is none.
    std::uint32_t pixel = 0;
  };

  struct Stretch;
  static void add_row(std::span<const Origin> low, std::span<const Origin> high, std::int64_t to,
                      std::vector<Stretch>& stretches);
  void add_plane(std::span<const Stretch> stretches, std::int64_t plane,
                 Gathering& gathering) const;

  isa::EngineShape shape_;
  std::vector<Sheet> sheets_;  // The first are the given maps'.
  std::array<std::vector<Origin>, 2> memories_;
  std::vector<Origin> output_, scratch_;  // With no origin until they are stored to.
};

/// The runs that fill a grid's padding with a code.
std::vector<Run> padding_of(const Grid& grid, std::int64_t code);

}  // namespace ferry::emulator
