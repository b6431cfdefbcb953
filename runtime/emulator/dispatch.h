#pragma once

#include <cstdint>
#include <string_view>

#include "emulator/kernels.h"

namespace ferry::emulator {

/// The named set, or $FERRY_KERNELS, or the fastest. If its panel is wider than a word of `lanes`
/// bytes, the next that is not.
const Kernels& choose_kernels(std::string_view name, std::int64_t lanes);

}  // namespace ferry::emulator
