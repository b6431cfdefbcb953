#pragma once

#ifndef FERRY_SIMDE
#include <immintrin.h>
#endif

#include "emulator/kernels/generic.h"

namespace ferry::emulator {

/// What AVX2 and AVX-VNNI share. A template, so that each compiles its own copy.
template <class Isa>
struct Avx {  // NOLINT(bugprone-crtp-constructor-accessibility): all its members are static.
  using Ints = std::int32_t __attribute__((vector_size(32)));
  using Words = std::uint32_t __attribute__((vector_size(32)));
  using Bytes = std::uint8_t __attribute__((vector_size(32)));

  static Ints widen(const std::uint8_t* bytes) {
    return Ints(_mm256_cvtepu8_epi32(_mm_loadl_epi64(reinterpret_cast<const __m128i*>(bytes))));
  }

  static Bytes narrow(const Ints (&v)[kPanelVectors]) {
    const __m256i by_half = _mm256_packus_epi16(_mm256_packs_epi32(__m256i(v[0]), __m256i(v[1])),
                                                _mm256_packs_epi32(__m256i(v[2]), __m256i(v[3])));
    return Bytes(_mm256_permutevar8x32_epi32(by_half, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7)));
  }
};

}  // namespace ferry::emulator
