#pragma once

#include <algorithm>
#include <ctime>
#include <memory>
#include <vector>

#include "device/open_card.h"
#include "execute/executor.h"
#include "isa/program.h"

// A card that takes no time, so that all the time that is measured is the host's.

namespace ferry::benchmarks {

namespace backend = device::backend;

/// Of all threads, so that the queues' share counts.
template <class Work>
double cpu_milliseconds(const Work& work) {
  const std::clock_t start = std::clock();
  work();
  return 1e3 * static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC;
}

/// A card's DMA engine moves the bytes, so a transfer takes none of the host's time.
struct InstantMemory : backend::Memory {
  explicit InstantMemory(std::int64_t size) : bytes(size) {}
  std::span<std::uint8_t> host() override { return bytes; }
  void upload(std::int64_t /*bytes*/) override {}
  void download(std::int64_t /*bytes*/) override {}

  std::vector<std::uint8_t> bytes;
};

struct InstantCard : backend::Card {
  std::unique_ptr<backend::Memory> allocate(int /*bank*/, std::int64_t bytes,
                                            backend::Sides /*sides*/) override {
    return std::make_unique<InstantMemory>(bytes);
  }

  backend::Outcome run(int /*unit*/, const backend::Launch& launch,
                       const std::atomic<bool>& /*give_up*/) override {
    if (!output.empty()) {
      copy_ms += cpu_milliseconds(
          [&] { std::ranges::copy(output, launch[isa::Argument::output].buffer->host().begin()); });
    }
    const isa::Status done{launch[isa::Argument::job].scalar, isa::kVersion,
                           overlay.shapes.front()};
    isa::encode(done, launch[isa::Argument::status].buffer->host());
    return backend::Outcome::done;
  }

  const overlay::Overlay overlay = overlay::find("");
  std::vector<std::uint8_t> output;  // What each job gives, if zeros will not do.
  double copy_ms = 0;                // The time that this has taken, which is not the host's.
};

inline execute::Setup setup_on(const std::shared_ptr<InstantCard>& card, int threads) {
  const auto open = std::make_shared<device::OpenCard>(card, card->overlay, "instant");
  return {.pool = std::make_shared<ThreadPool>(threads),
          .device = device::Device("xrt", "", {open})};
}

}  // namespace ferry::benchmarks
