#pragma once

#include <string_view>

#include "verilator/pins.h"

namespace ferry::rtl {

/// Throws device_fault, saying that the engine broke `rule`.
[[noreturn]] void violate(std::string_view rule);

/// Checks the pins on both sides of a clock edge against the rules of AXI and of Vitis that concern
/// one channel: an offer stands until it is taken, and bursts are full-width, aligned, incrementing
/// and within 4 KiB. The rules that span channels are MemoryPort's.
void check_protocol(const Pins& before, const Pins& after);

}  // namespace ferry::rtl
