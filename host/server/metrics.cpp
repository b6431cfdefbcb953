#include "server/metrics.h"

#include <fmt/format.h>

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

std::string Metrics::text(const std::map<std::string, const Metrics*>& models) {
  const auto heading = [](std::string_view name, std::string_view type, std::string_view help) {
    return fmt::format("# HELP ferry_{0} {2}\n# TYPE ferry_{0} {1}\n", name, type, help);
  };
  std::string requests = heading("requests_total", "counter", "Inference requests answered.");
  std::string running = heading("requests_in_flight", "gauge", "Requests queued or running.");
  std::string samples = heading("samples_total", "counter", "Images or samples inferred.");
  std::string seconds = heading("request_seconds", "histogram", "Time to a successful answer.");

  for (const auto& [model, metrics] : models) {
    const auto line = [&name = model](std::string_view series, auto value,
                                      std::string labels = {}) {
      return fmt::format("ferry_{}{{model=\"{}\"{}}} {}\n", series, name, labels, value);
    };
    const std::lock_guard lock(metrics->mutex_);
    const Counts& counts = metrics->counts_;
    for (const auto& [status, count] : counts.requests) {
      requests +=
          line("requests_total", count, fmt::format(",code=\"{}\"", static_cast<unsigned>(status)));
    }
    running += line("requests_in_flight", counts.running);
    samples += line("samples_total", counts.samples);
    for (std::size_t i = 0; i < kBuckets.size(); ++i) {
      seconds +=
          line("request_seconds_bucket", counts.within[i], fmt::format(",le=\"{}\"", kBuckets[i]));
    }
    const std::int64_t successes = counts.requests.at(Status::ok);
    seconds += line("request_seconds_bucket", successes, ",le=\"+Inf\"") +
               line("request_seconds_sum", counts.seconds) +
               line("request_seconds_count", successes);
  }
  return requests + running + samples + seconds;
}

}  // namespace ferry::server
