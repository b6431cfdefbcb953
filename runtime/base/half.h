#pragma once

#include <fp16/fp16.h>

#include <cstdint>

namespace ferry::inline base {

/// A stored IEEE 754 binary16.
struct Half {
  std::uint16_t bits;

  explicit operator float() const { return fp16_ieee_to_fp32_value(bits); }
};

}  // namespace ferry::inline base
