// Any CPU: the compiler maps these vectors and loops to what it has.

#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "emulator/kernels/convolution.h"
#include "emulator/kernels/passes.h"

namespace ferry::emulator {
namespace {

struct Portable {
  using Ints = std::int32_t __attribute__((vector_size(16)));
  using Words = std::uint32_t __attribute__((vector_size(16)));
  using FourShorts = std::int16_t __attribute__((vector_size(8)));
  using EightShorts = std::int16_t __attribute__((vector_size(16)));
  static constexpr int kRows = 2;
  static constexpr int kDepthwiseRows = 2;
  static constexpr int kWidestPanel = 1;

  template <int kBytes>
  static Ints dot(Ints sums, Ints codes, Ints weights) {
#ifdef __SSE2__
    const auto products = Words(_mm_madd_epi16(__m128i(codes), __m128i(weights)));
#else
    const auto low = [](Ints pairs) { return Ints(Words(pairs) << 16) >> 16; };
    const auto products = Words(low(codes) * low(weights) + (codes >> 16) * (weights >> 16));
#endif
    return Ints(Words(sums) + products);
  }

  static Shorts load_once(const std::int16_t* from) {
    return Vectors<Portable>::load<Shorts>(from);
  }

  static Ints fetch(const std::uint8_t* table, const std::int32_t* indexes) {
    const auto entry = [&](int i) {
      return Vectors<Portable>::load<std::int32_t>(table + std::int64_t{4} * indexes[i]);
    };
    return Ints{entry(0), entry(1), entry(2), entry(3)};
  }

  static Shorts widen(Bytes bytes) { return __builtin_convertvector(bytes, Shorts); }

  template <int kPair>
  static Ints widen_pair(Ints quads) {
    const Words pair = Words(quads) >> 16 * kPair;
    return Ints(EightShorts((pair << 8 & 0xff00) | pair << 16) >> 8);
  }

  static Ints extend(const std::int16_t* shorts) {
    FourShorts four;
    std::memcpy(&four, shorts, sizeof four);
    return __builtin_convertvector(four, Ints);
  }

  static Ints pair(Shorts a, Shorts b, int vector) {
    const int i = 4 * vector;
    return Ints(
        EightShorts{a[i], b[i], a[i + 1], b[i + 1], a[i + 2], b[i + 2], a[i + 3], b[i + 3]});
  }

  static void unpair(Ints (&/*sums*/)[4]) {}

  template <class Vector, class Lane, class Compute>
  static Vector by_lane(const Compute& compute) {
    Lane lanes[kLanes];
    for (int lane = 0; lane < kLanes; ++lane) lanes[lane] = static_cast<Lane>(compute(lane));
    Vector vector;
    std::memcpy(&vector, lanes, sizeof vector);
    return vector;
  }

  static int clamp(int x, int low, int high) { return x < low ? low : x > high ? high : x; }

  static Shorts max(Shorts a, Shorts b) {
    return by_lane<Shorts, std::int16_t>([&](int i) { return a[i] > b[i] ? a[i] : b[i]; });
  }

  static Bytes narrow(const Sums& sums) {
    return by_lane<Bytes, std::uint8_t>([&](int i) { return clamp(sums.lane[i], 0, 0xff); });
  }

  static Shorts halve(const Sums& sums) {
    return by_lane<Shorts, std::uint16_t>([&](int i) { return clamp(sums.lane[i], 0, 0xffff); });
  }

  static Shorts clamp_unsigned(Shorts x, Shorts low, Shorts high) {
    return by_lane<Shorts, std::uint16_t>(
        [&](int i) { return clamp(x[i] & 0xffff, low[i] & 0xffff, high[i] & 0xffff); });
  }

  static void split(Shorts codes, std::uint8_t* to) {
    const Bytes bytes[] = {__builtin_convertvector(codes, Bytes),
                           __builtin_convertvector(codes >> 8, Bytes)};
    std::memcpy(to, bytes, sizeof bytes);
  }
};

}  // namespace

constinit const Passes kPortablePasses = passes_of<Portable>();
constinit const Products kPortableProducts{Portable::kWidestPanel, Portable::kRows,
                                           Convolution<Portable, 2>::run};

}  // namespace ferry::emulator
