#pragma once

#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "compile/plan.h"
#include "device/device.h"
#include "engine/accelerator.h"
#include "engine/budget.h"
#include "engine/dispatcher.h"
#include "engine/runner.h"
#include "engine/timeline.h"

namespace ferry::engine {

/// Where and within what limits a graph runs. A 0 leaves the choice to the engine.
struct Setup {
  std::shared_ptr<ThreadPool> pool;
  std::optional<device::Device> device;  // None for float graphs.
  std::int64_t batch = 0;
  std::int64_t queue = 0;
  std::uint64_t memory_limit = std::numeric_limits<std::uint64_t>::max();
  std::chrono::duration<double> timeout = {};
  bool tracing = false;
};

/// A plan, and what it will take to run.
struct Preparation {
  Plan plan;
  Footprint footprint;
  Concurrency concurrency;
};

/// Reads no weights, so it also takes an outline(). Throws limit_exceeded if the graph cannot fit.
Preparation prepare(std::shared_ptr<const Graph> graph, const Setup& setup);

/// One graph, running. Any thread may call it.
class Engine {
 public:
  Engine(std::shared_ptr<const Graph> graph, Setup setup);

  [[nodiscard]] const Setup& setup() const { return setup_; }
  [[nodiscard]] const Plan& plan() const { return prepared_.plan; }
  [[nodiscard]] Concurrency concurrency() const { return prepared_.concurrency; }
  Dispatcher& dispatcher() { return *dispatcher_; }
  Timeline& timeline() { return timeline_; }

 private:
  const Setup setup_;
  const Preparation prepared_;
  const HostLayout layout_;
  Timeline timeline_;
  std::unique_ptr<Accelerator> accelerator_;
  std::vector<Runner> runners_;             // One a worker.
  std::unique_ptr<Dispatcher> dispatcher_;  // Last, so that its workers stop first.
};

}  // namespace ferry::engine
