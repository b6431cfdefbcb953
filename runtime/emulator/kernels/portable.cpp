// Any CPU: the compiler maps these 16-byte vectors to what it has.

#include "emulator/kernels/generic.h"

namespace ferry::emulator {
namespace {

struct Portable {
  using Ints = std::int32_t __attribute__((vector_size(16)));
  using Words = std::uint32_t __attribute__((vector_size(16)));
  using Bytes = std::uint8_t __attribute__((vector_size(16)));
  using Halves = std::uint16_t __attribute__((vector_size(16)));
  using SignedHalves = std::int16_t __attribute__((vector_size(16)));
  static constexpr int kRows = 2;
  static constexpr Products kProducts = Products::exact;

  static Ints add_halves(SignedHalves halves) {
    return (Ints(Words(halves) << 16) >> 16) + (Ints(halves) >> 16);
  }

  static Ints dot(Ints sums, Ints codes, const std::int8_t* from) {
    Ints weights;
    std::memcpy(&weights, from, sizeof weights);
    const SignedHalves even =
        SignedHalves(Halves(codes) & 0xff) * (SignedHalves(Halves(weights) << 8) >> 8);
    const SignedHalves odd = SignedHalves(Halves(codes) >> 8) * (SignedHalves(weights) >> 8);
    return sums + add_halves(even) + add_halves(odd);
  }

  static Ints widen(const std::uint8_t* bytes) {
    return Ints{bytes[0], bytes[1], bytes[2], bytes[3]};
  }

  static Bytes narrow(const Ints (&vectors)[kPanelVectors]) {
    Bytes bytes{};
    for (int lane = 0; lane < 16; ++lane) {
      const std::int32_t value = vectors[lane / 4][lane % 4];
      bytes[lane] = value < 0 ? 0 : value > 255 ? 255 : value;
    }
    return bytes;
  }
};

}  // namespace

constinit const Kernels kPortable = Generic<Portable>::table("portable");

}  // namespace ferry::emulator
