#include "execute/executor.h"

#include <algorithm>

#include "base/fail.h"
#include "execute/clock.h"

namespace ferry::execute {
namespace {

using namespace std::chrono_literals;

bool uses_device(const compile::Plan& plan) {
  return std::ranges::any_of(plan.stages, [](const compile::Stage& stage) {
    return std::holds_alternative<compile::DeviceStage>(stage);
  });
}

/// What suits each kind of device.
struct Habits {
  Concurrency concurrency;
  std::int64_t constant_copies = 0;
  Clock::duration timeout = {};
};

Habits habits_of(const compile::Plan& plan, const Setup& setup) {
  const std::int64_t threads = setup.pool->threads();
  // Past this, more threads do better to share a batch than to bring their own.
  constexpr std::int64_t kMostHostWorkers = 16;
  if (!uses_device(plan)) return {{.batch = 1, .workers = std::min(threads, kMostHostWorkers)}};

  const std::int64_t units = std::ssize(setup.device.value().units());
  const std::string& kind = setup.device.value().kind();
  // The emulator keeps the constants, and repacks them at up to twice their size.
  if (kind == "emu") return {{.batch = 4, .workers = std::min(threads, 2 * units)}, 3, 10min};
  if (kind == "rtl") return {{.batch = 1, .workers = std::min(threads, units)}, 1 + units, 24h};
  // For each unit of a card, one batch is being decoded, one runs and one is being finished.
  return {{.batch = 4, .workers = 3 * units}, 1 + units, 60s};
}

}  // namespace

Preparation prepare(std::shared_ptr<const Graph> graph, const Setup& setup) {
  compile::Plan plan =
      compile::compile(std::move(graph), setup.device ? setup.device->shape() : isa::EngineShape{});
  Habits habits = habits_of(plan, setup);
  if (setup.batch > 0) habits.concurrency.batch = setup.batch;
  MemoryNeeds memory = memory_needs_of(plan, habits.constant_copies);
  const Concurrency concurrency =
      fit_in_memory(memory, habits.concurrency, setup.batch > 0, setup.memory_limit);
  return {std::move(plan), std::move(memory), concurrency};
}

Executor::Executor(std::shared_ptr<const Graph> graph, Setup setup)
    : setup_(std::move(setup)),
      prepared_(prepare(std::move(graph), setup_)),
      layout_(lay_out_host_values(plan())),
      timeline_(setup_.tracing) {
  if (uses_device(plan())) {
    const Clock::duration timeout =
        setup_.timeout.count() > 0 ? bounded(setup_.timeout) : habits_of(plan(), setup_).timeout;
    accelerator_ = std::make_unique<Accelerator>(plan(), setup_.device.value(), timeout,
                                                 *setup_.pool, timeline_);
  }
  const Concurrency limits = concurrency();
  for (std::int64_t i = 0; i < limits.workers; ++i) {
    runners_.emplace_back(
        Runner::Context{plan(), layout_, accelerator_.get(), *setup_.pool, timeline_});
  }
  constexpr std::int64_t kShortestDefaultQueue = 64;
  const std::int64_t capacity =
      setup_.queue > 0 ? setup_.queue
                       : std::max(kShortestDefaultQueue, 2 * limits.batch * limits.workers);
  dispatcher_ = std::make_unique<Dispatcher>(
      limits, capacity,
      [this](std::size_t worker, std::span<Sample> batch) { runners_[worker].run(batch); });
}

}  // namespace ferry::execute
