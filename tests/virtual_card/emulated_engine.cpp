#include <algorithm>
#include <array>
#include <deque>
#include <mutex>
#include <optional>
#include <utility>

#include "emulator/emulator.h"
#include "engine.h"
#include "ferry/error.h"

namespace ferry::virtual_card {
namespace {

using isa::Argument;
using Bytes = std::vector<std::uint8_t>;

/// Repacking weights and translating take longer than a job, so units share recent results. They
/// are found by content: the engine cannot know that the host has sealed anything.
class Translations {
 public:
  std::shared_ptr<const emulator::Translation> find(const isa::EngineShape& shape,
                                                    std::span<const std::uint8_t> code,
                                                    std::span<const std::uint8_t> constants,
                                                    const isa::RegionSizes& sizes) {
    const std::lock_guard lock(mutex_);
    const std::shared_ptr<Model> model = recall(
        models_, 4,
        [&](const Model& old) { return old.shape == shape && same(old.constants, constants); },
        [&] { return std::make_shared<Model>(shape, constants); });
    const std::array regions{sizes.input, sizes.output, sizes.scratch};
    const std::shared_ptr<Program> program = recall(
        programs_, 16,
        [&](const Program& old) {
          return old.model == model && old.regions == regions && same(old.code, code);
        },
        [&] {
          auto made = std::make_shared<Program>(model, Bytes(code.begin(), code.end()), regions);
          made->translation.emplace(isa::Program{isa::decode_instructions(code), sizes},
                                    model->weights, pool);
          return made;
        });
    return {program, &program->translation.value()};
  }

  ThreadPool pool{0};

 private:
  struct Model {
    Model(const isa::EngineShape& of, std::span<const std::uint8_t> bytes)
        : shape(of),
          constants(bytes.begin(), bytes.end()),
          weights(std::make_shared<emulator::Weights>(shape, constants)) {}

    isa::EngineShape shape;
    Bytes constants;
    std::shared_ptr<emulator::Weights> weights;
  };

  struct Program {
    Program(std::shared_ptr<Model> of, Bytes bytes, const std::array<std::int64_t, 3>& sizes)
        : model(std::move(of)), code(std::move(bytes)), regions(sizes) {}

    std::shared_ptr<Model> model;
    Bytes code;
    std::array<std::int64_t, 3> regions;
    std::optional<emulator::Translation> translation;
  };

  static bool same(std::span<const std::uint8_t> a, std::span<const std::uint8_t> b) {
    return std::equal(a.begin(), a.end(), b.begin(), b.end());
  }

  template <class T, class Matches, class Make>
  static std::shared_ptr<T> recall(std::deque<std::shared_ptr<T>>& recent, std::size_t most,
                                   const Matches& matches, const Make& make) {
    for (const std::shared_ptr<T>& entry : recent) {
      if (matches(*entry)) return entry;
    }
    recent.push_front(make());
    recent.resize(std::min(recent.size(), most));
    return recent.front();
  }

  std::mutex mutex_;
  std::deque<std::shared_ptr<Model>> models_;
  std::deque<std::shared_ptr<Program>> programs_;
};

Translations& translations() {
  static auto* const shared = std::make_unique<Translations>().release();  // Units outlive main().
  return *shared;
}

class EmulatedEngine final : public Engine {
 public:
  EmulatedEngine(const isa::EngineShape& shape, Bus& bus) : shape_(shape), bus_(bus) {}

  void write_register(std::uint32_t offset, std::uint32_t value) override {
    if (offset != 0) {
      at(offset) = value;
    } else if ((value & kStartBit) != 0) {
      run_job();
      at(0) = kDoneBit | kIdleBit;
    }
  }

  std::uint32_t read_register(std::uint32_t offset) override {
    return offset == 0 ? std::exchange(at(0), kIdleBit) : at(offset);
  }

 private:
  std::uint32_t& at(std::uint32_t offset) { return registers_[offset / 4 % registers_.size()]; }

  std::uint64_t argument(Argument which) {
    const std::uint32_t offset = isa::kArguments[static_cast<std::size_t>(which)].offset;
    return at(offset) | std::uint64_t{at(offset + 4)} << 32;
  }

  isa::Fault execute() {
    bool mapped = true;
    const auto map = [&](Argument buffer, Argument size, Bus::Access access) {
      if (argument(size) == 0) return std::span<std::uint8_t>();
      const std::span<std::uint8_t> bytes = bus_.map(argument(buffer), argument(size), access);
      mapped = mapped && !bytes.empty();
      return bytes;
    };
    const auto code = map(Argument::program, Argument::program_bytes, Bus::Access::read);
    const auto constants = map(Argument::constants, Argument::constants_bytes, Bus::Access::read);
    const isa::Regions regions{map(Argument::input, Argument::input_bytes, Bus::Access::read),
                               map(Argument::output, Argument::output_bytes, Bus::Access::write),
                               map(Argument::scratch, Argument::scratch_bytes, Bus::Access::write)};
    if (!mapped) return isa::Fault::bus_error;
    if (code.empty()) return isa::Fault::none;

    std::shared_ptr<const emulator::Translation> translation;
    try {
      translation = translations().find(shape_, code, constants,
                                        {std::ssize(constants), std::ssize(regions.input),
                                         std::ssize(regions.output), std::ssize(regions.scratch)});
    } catch (const Error&) {
      return isa::Fault::bad_instruction;  // The emulator runs nothing that the verifier refuses.
    }
    core_.run(*translation, regions, translations().pool);
    return isa::Fault::none;
  }

  void run_job() {
    const isa::Status status{argument(Argument::job), isa::kVersion, shape_, execute()};
    const std::span<std::uint8_t> block =
        bus_.map(argument(Argument::status), isa::Status::kBytes, Bus::Access::write);
    if (!block.empty()) isa::encode(status, block);
    at(static_cast<std::uint32_t>(isa::Register::fault)) =
        static_cast<std::uint32_t>(block.empty() ? isa::Fault::bus_error : status.fault);
  }

  isa::EngineShape shape_;
  Bus& bus_;
  std::array<std::uint32_t, 1024> registers_{kIdleBit};
  emulator::Core core_;
};

}  // namespace

std::unique_ptr<Engine> make_emulated_engine(const isa::EngineShape& shape, Bus& bus) {
  return std::make_unique<EmulatedEngine>(shape, bus);
}

}  // namespace ferry::virtual_card
