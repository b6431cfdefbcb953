#include <arm_neon.h>

#include "emulator/kernels/generic.h"

namespace ferry::emulator {
namespace {

struct NeonDot {
  using Ints = std::int32_t __attribute__((vector_size(16)));
  using Words = std::uint32_t __attribute__((vector_size(16)));
  using Bytes = std::uint8_t __attribute__((vector_size(16)));
  static constexpr int kRows = 6;
  static constexpr Products kProducts = Products::centred;

  static Ints dot(Ints sums, Ints codes, const std::int8_t* weights) {
    return Ints(vdotq_s32(int32x4_t(sums), int8x16_t(Bytes(codes) ^ 0x80), vld1q_s8(weights)));
  }

  static Ints widen(const std::uint8_t* bytes) {
    std::uint32_t quad = 0;
    std::memcpy(&quad, bytes, sizeof quad);
    return Ints(vmovl_u16(vget_low_u16(vmovl_u8(vcreate_u8(quad)))));
  }

  static Bytes narrow(const Ints (&v)[kPanelVectors]) {
    const int16x8_t low = vqmovn_high_s32(vqmovn_s32(int32x4_t(v[0])), int32x4_t(v[1]));
    const int16x8_t high = vqmovn_high_s32(vqmovn_s32(int32x4_t(v[2])), int32x4_t(v[3]));
    return Bytes(vqmovun_high_s16(vqmovun_s16(low), high));
  }
};

}  // namespace

constinit const Kernels kNeonDot = Generic<NeonDot>::table("neon-dot");

}  // namespace ferry::emulator
