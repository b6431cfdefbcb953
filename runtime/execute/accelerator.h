#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <mutex>
#include <span>
#include <vector>

#include "compile/plan.h"
#include "device/device.h"
#include "execute/timeline.h"

namespace ferry::execute {

/// A plan's device stages, loaded on a device. Any thread may call it.
class Accelerator {
 public:
  /// Writes a job's input, and says whether there is anything in it to run.
  using Fill = std::function<bool(std::span<std::uint8_t>)>;

  /// Packs and seals the constants. The references must outlive this.
  Accelerator(const compile::Plan& plan, device::Device device, Clock::duration timeout,
              ThreadPool& pool, Timeline& timeline);

  /// Runs a stage on the least busy unit, and returns its output, or an empty buffer if `fill`
  /// declined. If that unit is set aside before the job starts, `fill` is called again for another.
  device::HostBuffer run(const compile::DeviceStage& stage, std::int64_t images, const Fill& fill);

  /// Throws device_unavailable, with each unit's trouble, if none takes jobs.
  void check_some_unit_works() const;

 private:
  struct LoadedStage {
    device::Constants constants;
    std::map<std::int64_t, device::Program> programs;  // By batch size, as each is first needed.
  };
  class Booking;

  const device::Program& program_for(const compile::DeviceStage& stage, std::int64_t images);
  device::HostBuffer run_on(const device::Unit& unit, const device::Program& program,
                            const Fill& fill);

  const compile::Plan& plan_;
  const device::Device device_;
  const Clock::duration timeout_;
  ThreadPool& pool_;
  Timeline& timeline_;

  std::mutex programs_mutex_;
  std::map<const compile::DeviceStage*, LoadedStage> stages_;

  std::mutex bookings_mutex_;
  std::vector<int> bookings_;  // By unit: the jobs that are being filled, queued or run for it.
};

}  // namespace ferry::execute
