#include "device/emu.h"

#include <mutex>
#include <optional>

#include "base/fail.h"
#include "device/simulated_memory.h"
#include "emulator/emulator.h"

namespace ferry::device {
namespace {

using isa::Argument;

using Buffer = backend::SimulatedMemory;

/// Bytes that never change need no second copy, and what the emulator makes of them can be kept.
struct Sealed final : backend::Memory {
  explicit Sealed(SharedBytes bytes) : contents(std::move(bytes)) {}

  std::span<std::uint8_t> host() override { return {}; }
  void upload(std::int64_t /*bytes*/) override {}
  void download(std::int64_t /*bytes*/) override {}

  SharedBytes contents;
  std::shared_ptr<emulator::Weights> weights;        // If these are constants.
  isa::EngineShape shape;                            // That `weights` are for.
  std::optional<emulator::Translation> translation;  // If they are instructions.
};

Sealed& sealed(const backend::Launch& launch, Argument argument) {
  return static_cast<Sealed&>(*launch[argument].buffer);
}

std::span<std::uint8_t> region(const backend::Launch& launch, Argument buffer, std::size_t bytes) {
  return static_cast<Buffer&>(*launch[buffer].buffer).card().first(bytes);
}

class EmulatedCard final : public backend::Card {
 public:
  EmulatedCard(const overlay::Overlay& overlay, std::shared_ptr<ThreadPool> pool)
      : units_(overlay.units), pool_(std::move(pool)) {}

  std::unique_ptr<backend::Memory> allocate(int /*bank*/, std::int64_t bytes,
                                            backend::Sides sides) override {
    return std::make_unique<Buffer>(bytes, sides);
  }

  /// All banks share one copy, so that weights are repacked and programs translated only once.
  std::shared_ptr<backend::Memory> seal(int /*bank*/, const SharedBytes& contents) override {
    const std::lock_guard lock(mutex_);
    std::erase_if(sealed_, [](const auto& weak) { return weak.expired(); });
    for (const std::weak_ptr<Sealed>& weak : sealed_) {
      std::shared_ptr<Sealed> earlier = weak.lock();
      if (earlier && earlier->contents.data() == contents.data() &&
          earlier->contents.size() == contents.size()) {
        return earlier;
      }
    }
    auto memory = std::make_shared<Sealed>(contents);
    sealed_.push_back(memory);
    return memory;
  }

  void prepare(const backend::Launch& launch, const isa::EngineShape& shape) override {
    Sealed& code = sealed(launch, Argument::program);
    if (code.contents.empty() || code.translation) return;
    const auto size = [&](Argument bytes) {
      return static_cast<std::int64_t>(launch[bytes].scalar);
    };
    const isa::Program program{isa::decode_instructions(code.contents.span()),
                               {size(Argument::constants_bytes), size(Argument::input_bytes),
                                size(Argument::output_bytes), size(Argument::scratch_bytes)}};
    code.translation.emplace(program, weights_of(sealed(launch, Argument::constants), shape),
                             *pool_);
  }

  [[nodiscard]] bool computes_on_caller() const override { return true; }

  backend::Outcome run(int unit, const backend::Launch& launch,
                       const std::atomic<bool>& /*give_up*/) override {
    const isa::EngineShape& shape = units_[unit].shape;
    if (const auto& translation = sealed(launch, Argument::program).translation) {
      std::unique_ptr<emulator::Core> core = take_core();
      const isa::Regions regions{
          region(launch, Argument::input, launch[Argument::input_bytes].scalar),
          region(launch, Argument::output, launch[Argument::output_bytes].scalar),
          region(launch, Argument::scratch, launch[Argument::scratch_bytes].scalar)};
      core->run(*translation, regions, *pool_, launch.deadline);
      const std::lock_guard lock(mutex_);
      idle_cores_.push_back(std::move(core));
    }
    isa::encode(isa::Status{launch[Argument::job].scalar, isa::kVersion, shape},
                region(launch, Argument::status, isa::Status::kBytes));
    return backend::Outcome::done;
  }

 private:
  /// Units share them, so that there are only as many as jobs that run at once.
  std::unique_ptr<emulator::Core> take_core() {
    const std::lock_guard lock(mutex_);
    if (idle_cores_.empty()) return std::make_unique<emulator::Core>();
    std::unique_ptr<emulator::Core> core = std::move(idle_cores_.back());
    idle_cores_.pop_back();
    return core;
  }

  std::shared_ptr<emulator::Weights> weights_of(Sealed& constants, const isa::EngineShape& shape) {
    const std::lock_guard lock(mutex_);
    if (!constants.weights || constants.shape != shape) {
      constants.shape = shape;
      constants.weights = std::make_shared<emulator::Weights>(shape, constants.contents.span());
    }
    return constants.weights;
  }

  const std::vector<overlay::Unit> units_;
  const std::shared_ptr<ThreadPool> pool_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<emulator::Core>> idle_cores_;
  std::vector<std::weak_ptr<Sealed>> sealed_;
};

}  // namespace

std::unique_ptr<backend::Card> make_emulated_card(const overlay::Overlay& overlay,
                                                  std::shared_ptr<ThreadPool> pool) {
  if (!pool) fail(ErrorCode::invalid_argument, "the emulator needs a thread pool");
  return std::make_unique<EmulatedCard>(overlay, std::move(pool));
}

}  // namespace ferry::device
