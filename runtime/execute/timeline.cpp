#include "execute/timeline.h"

#include <unistd.h>

#include <utility>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"

namespace ferry::execute {
namespace {

/// A longer trace keeps its beginning, so that tracing cannot use up memory.
constexpr std::size_t kMostIntervals = 1'000'000;

double microseconds(Clock::duration time) {
  return std::chrono::duration<double, std::micro>(time).count();
}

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
  totals_.counters.cycles += status.cycles;
  totals_.counters.busy_cycles += status.busy_cycles;
  totals_.counters.weight_cycles += status.weight_cycles;
  totals_.counters.transfer_cycles += status.transfer_cycles;
  if (tracing_) keep(Activity::compute, unit, start, end);
}

void Timeline::keep(Activity activity, const std::string& track, Clock::time_point start,
                    Clock::time_point end) {
  if (intervals_.size() == kMostIntervals) return;
  const std::size_t number = tracks_.try_emplace(track, tracks_.size() + 1).first->second;
  intervals_.push_back({activity, number, start, end});
}

Totals Timeline::take_totals() {
  const std::lock_guard lock(mutex_);
  return std::exchange(totals_, {});
}

void Timeline::write_trace(const std::filesystem::path& path) const {
  const std::lock_guard lock(mutex_);
  std::string json =
      R"({"traceEvents": [{"ph": "M", "pid": 1, "name": "process_name", "args": {"name": "ferry"}})";
  for (const auto& [name, track] : tracks_) {
    json += ",\n";
    json += fmt::format(
        R"({{"ph": "M", "pid": 1, "tid": {}, "name": "thread_name", "args": {{"name": {}}}}})",
        track, json_string(name));
  }
  for (const Interval& interval : intervals_) {
    json += ",\n";
    json += fmt::format(
        R"({{"ph": "X", "pid": 1, "tid": {}, "name": "{}", "ts": {:.3f}, "dur": {:.3f}}})",
        interval.track, kActivityNames[static_cast<std::size_t>(interval.activity)],
        microseconds(interval.start - origin_), microseconds(interval.end - interval.start));
  }
  json += "]}\n";
  write_file(path, bytes_of(json));
}

}  // namespace ferry::execute
