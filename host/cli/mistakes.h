#pragma once

#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <utility>

#include "cli/report.h"
#include "data/labels.h"

// Where `ferry eval` finds a model wrong, whatever its task.

namespace ferry::cli {

/// Absent if the class has no name.
Datum label_of(const data::Labels& labels, std::int64_t index);

/// How often each true class was given each answer.
using Confusion = std::map<std::pair<std::int64_t, std::int64_t>, std::int64_t>;

Datum confusion_json(const Confusion& confusion, const data::Labels& labels);

/// Worst first, and otherwise in the order of adding.
class WrongPhotos {
 public:
  void add(const std::filesystem::path& file, double badness, Fields details);

  /// An object for each: "file", and its details.
  [[nodiscard]] Datum json() const;

  /// The first few as data URLs, each centred in a tile of one size. One that can no longer be read
  /// is null.
  [[nodiscard]] Datum thumbnails() const;

 private:
  std::multimap<double, std::pair<std::filesystem::path, Datum>, std::greater<>> photos_;
};

}  // namespace ferry::cli
