#include "cpu/sums/strips.h"

namespace ferry::cpu {

constinit const SumKernel kAvx512Sums = Strips<16>::kKernel;

}  // namespace ferry::cpu
