#ifndef FERRY_SIMDE
#include <immintrin.h>
#endif

#include "emulator/kernels/generic.h"

namespace ferry::emulator {
namespace {

struct Avx512Vnni {
  using Ints = std::int32_t __attribute__((vector_size(64)));
  using Words = std::uint32_t __attribute__((vector_size(64)));
  using Bytes = std::uint8_t __attribute__((vector_size(64)));
  static constexpr int kRows = 6;
  static constexpr Products kProducts = Products::exact;

  static Ints dot(Ints sums, Ints codes, const std::int8_t* weights) {
#ifdef FERRY_SIMDE
    return Ints(_mm512_dpbusd_epi32(__m512i(sums), __m512i(codes), _mm512_load_si512(weights)));
#else
    // In assembly, because GCC 12 copies the sums around the intrinsic.
    asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(codes), "v"(_mm512_load_si512(weights)));
    return sums;
#endif
  }

  static Ints widen(const std::uint8_t* bytes) {
    return Ints(_mm512_maskz_cvtepu8_epi32(
        0xffff, _mm_loadu_si128(reinterpret_cast<const __m128i*>(bytes))));
  }

  static Bytes narrow(const Ints (&v)[kPanelVectors]) {
    const __m512i by_quarter =
        _mm512_packus_epi16(_mm512_packs_epi32(__m512i(v[0]), __m512i(v[1])),
                            _mm512_packs_epi32(__m512i(v[2]), __m512i(v[3])));
    const __m512i order = _mm512_setr_epi32(0, 4, 8, 12, 1, 5, 9, 13, 2, 6, 10, 14, 3, 7, 11, 15);
    return Bytes(_mm512_maskz_permutexvar_epi32(0xffff, order, by_quarter));
  }
};

}  // namespace

constinit const Kernels kAvx512Vnni = Generic<Avx512Vnni>::table("avx512-vnni");

}  // namespace ferry::emulator
