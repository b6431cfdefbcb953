#pragma once

#include <filesystem>
#include <optional>

#include "load/calibration_policy.h"

namespace ferry::load {

/// The place in Ferry's cache for one quantised model. Its name holds all that the model depends
/// on, so an entry is never stale. Trouble with the cache is only ever a note.
class CachedModel {
 public:
  /// Nothing if this model is not one to cache. `cache` and `options` must outlive the result.
  static std::optional<CachedModel> find(const cache::Cache& cache, Source& source,
                                         CalibrationPolicy& policy, const Options& options,
                                         const Extras& extras);

  [[nodiscard]] std::optional<Network> read() const;
  void write(const Network& network) const;

 private:
  CachedModel(const cache::Cache& cache, const Options& options, std::filesystem::path path)
      : cache_(&cache), options_(&options), path_(std::move(path)) {}

  const cache::Cache* cache_;
  const Options* options_;
  std::filesystem::path path_;
};

}  // namespace ferry::load
