#pragma once

#include <cstdint>
#include <vector>

#include "isa/program.h"

namespace ferry::test {

/// A verified program with all that it runs on, and the reference's result.
struct RandomJob {
  isa::Program program;
  std::vector<std::uint8_t> constants;
  std::vector<std::uint8_t> input;
  std::vector<std::uint8_t> expected_output;  // The program writes all of it.
};

/// Covers every opcode and field, with both lifelike and extreme values. The shape needs 2,048
/// words of activation memory or more.
RandomJob random_job(const isa::EngineShape& shape, std::uint32_t seed);

/// Larger maps, with the windows, codes and weights that trained networks have, for which the
/// emulator has ways of their own. The shape needs 16,384 words.
RandomJob random_lifelike_job(const isa::EngineShape& shape, std::uint32_t seed);

}  // namespace ferry::test
