#include "server/metrics.h"

namespace ferry::server {

void Metrics::begin() {
  const std::lock_guard lock(mutex_);
  ++counts_.running;
}

void Metrics::end(Status status, std::int64_t samples, double seconds) {
  const std::lock_guard lock(mutex_);
  --counts_.running;
  ++counts_.requests[status];
  if (status != Status::ok) return;
  counts_.samples += samples;
  counts_.seconds += seconds;
  for (std::size_t i = 0; i < kBuckets.size(); ++i) {
    if (seconds <= kBuckets[i]) ++counts_.within[i];
  }
}

void Metrics::count_failed_load() {
  const std::lock_guard lock(mutex_);
  ++counts_.failed_loads;
}

void Metrics::add(const Usage& usage) {
  const std::lock_guard lock(mutex_);
  for (const auto& [activity, seconds] : usage.seconds) counts_.usage.seconds[activity] += seconds;
  for (const auto& [name, unit] : usage.units) {
    counts_.usage.units[name].jobs += unit.jobs;
    counts_.usage.units[name].seconds += unit.seconds;
  }
}

Metrics::Counts Metrics::read(const Instance* instance) {
  if (instance != nullptr) add(instance->take_usage());
  const std::lock_guard lock(mutex_);
  return counts_;
}

}  // namespace ferry::server
