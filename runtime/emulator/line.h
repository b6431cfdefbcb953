#pragma once

#include <array>
#include <cstdint>

namespace ferry::emulator {

/// A vector of these is aligned for any kernel.
struct alignas(64) Line {
  std::array<std::int8_t, 64> bytes;
};

}  // namespace ferry::emulator
