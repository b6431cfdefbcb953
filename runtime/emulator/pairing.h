#pragma once

#include <cstdint>
#include <span>

#include "emulator/filter.h"

namespace ferry::emulator {

/// Finds pairs of a plane's terms whose products with any quiet codes fit 16 bits together, and
/// moves them and their weights to the front. Returns how many terms those are.
std::int64_t pair_terms(std::span<Term> terms, std::int8_t* weights);

}  // namespace ferry::emulator
