#pragma once

#include <cstdint>
#include <vector>

#include "isa/program.h"

namespace ferry::device {

/// A short program for any shape, with seeded weights and input. It has every opcode, uses every
/// multiplier of the array, and goes through all three regions.
struct SelfTest {
  isa::Program program;
  std::vector<std::uint8_t> constants;
  std::vector<std::uint8_t> input;
};

SelfTest make_self_test(const isa::EngineShape& shape, std::uint32_t seed);

}  // namespace ferry::device
