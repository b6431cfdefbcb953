// The harness itself: its memory is no faster than it claims, and its checks can fail.

#include <gtest/gtest.h>

#include "device/rtl/memory_port.h"
#include "device/rtl/protocol.h"
#include "support/support.h"

namespace ferry::test {
namespace {

using namespace rtl;

constexpr BurstAddress kBurst{.address = 0, .length = 15, .size = 6, .type = 1};

struct OneBeat final : Bus {
  std::span<const std::uint8_t> readable(std::uint64_t /*address*/,
                                         std::size_t /*bytes*/) override {
    return beat;
  }
  std::span<std::uint8_t> writable(std::uint64_t /*address*/, std::size_t /*bytes*/) override {
    return beat;
  }
  Beat beat{};
};

TEST(MemoryPort, GivesAGreedyMasterFourBeatsInFiveCyclesAfterItsLatency) {
  for (const bool also_writes : {false, true}) {
    OneBeat bus;
    MemoryPort port({});
    MemoryPins pins{.ar = {true, false, kBurst}, .r = {.ready = true}, .b = {.ready = true}};
    int reads = 0;
    int writes = 0;
    for (int cycle = 0; cycle < 1100; ++cycle) {
      pins.w.valid = also_writes && cycle >= 100;
      port.step(pins, bus);
      ASSERT_EQ(reads > 0 || pins.r.moves(), cycle >= 100);
      reads += pins.r.moves() ? 1 : 0;
      writes += pins.w.moves() ? 1 : 0;
    }
    EXPECT_NEAR(reads + writes, 800, 1);
    EXPECT_NEAR(writes, also_writes ? 400 : 0, 2);
  }
}

TEST(MemoryPort, RefusesAMisplacedLastBeat) {
  OneBeat bus;
  MemoryPort port({.bytes_per_cycle = 128});
  MemoryPins pins{.aw = {true, false, kBurst}, .w = {true, false, {.last = true}}};
  EXPECT_TRUE(fails([&] { port.step(pins, bus); }, ErrorCode::device_fault, {"WLAST"}));
}

TEST(Protocol, CatchesEachKindOfBadOffer) {
  const auto breaks = [](bool taken, const Channel<BurstAddress>& next, std::string_view rule) {
    const Pins before{.memory = {.aw = {true, taken, kBurst}}};
    const Pins after{.memory = {.aw = next}};
    return fails([&] { check_protocol(before, after); }, ErrorCode::device_fault, {rule});
  };
  EXPECT_TRUE(breaks(false, {false, false, kBurst}, "withdrawn"));
  EXPECT_TRUE(breaks(false, {true, false, {64, 15, 6, 1}}, "changed"));
  EXPECT_TRUE(breaks(true, {true, false, {4096 - 64, 1, 6, 1}}, "4 KiB"));
  EXPECT_TRUE(breaks(true, {true, false, {32, 0, 6, 1}}, "aligned"));
  EXPECT_TRUE(breaks(true, {true, false, {0, 0, 5, 1}}, "narrow"));
  EXPECT_TRUE(breaks(true, {true, false, {0, 0, 6, 2}}, "increment"));
  EXPECT_FALSE(breaks(true, {true, false, {4096 - 64, 0, 6, 1}}, ""));
}

}  // namespace
}  // namespace ferry::test
