#include "execute/accelerator.h"

#include <algorithm>
#include <optional>

#include "base/fail.h"
#include "base/integers.h"

namespace ferry::execute {

namespace {

/// How long a unit takes over a batch, in a measure that is only good for comparing units.
std::int64_t work_of(const overlay::Unit& unit, std::int64_t images) {
  constexpr std::int64_t kScale = std::int64_t{1} << 32;
  return round_up(images, unit.shape.images) * (kScale / unit.peak());
}

}  // namespace

/// A place on the working unit that would finish the job first, so that a fast unit never waits for
/// a slow one's share. Ties go to the one with less to do, and then to the first, whose buffers are
/// warm.
class Accelerator::Booking {
 public:
  Booking(Accelerator& owner, std::int64_t images) : owner_(owner) {
    const std::lock_guard lock(owner.bookings_mutex_);
    std::optional<std::pair<std::int64_t, std::int64_t>> best;
    while (!best) {
      owner.check_some_unit_works();
      for (std::size_t i = 0; i < owner.booked_.size(); ++i) {
        const device::Unit& unit = owner.device_.units()[i];
        const std::int64_t work = work_of(unit.described(), images);
        const std::pair finish(owner.booked_[i] + work, owner.booked_[i]);
        if (unit.trouble() || (best && *best <= finish)) continue;
        best = finish;
        index_ = i;
        work_ = work;
      }
    }
    owner.booked_[index_] += work_;
  }

  ~Booking() {
    const std::lock_guard lock(owner_.bookings_mutex_);
    owner_.booked_[index_] -= work_;
  }

  Booking(const Booking&) = delete;
  Booking& operator=(const Booking&) = delete;

  [[nodiscard]] const device::Unit& unit() const { return owner_.device_.units()[index_]; }

 private:
  Accelerator& owner_;
  std::size_t index_ = 0;
  std::int64_t work_ = 0;
};

Accelerator::Accelerator(std::span<const compile::Plan> plans, device::Device device,
                         Clock::duration timeout, ThreadPool& pool, Timeline& timeline)
    : device_(std::move(device)),
      timeout_(timeout),
      pool_(pool),
      timeline_(timeline),
      booked_(device_.units().size()) {
  for (const compile::Plan& plan : plans) {
    const device::Device units = device_.with_shape(plan.shape);
    for (std::size_t index = 0; index < plan.stages.size(); ++index) {
      const auto* stage = std::get_if<compile::DeviceStage>(&plan.stages[index]);
      if (!stage) continue;
      const auto write = [&](std::span<std::uint8_t> bytes) {
        compile::pack_constants(plan, *stage, bytes, pool);
      };
      stages_[&std::get<compile::DeviceStage>(plans.front().stages[index])].push_back(
          {plan, *stage, units, units.seal(stage->constants_bytes, write)});
    }
  }
}

void Accelerator::check_some_unit_works() const {
  std::string troubles;
  for (const device::Unit& unit : device_.units()) {
    const auto trouble = unit.trouble();
    if (!trouble) return;
    if (troubles.empty()) troubles = fmt::format("{}: {}", unit.name(), *trouble);
  }
  fail(ErrorCode::device_unavailable, "no working unit is left ({})\nrun `ferry doctor`", troubles);
}

Accelerator::LoadedStage& Accelerator::loaded_on(const device::Unit& unit,
                                                 const compile::DeviceStage& stage) {
  return *std::ranges::find(stages_.at(&stage), unit.shape(),
                            [](const LoadedStage& loaded) { return loaded.plan.shape; });
}

const device::Program& Accelerator::program_for(LoadedStage& loaded, std::int64_t images) {
  const std::lock_guard lock(programs_mutex_);
  if (!loaded.programs.contains(images)) {
    isa::Program program;
    pool_.run([&] { program = compile::schedule(loaded.plan, loaded.stage, images).program; });
    loaded.programs.emplace(images, loaded.units.load(program, loaded.constants));
  }
  return loaded.programs.at(images);
}

Accelerator::Result Accelerator::run(const compile::DeviceStage& stage, std::int64_t images,
                                     const Fill& fill) {
  for (std::size_t attempts_left = booked_.size();; --attempts_left) {
    const Booking booking(*this, images);
    try {
      return run_on(booking.unit(), loaded_on(booking.unit(), stage), images, fill);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::device_unavailable || attempts_left == 0) throw;
    }
  }
}

Accelerator::Result Accelerator::run_on(const device::Unit& unit, LoadedStage& loaded,
                                        std::int64_t images, const Fill& fill) {
  const device::Program& program = program_for(loaded, images);
  device::HostBuffer input = unit.allocate_input(program);
  if (!fill(loaded.stage, input.bytes())) return {loaded.stage};

  device::DeviceBuffer sent;
  timeline_.measure(Activity::upload, [&] { sent = std::move(input).to_device(); });
  device::Finished done = unit.run(program, std::move(sent), timeout_);
  timeline_.record_job(unit.name(), done.status, done.started, done.ended);

  device::HostBuffer output;
  timeline_.measure(Activity::download, [&] { output = std::move(done.output).to_host(); });
  return {loaded.stage, std::move(output)};
}

}  // namespace ferry::execute
