#include <immintrin.h>

#include "emulator/kernels/avx2_quiet.h"
#include "emulator/kernels/convolution.h"
#include "emulator/kernels/passes.h"

namespace ferry::emulator {
namespace {

struct Avx2 {
  using Ints = std::int32_t __attribute__((vector_size(32)));
  using Words = std::uint32_t __attribute__((vector_size(32)));
  static constexpr int kRows = 6;
  static constexpr int kDepthwiseRows = 4;
  static constexpr int kWidestPanel = 1;

  template <int kBytes>
  static Ints dot(Ints sums, Ints codes, Ints weights) {
    return Ints(
        _mm256_add_epi32(__m256i(sums), _mm256_madd_epi16(__m256i(codes), __m256i(weights))));
  }

  /// In assembly, because the compiler would make all products first, and spill them.
  static void dot_both(Ints (&sums)[2], Ints codes, const Ints (&weights)[2]) {
    Ints products;
    asm("vpmaddwd %4, %2, %3\n"
        "vpmaddwd %5, %2, %2\n"
        "vpaddd %3, %0, %0\n"
        "vpaddd %2, %1, %1"
        : "+x"(sums[0]), "+x"(sums[1]), "+&x"(codes), "=&x"(products)
        : "x"(weights[0]), "x"(weights[1]));
  }

  static Shorts load_once(const std::int16_t* from) {
    auto shorts = Vectors<Avx2>::load<Shorts>(from);
    asm("" : "+x"(shorts));  // Or the compiler loads them again for each use.
    return shorts;
  }

  /// A gather instruction is slower, on Zen 3.
  static Ints fetch(const std::uint8_t* table, const std::int32_t* indexes) {
    const auto entry = [&](int i) {
      return __m256i(Ints{} +
                     Vectors<Avx2>::load<std::int32_t>(table + std::int64_t{4} * indexes[i]));
    };
    const auto two = [&](int i) { return _mm256_blend_epi32(entry(i), entry(i + 1), 0xaa); };
    const auto four = [&](int i) { return _mm256_blend_epi32(two(i), two(i + 2), 0xcc); };
    return Ints(_mm256_blend_epi32(four(0), four(4), 0xf0));
  }

  static Shorts widen(Bytes bytes) { return Shorts(_mm256_cvtepu8_epi16(__m128i(bytes))); }
  static Shorts max(Shorts a, Shorts b) { return a > b ? a : b; }

  template <int kPair>
  static Ints widen_pair(Ints quads) {
    const Words first = Words{0, 4, 8, 12, 0, 4, 8, 12} + 2 * kPair;
    const auto to_high_bytes = __m256i(first << 8 | (first + 1) << 24);
    return Ints(_mm256_srai_epi16(_mm256_shuffle_epi8(__m256i(quads), to_high_bytes), 8));
  }

  static Ints extend(const std::int16_t* shorts) {
    return Ints(_mm256_cvtepi16_epi32(_mm_loadu_si128(reinterpret_cast<const __m128i*>(shorts))));
  }

  static Ints pair(Shorts a, Shorts b, int vector) {
    return Ints(vector == 0 ? _mm256_unpacklo_epi16(__m256i(a), __m256i(b))
                            : _mm256_unpackhi_epi16(__m256i(a), __m256i(b)));
  }

  static void unpair(Ints (&sums)[2]) {
    const auto a = __m256i(sums[0]), b = __m256i(sums[1]);
    sums[0] = Ints(_mm256_permute2x128_si256(a, b, 0x20));
    sums[1] = Ints(_mm256_permute2x128_si256(a, b, 0x31));
  }

  static Bytes narrow(const Sums& sums) {
    const auto* halves = reinterpret_cast<const __m256i*>(sums.lane);
    const __m256i shorts = _mm256_packs_epi32(halves[0], halves[1]);
    const __m128i bytes =
        _mm_packus_epi16(_mm256_castsi256_si128(shorts), _mm256_extracti128_si256(shorts, 1));
    return Bytes(_mm_shuffle_epi32(bytes, _MM_SHUFFLE(3, 1, 2, 0)));
  }

  static Shorts halve(const Sums& sums) {
    const auto* halves = reinterpret_cast<const __m256i*>(sums.lane);
    return Shorts(_mm256_packus_epi32(halves[0], halves[1]));
  }

  static Shorts clamp_unsigned(Shorts x, Shorts low, Shorts high) {
    return Shorts(_mm256_min_epu16(_mm256_max_epu16(__m256i(x), __m256i(low)), __m256i(high)));
  }

  static void split(Shorts codes, std::uint8_t* to) {
    const __m128i even_first = _mm_setr_epi8(0, 2, 4, 6, 8, 10, 12, 14, 1, 3, 5, 7, 9, 11, 13, 15);
    const __m256i quads =
        _mm256_shuffle_epi8(__m256i(codes), _mm256_set_m128i(even_first, even_first));
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), in_order(quads));
  }

  /// Packing works within each half of a vector, and so deals the quads out between them.
  static __m256i in_order(__m256i quads) {
    return _mm256_permutevar8x32_epi32(quads, _mm256_setr_epi32(0, 4, 1, 5, 2, 6, 3, 7));
  }
};

template <bool kLeaky>
void finish_in_shorts(const Requants& it, const Chunk& chunk, std::uint8_t* to) {
  const auto half = [](const Sums& sums, int i) {
    return reinterpret_cast<const __m256i*>(sums.lane)[i];
  };
  const auto shorts = [&](const Sums& sums) {
    return _mm256_packs_epi32(half(sums, 0), half(sums, 1));
  };
  const __m256i bias[] = {half(it.bias, 0), half(it.bias, 1)};
  const __m256i shift[] = {half(it.pre_shift, 0), half(it.pre_shift, 1)};
  const __m256i positive = shorts(it.multiplier), negative = shorts(it.negative_multiplier);
  const __m256i rounder = shorts(it.rounder), zero_point = shorts(it.zero_point);
  const __m256i low = _mm256_packus_epi16(shorts(it.low), shorts(it.low));
  const __m256i high = _mm256_packus_epi16(shorts(it.high), shorts(it.high));

  const auto code_of = [&](const Sums& sums) {
    const auto shifted = [&](int i) {
      return _mm256_srav_epi32(_mm256_add_epi32(half(sums, i), bias[i]), shift[i]);
    };
    const __m256i t = _mm256_packs_epi32(shifted(0), shifted(1));
    const __m256i factor =
        kLeaky ? _mm256_blendv_epi8(positive, negative, _mm256_srai_epi16(t, 15)) : positive;
    return _mm256_adds_epi16(_mm256_mulhrs_epi16(_mm256_mulhi_epi16(t, factor), rounder),
                             zero_point);
  };
  const auto codes_of = [&](const Sums& a, const Sums& b) {
    const __m256i codes = _mm256_packus_epi16(code_of(a), code_of(b));
    return Avx2::in_order(_mm256_min_epu8(_mm256_max_epu8(codes, low), high));
  };
  const Sums* pixel = chunk.values;
  for (const Sums* end = pixel + chunk.pixels / 2 * 2; pixel != end; pixel += 2, to += 2 * kLanes) {
    _mm256_storeu_si256(reinterpret_cast<__m256i*>(to), codes_of(pixel[0], pixel[1]));
  }
  if (chunk.pixels % 2 == 0) return;
  _mm_storeu_si128(reinterpret_cast<__m128i*>(to),
                   _mm256_castsi256_si128(codes_of(*pixel, *pixel)));
}

}  // namespace

constinit const Passes kAvx2Passes = [] {
  Passes passes = passes_of<Avx2>();
  passes.finish_in_shorts = [](const Requants& it, const Chunk& chunk, std::uint8_t* to) {
    (it.leaky ? finish_in_shorts<true> : finish_in_shorts<false>)(it, chunk, to);
  };
  return passes;
}();

constinit const Products kAvx2Products{.widest_panel = Avx2::kWidestPanel,
                                       .rows = Avx2::kRows,
                                       .of_shorts = Convolution<Avx2, 2>::run,
                                       .quiet = &Quiet<Avx2>::kProducts};

}  // namespace ferry::emulator
