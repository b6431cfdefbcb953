#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>

#include "server/http.h"
#include "server/instance.h"

namespace ferry::server {

/// What has been counted for one model's name. Any thread may call it.
class Metrics {
 public:
  static constexpr std::array kBuckets = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                          0.25,  0.5,    1.0,   2.5,  5.0,   10.0};

  struct Counts {
    std::map<Status, std::int64_t> requests = {{Status::ok, 0}};
    std::int64_t running = 0;
    std::int64_t samples = 0;
    double seconds = 0;
    std::array<std::int64_t, kBuckets.size()> within = {};
    std::int64_t failed_loads = 0;
    Usage usage;
  };

  /// Of an inference request.
  void begin();
  void end(Status status, std::int64_t samples, double seconds);

  void count_failed_load();
  void add(const Usage& usage);

  /// With what `instance`, if there is one, has used so far.
  Counts read(const Instance* instance);

 private:
  std::mutex mutex_;
  Counts counts_;
};

}  // namespace ferry::server
