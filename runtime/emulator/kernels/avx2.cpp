#include "emulator/kernels/avx.h"

namespace ferry::emulator {
namespace {

struct Avx2 : Avx<Avx2> {
  static constexpr Products kProducts = Products::saturating_pairs;

  // In assembly, because the compiler would keep the weights in registers and spill the sums.
  static Ints dot(Ints sums, Ints codes, const std::int8_t* weights) {
    Ints pairs;
    asm("vpmaddubsw %3, %2, %1\n"
        "vpmaddwd %4, %1, %1\n"
        "vpaddd %1, %0, %0"
        : "+x"(sums), "=&x"(pairs)
        : "x"(codes), "m"(*reinterpret_cast<const __m256i*>(weights)), "x"(_mm256_set1_epi16(1)));
    return sums;
  }
};

}  // namespace

constinit const Kernels kAvx2 = Generic<Avx2>::table("avx2");

}  // namespace ferry::emulator
