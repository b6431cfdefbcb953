#pragma once

#include <string_view>

#include "emulator/kernels.h"

namespace ferry::emulator {

/// The named set, or $FERRY_KERNELS, or the fastest.
const Kernels& choose_kernels(std::string_view name);

}  // namespace ferry::emulator
