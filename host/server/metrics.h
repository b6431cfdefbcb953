#pragma once

#include <array>
#include <cstdint>
#include <map>
#include <mutex>
#include <string>

#include "server/http.h"

namespace ferry::server {

/// One model's inference requests. Any thread may call it.
class Metrics {
 public:
  void begin();
  void end(Status status, std::int64_t samples, double seconds);

  /// Prometheus's text format, for each named model.
  static std::string text(const std::map<std::string, const Metrics*>& models);

 private:
  static constexpr std::array kBuckets = {0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1,
                                          0.25,  0.5,    1.0,   2.5,  5.0,   10.0};
  struct Counts {
    std::map<Status, std::int64_t> requests = {{Status::ok, 0}};
    std::int64_t running = 0;
    std::int64_t samples = 0;
    double seconds = 0;
    std::array<std::int64_t, kBuckets.size()> within = {};
  };

  mutable std::mutex mutex_;
  Counts counts_;
};

}  // namespace ferry::server
