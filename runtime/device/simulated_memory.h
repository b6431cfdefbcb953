#pragma once

#include <algorithm>

#include "base/pages.h"
#include "device/backend.h"

namespace ferry::device::backend {

/// Two copies, as a real buffer has, so that a missing transfer gives a wrong answer here too.
class SimulatedMemory final : public Memory {
 public:
  SimulatedMemory(std::int64_t bytes, Sides sides)
      : host_(sides == Sides::both ? bytes : 0), card_(bytes) {}

  std::span<std::uint8_t> host() override { return host_.span(); }
  [[nodiscard]] std::span<std::uint8_t> card() const { return card_.span(); }
  void upload(std::int64_t bytes) override { std::copy_n(host().data(), bytes, card().data()); }
  void download(std::int64_t bytes) override { std::copy_n(card().data(), bytes, host().data()); }

 private:
  Pages host_;
  Pages card_;
};

}  // namespace ferry::device::backend
