#pragma once

#include <array>
#include <cstdint>
#include <functional>
#include <memory>

#include "device/rtl/memory_port.h"
#include "isa/description.h"

namespace ferry::rtl {

/// The kernel's arguments, in the order of isa::kArguments. Buffers are addresses on the bus.
using Arguments = std::array<std::uint64_t, isa::kArguments.size()>;

/// One engine in Verilator, reached through its two AXI ports and nothing else. Its clock runs only
/// during these calls, which throw device_fault if an assertion or a protocol check fails.
/// One thread at a time may use it.
class Simulator {
 public:
  /// `bus` must outlive this. The first use of a shape builds its simulator.
  Simulator(const isa::EngineShape& shape, Bus& bus, const MemoryTiming& timing = {});

  /// Pulls ap_rst_n, and forgets all bursts.
  void reset();

  std::uint32_t read_register(std::uint32_t offset);
  void write_register(std::uint32_t offset, std::uint32_t value);
  std::uint32_t read_register(isa::Register name) {
    return read_register(static_cast<std::uint32_t>(name));
  }
  void write_register(isa::Register name, std::uint32_t value) {
    write_register(static_cast<std::uint32_t>(name), value);
  }
  [[nodiscard]] bool interrupt() const { return pins_.interrupt; }

  void start(const Arguments& arguments);

  /// Polls until the job is done, as a driver does. If `give_up` says so first, returns false.
  bool wait(const std::function<bool()>& give_up);

  /// Since construction.
  [[nodiscard]] std::int64_t cycles() const { return cycles_; }

 private:
  /// Returns the control port as the clock edge found it.
  ControlPins tick();
  void dawdle();

  std::unique_ptr<Model> model_;
  Bus& bus_;
  MemoryTiming timing_;
  MemoryPort memory_;
  Pins pins_;
  std::int64_t cycles_ = 0;
};

}  // namespace ferry::rtl
