#include "emulator/kernels/avx.h"

namespace ferry::emulator {
namespace {

struct AvxVnni : Avx<AvxVnni> {
  static constexpr int kRows = 3;
  static constexpr Products kProducts = Products::exact;

  static Ints dot(Ints sums, Ints codes, const std::int8_t* weights) {
    const __m256i& vector = *reinterpret_cast<const __m256i*>(weights);
#ifdef FERRY_SIMDE
    return Ints(_mm256_dpbusd_epi32(__m256i(sums), __m256i(codes), vector));
#else
    // In assembly, because GCC 12 copies the sums around the intrinsic.
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sums) : "x"(codes), "xm"(vector));
    return sums;
#endif
  }
};

}  // namespace

constinit const Kernels kAvxVnni = Generic<AvxVnni>::table("avx-vnni");

}  // namespace ferry::emulator
