#include "emulator/kernels/avx.h"

namespace ferry::emulator {
namespace {

struct AvxVnni : Avx<AvxVnni> {
  static constexpr bool kPairsSaturate = false;

  // In assembly, because GCC 12 copies the sums around the intrinsic.
  static Ints dot(Ints sums, Ints codes, const std::int8_t* weights) {
    asm("%{vex%} vpdpbusd %2, %1, %0"
        : "+x"(sums)
        : "x"(codes), "xm"(*reinterpret_cast<const __m256i*>(weights)));
    return sums;
  }
};

}  // namespace

constinit const Kernels kAvxVnni = Generic<AvxVnni>::table("avx-vnni");

}  // namespace ferry::emulator
