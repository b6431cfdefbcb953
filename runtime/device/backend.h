#pragma once

#include <algorithm>
#include <array>
#include <atomic>
#include <chrono>
#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/shared_array.h"
#include "base/thread_pool.h"
#include "isa/description.h"
#include "overlay/overlay.h"

// What a back end implements: memory, transfers, and starting the kernel. Ownership, pooling,
// queues, deadlines and the status block are handled above it, once for all back ends.
// Errors are ferry::Error.

namespace ferry::device::backend {

inline constexpr std::int64_t kPageBytes = 4096;

/// One allocation in a bank. It is destroyed before its Card, on any thread, and never while a unit
/// may touch it.
class Memory {
 public:
  virtual ~Memory() = default;

  /// The host's copy, which only upload() and download() connect with the card's.
  virtual std::span<std::uint8_t> host() = 0;
  /// These move the first `bytes`, which is not 0. A unit may be running on other memory meanwhile.
  virtual void upload(std::int64_t bytes) = 0;
  virtual void download(std::int64_t bytes) = 0;
};

enum class Sides {
  both,
  card_only,  // Memory's functions are never called, so it needs no host copy.
};

/// The kernel's arguments, in the order of isa::kArguments. A buffer is never null, even for a
/// region of no bytes.
struct Launch {
  struct Value {
    Memory* buffer = nullptr;
    std::uint64_t scalar = 0;
  };

  Value& operator[](isa::Argument argument) { return values[static_cast<std::size_t>(argument)]; }
  const Value& operator[](isa::Argument argument) const {
    return values[static_cast<std::size_t>(argument)];
  }

  std::array<Value, isa::kArguments.size()> values;

  /// Only a card that computes_on_caller() need keep it, by throwing.
  std::chrono::steady_clock::time_point deadline = std::chrono::steady_clock::time_point::max();
};

enum class Outcome {
  done,       // The unit has let go. Only the status block says whether it went well.
  abandoned,  // The unit may still be running: the card and the launch's memory are never freed.
};

/// One card with an overlay loaded. Banks and units are numbered as the overlay numbers them.
class Card {
 public:
  virtual ~Card() = default;

  /// `bytes` is a positive multiple of kPageBytes. Any thread may call it. Throws limit_exceeded if
  /// the bank is full.
  virtual std::unique_ptr<Memory> allocate(int bank, std::int64_t bytes, Sides sides) = 0;

  /// Memory that holds `contents`, and that nothing will write again.
  virtual std::shared_ptr<Memory> seal(int bank, const SharedBytes& contents) {
    const auto bytes = static_cast<std::int64_t>(contents.size());
    std::shared_ptr<Memory> memory = allocate(bank, whole_pages(bytes), Sides::both);
    std::copy(contents.begin(), contents.end(), memory->host().begin());
    if (bytes > 0) memory->upload(bytes);
    return memory;
  }

  /// Sees each program once a bank before it runs: `launch` has its sizes and sealed buffers.
  virtual void prepare(const Launch& /*launch*/, const isa::EngineShape& /*shape*/) {}

  /// Whether run() does the work itself. A thread that would only wait for a job then runs it, and
  /// it stops at the launch's deadline in place of `give_up`.
  [[nodiscard]] virtual bool computes_on_caller() const { return false; }

  /// Runs one job and blocks until it ends, or until `give_up` is set, which it should notice
  /// within a second. Each unit is called from one thread at a time. Throws device_fault if the
  /// driver fails the job; the launch's memory is then never freed, and the unit is not called
  /// again. Any other exception fails the job alone, and promises that the unit is not running.
  virtual Outcome run(int unit, const Launch& launch, const std::atomic<bool>& give_up) = 0;

  static constexpr std::int64_t whole_pages(std::int64_t bytes) {
    return bytes == 0 ? kPageBytes : (bytes + kPageBytes - 1) / kPageBytes * kPageBytes;
  }
};

struct Request {
  const overlay::Overlay& overlay;
  std::string address;  // The card's, on PCIe, such as "0000:65:00.1". Empty for emu and rtl.
  std::shared_ptr<ThreadPool> pool;
};

/// A back end's entry points. They are called by one thread at a time.
class Driver {
 public:
  virtual ~Driver() = default;

  /// What it is built on, for `ferry doctor`, such as "XRT 2.13.466".
  virtual std::string describe() = 0;

  /// Throws device_unavailable, with the cause and what to do.
  virtual std::unique_ptr<Card> open(const Request& request) = 0;
};

/// Raised with each change to this file, so that a module from another build is refused.
inline constexpr std::int64_t kInterfaceVersion = 2;

}  // namespace ferry::device::backend

/// The one symbol of a module, lib/ferry/KIND.so, which is loaded on demand and never unloaded.
/// Returns its one Driver, or null unless the versions are kInterfaceVersion and isa::kVersion.
extern "C" __attribute__((visibility("default"))) ferry::device::backend::Driver* ferry_driver(
    std::int64_t interface_version, std::int64_t isa_version);

/// Defines ferry_driver. The Driver is never destroyed, since jobs may outlive main().
#define FERRY_DEFINE_DRIVER(Type)                                              \
  ferry::device::backend::Driver* ferry_driver(std::int64_t interface_version, \
                                               std::int64_t isa_version) {     \
    if (interface_version != ferry::device::backend::kInterfaceVersion ||      \
        isa_version != ferry::isa::kVersion) {                                 \
      return nullptr;                                                          \
    }                                                                          \
    static auto* const driver = std::make_unique<Type>().release();            \
    return driver;                                                             \
  }
