#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>
#include <string_view>
#include <vector>

#include "execute/clock.h"
#include "isa/description.h"

namespace ferry::execute {

/// What a batch's time goes to, in the order in which it does.
enum class Activity { decode, pack, upload, compute, download, unpack, host, deliver };

inline constexpr std::array<std::string_view, 8> kActivityNames = {
    "decode", "pack", "upload", "compute", "download", "unpack", "host", "deliver"};

/// Sums over all threads and units.
struct Totals {
  std::array<Clock::duration, kActivityNames.size()> time{};
  std::map<std::string, std::int64_t> jobs;     // By unit.
  std::map<std::string, Clock::duration> busy;  // Likewise.
  isa::Status counters;                         // Only its cycle counts mean anything.
};

/// What each thread and each unit did when.
struct Trace {
  struct Interval {
    Activity activity;
    std::size_t track;
    Clock::duration start;  // Since the timeline began.
    Clock::duration length;
  };

  std::map<std::string, std::size_t> tracks;  // Numbered from 1.
  std::vector<Interval> intervals;
};

/// Where time went. Any thread may call it.
class Timeline {
 public:
  /// Only if `tracing` is each interval kept, for take_trace().
  explicit Timeline(bool tracing) : tracing_(tracing) {}

  template <class Work>
  void measure(Activity activity, const Work& work) {
    const Clock::time_point start = Clock::now();
    work();
    record(activity, start, Clock::now());
  }

  void record_job(const std::string& unit, const isa::Status& status, Clock::time_point start,
                  Clock::time_point end);

  /// The sums since the last call.
  Totals take_totals();

  /// The intervals since the last call.
  Trace take_trace();

 private:
  void record(Activity activity, Clock::time_point start, Clock::time_point end);
  void keep(Activity activity, const std::string& track, Clock::time_point start,
            Clock::time_point end);

  const bool tracing_;
  const Clock::time_point origin_ = Clock::now();
  std::mutex mutex_;
  Totals totals_;
  Trace trace_;
};

}  // namespace ferry::execute
