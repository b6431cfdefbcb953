#pragma once

#include "isa/program.h"

namespace ferry::isa {

/// Throws, naming the instruction, unless the program stays inside its memories and gives one
/// result however the queues interleave. docs/instruction-set.md lists the rules.
void verify(const Program& program, const EngineShape& shape);

}  // namespace ferry::isa
