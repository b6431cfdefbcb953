#include "emulator/emulator.h"

#include "base/fail.h"
#include "isa/reference.h"
#include "isa/verifier.h"

namespace ferry::emulator {

std::vector<std::string_view> supported_kernels() { return {"portable"}; }

struct Weights::Cache {
  isa::EngineShape shape;
  std::span<const std::uint8_t> constants;
};

struct Translation::Steps {
  isa::Program program;
  std::shared_ptr<Weights> weights;
  Weights::Cache cache;
};

struct Core::Memory {};

Weights::Weights(const isa::EngineShape& shape, std::span<const std::uint8_t> constants,
                 std::string_view /*kernels*/)
    : cache_(new Cache{shape, constants}) {}
Weights::~Weights() = default;

Translation::Translation(const isa::Program& program, std::shared_ptr<Weights> weights,
                         ThreadPool& /*pool*/)
    : steps_(new Steps{program, weights, *weights->cache_}) {
  isa::verify(program, steps_->cache.shape);
}
Translation::~Translation() = default;

Core::Core(const isa::EngineShape& /*shape*/) {}
Core::~Core() = default;

void Core::run(const Translation& translation, const isa::Regions& regions, ThreadPool& /*pool*/) {
  const auto& steps = *translation.steps_;
  isa::run_reference(steps.program, steps.cache.shape, steps.cache.constants, regions);
}

}  // namespace ferry::emulator
