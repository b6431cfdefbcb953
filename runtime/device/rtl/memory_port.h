#pragma once

#include <cstdint>
#include <deque>
#include <random>
#include <span>
#include <vector>

#include "verilator/pins.h"

namespace ferry::rtl {

/// Card memory, by address.
class Bus {
 public:
  virtual ~Bus() = default;

  /// Exactly these bytes, or nothing: the engine then gets an error response.
  virtual std::span<const std::uint8_t> readable(std::uint64_t address, std::size_t bytes) = 0;
  virtual std::span<std::uint8_t> writable(std::uint64_t address, std::size_t bytes) = 0;
};

/// The default is one DDR4 bank at 80% of its peak, seen from 300 MHz.
struct MemoryTiming {
  /// Of reads and writes together. At 128, neither slows the other.
  double bytes_per_cycle = 51.2;
  /// From a read's address to its first beat, and from a write's last beat to its response.
  int latency = 100;
  /// If not 0, seeds a partner that is legal but hostile: each channel stalls at random, now and
  /// then for thousands of cycles.
  std::uint32_t hostility = 0;
};

/// The far side of the engine's AXI4 master. It orders nothing that AXI does not: a read sees
/// memory as it was when its address came, and a write lands only with its response.
class MemoryPort {
 public:
  explicit MemoryPort(const MemoryTiming& timing) : timing_(timing), random_(timing.hostility) {}

  /// Sets memory's side of the pins for the coming clock edge, and acts on what will move then.
  void step(MemoryPins& pins, Bus& bus);

  /// Whether every burst that began has ended.
  [[nodiscard]] bool idle() const { return reads_.empty() && writes_.empty() && beats_.empty(); }

 private:
  struct Read {
    std::int64_t due;
    ReadBeat beat;
  };
  struct Write {
    BurstAddress burst;
    std::vector<WriteBeat> beats;
    std::int64_t due = 0;  // Set once the beats are complete.
  };

  bool stalls(std::int64_t& until);
  bool take_bandwidth();
  void offer_read_beat(Channel<ReadBeat>& r);
  void accept_read(const BurstAddress& burst, Bus& bus);
  void match_write_beats();
  void offer_response(Channel<bool>& b, Bus& bus);

  MemoryTiming timing_;
  std::minstd_rand random_;
  std::int64_t now_ = 0;
  double bandwidth_ = 0;  // Bytes that may move now.
  bool writes_first_ = false;
  bool r_waits_ = false;
  bool b_waits_ = false;
  struct {
    std::int64_t ar, r, aw, w, b;
  } stalled_until_{};

  std::deque<Read> reads_;
  std::deque<Write> writes_;
  std::size_t complete_writes_ = 0;
  std::deque<WriteBeat> beats_;  // Those that came before their address.
};

}  // namespace ferry::rtl
