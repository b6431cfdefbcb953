#pragma once

#include <bit>
#include <cstdint>

namespace ferry::inline base {

/// A stored IEEE 754 binary16.
struct Half {
  std::uint16_t bits;

  explicit operator float() const {
    const std::uint32_t magnitude = (bits & 0x7fffU) << 13;
    // Scaling moves the exponent's bias from 15 to 127, and normalises subnormals on the way.
    const float value = (bits & 0x7c00) == 0x7c00 ? std::bit_cast<float>(magnitude | 0x7f800000U)
                                                  : std::bit_cast<float>(magnitude) * 0x1p112F;
    return (bits & 0x8000) != 0 ? -value : value;
  }
};

}  // namespace ferry::inline base
