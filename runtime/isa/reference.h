#pragma once

#include <cstdint>
#include <span>

#include "isa/program.h"

// The instruction set's meaning, written for reading and not for speed. Where the emulator or the
// RTL differs from it, they are wrong.

namespace ferry::isa {

/// The output code for one sum. `residual` is a code; it is ignored unless op.has_residual.
std::int64_t requantize(const Compute& op, const Requant& requant, std::int64_t sum,
                        std::int64_t residual, std::span<const std::uint8_t> table = {});

/// Runs a verified program, slowly. This is the specification of the instruction set.
void run_reference(const Program& program, const EngineShape& shape,
                   std::span<const std::uint8_t> constants, const Regions& regions);

}  // namespace ferry::isa
