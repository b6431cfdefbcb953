#pragma once

#include "isa/program.h"

// No program reaches a device unverified. That is why a stray address, a read of unwritten memory,
// a race between queues or a deadlock is an error on the host, and never a frozen card.

namespace ferry::isa {

/// Throws, naming the instruction, unless the program stays inside its memories and gives one
/// result however the queues interleave. docs/instruction-set.md lists the rules.
void verify(const Program& program, const EngineShape& shape);

}  // namespace ferry::isa
