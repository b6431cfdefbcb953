#include "emulator/kernels/convolution.h"

namespace ferry::emulator {
namespace {

struct Avx512Vnni {
  using Ints = std::int32_t __attribute__((vector_size(64)));
  using Words = std::uint32_t __attribute__((vector_size(64)));
  static constexpr int kRows = 6;
  static constexpr int kWidestPanel = 4;

  template <int kBytes>
  static Ints dot(Ints sums, Ints codes, Ints weights) {
#ifdef FERRY_SIMDE
    const auto s = __m512i(sums), x = __m512i(codes), w = __m512i(weights);
    return Ints(kBytes == 1 ? _mm512_dpbusd_epi32(s, x, w) : _mm512_dpwssd_epi32(s, x, w));
#else
    // In assembly, because GCC 12 copies the sums around the intrinsics.
    if (kBytes == 1) asm("vpdpbusd %2, %1, %0" : "+v"(sums) : "v"(codes), "v"(weights));
    if (kBytes == 2) asm("vpdpwssd %2, %1, %0" : "+v"(sums) : "v"(codes), "v"(weights));
    return sums;
#endif
  }
};

}  // namespace

constinit const Products kAvx512VnniProducts{Avx512Vnni::kWidestPanel, Avx512Vnni::kRows,
                                             Convolution<Avx512Vnni, 2>::run,
                                             Convolution<Avx512Vnni, 1>::run};

}  // namespace ferry::emulator
