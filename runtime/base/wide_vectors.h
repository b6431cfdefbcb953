#pragma once

namespace ferry::inline base {

#ifdef __x86_64__
template <class Loops>
[[gnu::target("avx2"), gnu::flatten]] void with_avx2(const Loops& loops) {
  loops();
}
#endif

/// Calls `loops`, which the compiler vectorises a second time for AVX2, if the CPU has that. It
/// brings no fused multiply-add, so the results are the same to the bit.
template <class Loops>
void with_wide_vectors(const Loops& loops) {
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx2")) return with_avx2(loops);
#endif
  loops();
}

}  // namespace ferry::inline base
