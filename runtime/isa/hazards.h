#pragma once

#include <array>
#include <cstdint>
#include <map>

#include "isa/footprint.h"

namespace ferry::isa {

/// The member of Waits that counts an instruction's own queue.
using Queue = std::int64_t Waits::*;
inline constexpr std::array<Queue, 3> kQueues = {&Waits::loads, &Waits::computes, &Waits::stores};

Queue queue_of(const Instruction& instruction);

/// Follows a program, and finds what each instruction must wait for.
class Hazards {
 public:
  /// Returns the least waits that order the next instruction after those it conflicts with.
  Waits add(Queue queue, const Footprint& footprint);

  /// How many instructions each queue has been given.
  [[nodiscard]] const Waits& issued() const { return issued_; }

 private:
  /// The last instruction of each queue to touch a span, as the wait that covers it.
  struct History {
    Waits read;
    Waits written;
  };
  /// Each entry holds from its word to the next entry's.
  using Memory = std::map<std::int64_t, History>;

  template <class Visitor>
  void for_each_history(const Access& access, const Visitor& visit);

  std::map<std::optional<Region>, Memory> memories_;
  Memory tables_;
  Waits issued_;
};

/// Gives each instruction the waits that it needs.
void add_waits(std::span<Instruction> instructions, const EngineShape& shape);

}  // namespace ferry::isa
