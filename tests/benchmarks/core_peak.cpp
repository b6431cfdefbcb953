// Prints the most products of 16-bit integers that one core can make in a second with AVX2, when it
// loads nothing and adds nothing up.

#include <algorithm>
#include <chrono>
#include <cstdio>

int main() {
  constexpr int kRounds = 100'000, kProductsInRound = 8 * 16;
  double best = 0;
  for (int attempt = 0; attempt < 1000; ++attempt) {
    const auto start = std::chrono::steady_clock::now();
    for (int round = 0; round < kRounds; ++round) {
      asm volatile(".rept 8\nvpmaddwd %%ymm1, %%ymm2, %%ymm0\n.endr" ::: "xmm0");
    }
    const std::chrono::duration<double> time = std::chrono::steady_clock::now() - start;
    best = std::max(best, double{kRounds} * kProductsInRound / time.count());
  }
  std::printf("%.0f\n", best);
}
