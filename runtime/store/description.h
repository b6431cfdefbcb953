#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "graph/network.h"

namespace ferry::store {

/// Blobs start at multiples of this, in the file and so in memory.
inline constexpr std::uint64_t kBlobAlignment = 64;

struct Description {
  std::string bytes;
  /// Into the network. They follow one another, each padded to kBlobAlignment.
  std::vector<std::span<const std::uint8_t>> blobs;
};

Description describe(const Network& network);

/// The network's arrays point into `blobs`, and lie within it. Nothing else has been checked.
Network restore(std::uint32_t version, std::span<const std::uint8_t> description,
                const SharedBytes& blobs);

}  // namespace ferry::store
