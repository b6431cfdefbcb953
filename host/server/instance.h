#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "ferry/model.h"

namespace ferry::server {

/// Where a model's time has gone.
struct Usage {
  struct Unit {
    std::int64_t jobs = 0;
    double seconds = 0;
  };

  std::map<std::string, double> seconds;  // By activity, summed over threads and units.
  std::map<std::string, Unit> units;
};

/// The cards and units at one moment, by names such as "xrt:0" and "xrt:0/ferry_engine_1".
struct Hardware {
  struct Card {
    std::int64_t memory = 0;
    std::int64_t memory_used = 0;
    std::optional<std::int64_t> celsius;
    std::optional<double> watts;
  };

  std::map<std::string, Card> cards;
  std::map<std::string, bool> units;  // Whether each takes jobs.
};

enum class Layout { channels_first, channels_last };

/// An open model, with what the public API does not tell of it. Any thread may call the functions.
struct Instance {
  Model model;
  std::map<std::string, Layout> layouts = {};  // Of the inputs that hold pictures.
  bool takes_batches = true;
  std::function<bool()> is_ready = [] { return true; };
  /// What it has used since the last call.
  std::function<Usage()> take_usage = [] { return Usage{}; };
  /// Adds its own cards and units, which other models may share.
  std::function<void(Hardware&)> add_hardware = [](Hardware& /*all*/) {};
};

}  // namespace ferry::server
