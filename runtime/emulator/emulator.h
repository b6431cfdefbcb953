#pragma once

#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string_view>
#include <vector>

#include "base/thread_pool.h"
#include "isa/program.h"

// The fast implementation of the instruction set. It gives the reference's output, and sees only
// what a card would: a program, its constants and its regions. The first two are sealed, so they
// are translated once (Weights, Translation) into the plan that suits this CPU, and a Core runs
// that. The plan has none of the card's loads, stores or tiles, and never writes scratch.

namespace ferry::emulator {

/// The sets of kernels that this CPU can run, fastest first. The last is "portable".
std::vector<std::string_view> supported_kernels();

/// Sealed constants. Their weight streams are repacked for the CPU as programs first use them, once
/// for all programs. Any thread may use it.
class Weights {
 public:
  /// `constants` must outlive this and never change. Empty `kernels` takes $FERRY_KERNELS, or else
  /// the fastest.
  Weights(const isa::EngineShape& shape, std::span<const std::uint8_t> constants,
          std::string_view kernels = {});
  ~Weights();

 private:
  friend class Translation;
  friend class Core;
  struct Cache;
  std::unique_ptr<Cache> cache_;
};

/// A sealed program, ready to run any number of times, on several cores at once.
class Translation {
 public:
  /// Verifies the program, and throws if it is not sound.
  Translation(const isa::Program& program, std::shared_ptr<Weights> weights, ThreadPool& pool);
  ~Translation();

 private:
  friend class Core;
  struct Steps;
  std::unique_ptr<Steps> steps_;
};

/// The memory for a job's maps. It runs one job at a time.
class Core {
 public:
  using Clock = std::chrono::steady_clock;

  Core();
  ~Core();

  /// Throws, before it touches anything, if a region is smaller than the program was verified for.
  /// Throws timeout, with the output unfinished, if a step would start after `deadline`.
  void run(const Translation& translation, const isa::Regions& regions, ThreadPool& pool,
           Clock::time_point deadline = Clock::time_point::max());

 private:
  struct Memory;
  std::unique_ptr<Memory> memory_;
};

}  // namespace ferry::emulator
