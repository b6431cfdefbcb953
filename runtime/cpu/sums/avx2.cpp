#include "cpu/sums/strips.h"

namespace ferry::cpu {

constinit const SumKernel kAvx2Sums = Strips<8>::kKernel;

}  // namespace ferry::cpu
