#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "isa/description.h"

// A program is all that the engine is told: instructions, and the sizes of the regions of card
// memory that they may touch. Loads, computations and stores run on three queues at once, ordered
// only by each instruction's waits. The reference, the emulator and the RTL must give the same
// bytes for every program that the verifier accepts. docs/instruction-set.md says what each
// instruction does.

namespace ferry::isa {

using Instruction = std::variant<Transfer, Compute>;

inline constexpr std::int64_t kInstructionBytes = Compute::kBytes;
static_assert(Transfer::kBytes == kInstructionBytes);

/// The bytes that a program may touch. Each is a whole number of beats, and may be 0.
struct RegionSizes {
  std::int64_t constants = 0;
  std::int64_t input = 0;
  std::int64_t output = 0;
  std::int64_t scratch = 0;

  [[nodiscard]] std::int64_t of(Region region) const {
    return region == Region::input ? input : region == Region::output ? output : scratch;
  }
};

struct Program {
  std::vector<Instruction> instructions;
  RegionSizes sizes;
};

/// The card memory that one job works on, apart from its program and constants.
struct Regions {
  std::span<const std::uint8_t> input;
  std::span<std::uint8_t> output;
  std::span<std::uint8_t> scratch;

  /// Empty for the input.
  [[nodiscard]] std::span<std::uint8_t> writable(Region region) const {
    if (region == Region::input) return {};
    return region == Region::output ? output : scratch;
  }
  [[nodiscard]] std::span<const std::uint8_t> readable(Region region) const {
    return region == Region::input ? input : writable(region);
  }
};

/// Throws unless an engine of this shape can be built.
void check_shape(const EngineShape& shape);

/// Throws if a value does not fit its field.
std::vector<std::uint8_t> encode(std::span<const Instruction> instructions);
void encode(const Requant& requant, std::span<std::uint8_t> bytes);
void encode(const TableSegment& segment, std::span<std::uint8_t> bytes);
void encode(const Status& status, std::span<std::uint8_t> bytes);

/// Throws if `code` is not whole instructions with known opcodes.
std::vector<Instruction> decode_instructions(std::span<const std::uint8_t> code);
Requant decode_requant(std::span<const std::uint8_t> bytes);
TableSegment decode_segment(std::span<const std::uint8_t> bytes);
Status decode_status(std::span<const std::uint8_t> bytes);

/// One line, leaving out the fields that are zero.
std::string disassemble(const Instruction& instruction);

}  // namespace ferry::isa
