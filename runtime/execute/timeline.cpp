#include "execute/timeline.h"

#include <fmt/core.h>
#include <unistd.h>

#include <utility>

namespace ferry::execute {
namespace {

/// A longer trace keeps its beginning, so that tracing cannot use up memory.
constexpr std::size_t kMostIntervals = 1'000'000;

}  // namespace

void Timeline::record(Activity activity, Clock::time_point start, Clock::time_point end) {
  const std::lock_guard lock(mutex_);
  totals_.time[static_cast<std::size_t>(activity)] += end - start;
  if (tracing_) keep(activity, fmt::format("thread {}", gettid()), start, end);
}

void Timeline::record_job(const std::string& unit, const isa::Status& status,
                          Clock::time_point start, Clock::time_point end) {
  const std::lock_guard lock(mutex_);
  totals_.time[static_cast<std::size_t>(Activity::compute)] += end - start;
  ++totals_.jobs[unit];
  totals_.busy[unit] += end - start;
  totals_.counters.cycles += status.cycles;
  totals_.counters.busy_cycles += status.busy_cycles;
  totals_.counters.weight_cycles += status.weight_cycles;
  totals_.counters.transfer_cycles += status.transfer_cycles;
  if (tracing_) keep(Activity::compute, unit, start, end);
}

void Timeline::keep(Activity activity, const std::string& track, Clock::time_point start,
                    Clock::time_point end) {
  if (trace_.intervals.size() == kMostIntervals) return;
  const std::size_t number =
      trace_.tracks.try_emplace(track, trace_.tracks.size() + 1).first->second;
  trace_.intervals.push_back({activity, number, start - origin_, end - start});
}

Totals Timeline::take_totals() {
  const std::lock_guard lock(mutex_);
  return std::exchange(totals_, {});
}

Trace Timeline::take_trace() {
  const std::lock_guard lock(mutex_);
  return std::exchange(trace_, {});
}

}  // namespace ferry::execute
