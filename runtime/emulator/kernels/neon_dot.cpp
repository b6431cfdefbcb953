#include <arm_neon.h>

#include "emulator/kernels/convolution.h"

namespace ferry::emulator {
namespace {

struct NeonDot {
  using Ints = std::int32_t __attribute__((vector_size(16)));
  using Words = std::uint32_t __attribute__((vector_size(16)));
  static constexpr int kRows = 6;
  static constexpr int kWidestPanel = 1;

  template <int kBytes>
  static Ints dot(Ints sums, Ints codes, Ints weights) {
    if (kBytes == 1) return Ints(vdotq_s32(int32x4_t(sums), int8x16_t(codes), int8x16_t(weights)));
    const auto x = int16x8_t(codes), w = int16x8_t(weights);
    const int32x4_t low = vmull_s16(vget_low_s16(x), vget_low_s16(w));
    return Ints(vaddq_s32(int32x4_t(sums), vpaddq_s32(low, vmull_high_s16(x, w))));
  }
};

}  // namespace

constinit const Products kNeonDotProducts{.widest_panel = NeonDot::kWidestPanel,
                                          .rows = NeonDot::kRows,
                                          .of_shorts = Convolution<NeonDot, 2>::run,
                                          .of_bytes = Convolution<NeonDot, 1>::run,
                                          .signed_bytes = true};

}  // namespace ferry::emulator
