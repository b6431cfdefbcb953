#pragma once

// Stands in for <immintrin.h> when the VNNI kernels are built for a CPU that lacks them.

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#ifndef _mm512_maskz_cvtepu8_epi32  // SIMDe 0.7 lacks it.
inline __m512i _mm512_maskz_cvtepu8_epi32(simde__mmask16 mask, __m128i bytes) {
  const __m512i low = _mm512_castsi256_si512(_mm256_cvtepu8_epi32(bytes));
  const __m256i high = _mm256_cvtepu8_epi32(_mm_srli_si128(bytes, 8));
  return _mm512_maskz_mov_epi32(mask, _mm512_inserti64x4(low, high, 1));
}
#endif
