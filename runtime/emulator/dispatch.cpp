#include "emulator/dispatch.h"

#include <fmt/format.h>

#include <algorithm>
#include <cstdlib>

#include "base/fail.h"
#include "emulator/emulator.h"

#ifdef __x86_64__
#include <cpuid.h>
#elif defined(__aarch64__)
#include <sys/auxv.h>
#endif

namespace ferry::emulator {
namespace {

constexpr Kernels kPortable{"portable", &kPortableProducts, &kPortablePasses};
#if defined(FERRY_SIMDE)
constexpr Kernels kAvx512Vnni{"avx512-vnni", &kAvx512VnniProducts, &kPortablePasses};
constexpr Kernels kAvxVnni{"avx-vnni", &kAvxVnniProducts, &kPortablePasses};
#elif defined(__x86_64__)
constexpr Kernels kAvx512Vnni{"avx512-vnni", &kAvx512VnniProducts, &kAvx2Passes};
constexpr Kernels kAvxVnni{"avx-vnni", &kAvxVnniProducts, &kAvx2Passes};
constexpr Kernels kAvx2{"avx2", &kAvx2Products, &kAvx2Passes};
#elif defined(__aarch64__)
constexpr Kernels kNeonDot{"neon-dot", &kNeonDotProducts, &kPortablePasses};
#endif

/// Fastest first.
std::vector<const Kernels*> runnable() {
  std::vector<const Kernels*> sets;
#if defined(FERRY_SIMDE)
  sets = {&kAvx512Vnni, &kAvxVnni};
#elif defined(__x86_64__)
  if (__builtin_cpu_supports("avx512vnni") && __builtin_cpu_supports("avx512bw") &&
      __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl")) {
    sets.push_back(&kAvx512Vnni);
  }
  if (__builtin_cpu_supports("avx2")) {
    // Clang 14 has no name for this feature.
    unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
    __get_cpuid_count(7, 1, &eax, &ebx, &ecx, &edx);
    if ((eax & bit_AVXVNNI) != 0) sets.push_back(&kAvxVnni);
    sets.push_back(&kAvx2);
  }
#elif defined(__aarch64__)
  if ((getauxval(AT_HWCAP) & HWCAP_ASIMDDP) != 0) sets.push_back(&kNeonDot);
#endif
  sets.push_back(&kPortable);
  return sets;
}

}  // namespace

std::vector<std::string_view> supported_kernels() {
  std::vector<std::string_view> names;
  for (const Kernels* kernels : runnable()) names.emplace_back(kernels->name);
  return names;
}

const Kernels& choose_kernels(std::string_view name) {
  if (const char* wanted = std::getenv("FERRY_KERNELS"); name.empty() && wanted != nullptr) {
    name = wanted;
  }
  const std::vector<const Kernels*> sets = runnable();
  const auto named = std::ranges::find_if(
      sets, [&](const Kernels* kernels) { return name.empty() || name == kernels->name; });
  if (named == sets.end()) {
    fail(ErrorCode::invalid_argument,
         "this CPU has no \"{}\" kernels\nset FERRY_KERNELS to one of: {}", name,
         fmt::join(supported_kernels(), ", "));
  }
  return **named;
}

}  // namespace ferry::emulator
