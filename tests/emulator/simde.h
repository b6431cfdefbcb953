#pragma once

// Stands in for <immintrin.h> when the VNNI kernels are built for a CPU that lacks them.

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>
