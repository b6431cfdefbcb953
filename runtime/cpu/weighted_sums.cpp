#include "cpu/weighted_sums.h"

namespace ferry::cpu {

std::vector<SumKernel> sum_kernels() {
  std::vector<SumKernel> kernels;
#ifdef __x86_64__
  if (__builtin_cpu_supports("avx512f")) kernels.push_back(kAvx512Sums);
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma")) {
    kernels.push_back(kAvx2Sums);
  }
#endif
  kernels.push_back(kPortableSums);
  return kernels;
}

}  // namespace ferry::cpu
