#pragma once

#include <array>
#include <chrono>
#include <cstdint>
#include <filesystem>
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
  std::map<std::string, std::int64_t> jobs;  // By unit.
  isa::Status counters;                      // Only its cycle counts mean anything.
};

/// Where time went. Any thread may call it.
class Timeline {
 public:
  /// Only if `tracing` is each interval kept, for write_trace().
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

  /// Writes Chrome's JSON trace format, which Perfetto opens: a track a thread and a track a unit.
  void write_trace(const std::filesystem::path& path) const;

 private:
  struct Interval {
    Activity activity;
    std::size_t track;
    Clock::time_point start;
    Clock::time_point end;
  };

  void record(Activity activity, Clock::time_point start, Clock::time_point end);
  void keep(Activity activity, const std::string& track, Clock::time_point start,
            Clock::time_point end);

  const bool tracing_;
  const Clock::time_point origin_ = Clock::now();
  mutable std::mutex mutex_;
  Totals totals_;
  std::map<std::string, std::size_t> tracks_;
  std::vector<Interval> intervals_;
};

}  // namespace ferry::execute
