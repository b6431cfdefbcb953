#include "cpu/sums/strips.h"

namespace ferry::cpu {

constinit const SumKernel kPortableSums = Strips<4>::kKernel;

}  // namespace ferry::cpu
