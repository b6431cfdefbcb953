#include "emulator/kernels/convolution.h"

namespace ferry::emulator {
namespace {

struct AvxVnni {
  using Ints = std::int32_t __attribute__((vector_size(32)));
  using Words = std::uint32_t __attribute__((vector_size(32)));
  static constexpr int kRows = 6;
  static constexpr int kWidestPanel = 1;

  template <int kBytes>
  static Ints dot(Ints sums, Ints codes, Ints weights) {
#ifdef FERRY_SIMDE
    const auto s = __m256i(sums), x = __m256i(codes), w = __m256i(weights);
    return Ints(kBytes == 1 ? _mm256_dpbusd_epi32(s, x, w) : _mm256_dpwssd_epi32(s, x, w));
#else
    // In assembly, because GCC 12 copies the sums around the intrinsics.
    if (kBytes == 1) asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(codes), "x"(weights));
    if (kBytes == 2) asm("%{vex%} vpdpwssd %2, %1, %0" : "+x"(sums) : "x"(codes), "x"(weights));
    return sums;
#endif
  }
};

}  // namespace

constinit const Products kAvxVnniProducts{AvxVnni::kWidestPanel, AvxVnni::kRows,
                                          Convolution<AvxVnni, 2>::run,
                                          Convolution<AvxVnni, 1>::run};

}  // namespace ferry::emulator
