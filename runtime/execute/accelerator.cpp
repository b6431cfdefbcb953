#include "execute/accelerator.h"

#include <optional>

#include "base/fail.h"

namespace ferry::execute {

/// A place on the least busy unit that works. Ties go to the first, whose buffers are warm.
class Accelerator::Booking {
 public:
  explicit Booking(Accelerator& owner) : owner_(owner) {
    const std::lock_guard lock(owner.bookings_mutex_);
    std::optional<std::size_t> best;
    while (!best) {
      owner.check_some_unit_works();
      for (std::size_t i = 0; i < owner.bookings_.size(); ++i) {
        if (owner.device_.units()[i].trouble()) continue;
        if (!best || owner.bookings_[i] < owner.bookings_[*best]) best = i;
      }
    }
    index_ = *best;
    ++owner.bookings_[index_];
  }

  ~Booking() {
    const std::lock_guard lock(owner_.bookings_mutex_);
    --owner_.bookings_[index_];
  }

  Booking(const Booking&) = delete;
  Booking& operator=(const Booking&) = delete;

  [[nodiscard]] const device::Unit& unit() const { return owner_.device_.units()[index_]; }

 private:
  Accelerator& owner_;
  std::size_t index_ = 0;
};

Accelerator::Accelerator(const compile::Plan& plan, device::Device device, Clock::duration timeout,
                         ThreadPool& pool, Timeline& timeline)
    : plan_(plan),
      device_(std::move(device)),
      timeout_(timeout),
      pool_(pool),
      timeline_(timeline),
      bookings_(device_.units().size()) {
  for (const compile::Stage& any : plan.stages) {
    const auto* stage = std::get_if<compile::DeviceStage>(&any);
    if (!stage) continue;
    const auto write = [&](std::span<std::uint8_t> bytes) {
      compile::pack_constants(plan, *stage, bytes, pool);
    };
    stages_.emplace(stage, LoadedStage{device_.seal(stage->constants_bytes, write)});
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

const device::Program& Accelerator::program_for(const compile::DeviceStage& stage,
                                                std::int64_t images) {
  const std::lock_guard lock(programs_mutex_);
  LoadedStage& loaded = stages_.at(&stage);
  if (!loaded.programs.contains(images)) {
    isa::Program program;
    pool_.run([&] { program = compile::schedule(plan_, stage, images).program; });
    loaded.programs.emplace(images, device_.load(program, loaded.constants));
  }
  return loaded.programs.at(images);
}

device::HostBuffer Accelerator::run(const compile::DeviceStage& stage, std::int64_t images,
                                    const Fill& fill) {
  const device::Program& program = program_for(stage, images);
  for (std::size_t attempts_left = bookings_.size();; --attempts_left) {
    const Booking booking(*this);
    try {
      return run_on(booking.unit(), program, fill);
    } catch (const Error& error) {
      if (error.code() != ErrorCode::device_unavailable || attempts_left == 0) throw;
    }
  }
}

device::HostBuffer Accelerator::run_on(const device::Unit& unit, const device::Program& program,
                                       const Fill& fill) {
  device::HostBuffer input = unit.allocate_input(program);
  if (!fill(input.bytes())) return {};

  device::DeviceBuffer sent;
  timeline_.measure(Activity::upload, [&] { sent = std::move(input).to_device(); });
  device::Finished done = unit.submit(program, std::move(sent), timeout_).wait();
  timeline_.record_job(unit.name(), done.status, done.started, done.ended);

  device::HostBuffer output;
  timeline_.measure(Activity::download, [&] { output = std::move(done.output).to_host(); });
  return output;
}

}  // namespace ferry::execute
