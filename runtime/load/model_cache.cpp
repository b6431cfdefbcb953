#include "load/model_cache.h"

#include <fmt/format.h>

#include "cache/checksum.h"
#include "load/metadata.h"
#include "quantize/quantize.h"
#include "store/model_file.h"

namespace ferry::load {
namespace {

namespace fs = std::filesystem;

std::string describe(const import::ImportOptions& options) {
  std::string text = fmt::format("from {} to {} head {}", fmt::join(options.inputs, "\n"),
                                 fmt::join(options.outputs, "\n"), static_cast<int>(options.head));
  for (const auto& [name, shape] : options.input_shapes) {
    text += fmt::format("\n{}={}", name, fmt::join(shape, "x"));
  }
  return text;
}

std::string describe(const Preprocessing& steps) {
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {} {} {} {} {}", steps.resize_shorter,
                     steps.resize_height, steps.resize_width, steps.crop, steps.crop_rounds_down,
                     static_cast<int>(steps.interpolation), steps.antialias, steps.bgr, steps.scale,
                     fmt::join(steps.mean, ","), fmt::join(steps.deviation, ","), steps.depth,
                     static_cast<int>(steps.fit), steps.fill, steps.top_left);
}

}  // namespace

std::optional<CachedModel> CachedModel::find(const cache::Cache& cache, Source& source,
                                             CalibrationPolicy& policy, const Options& options,
                                             const Extras& extras) {
  if (options.random_weights || source.is_model_file() || extras.afresh) return std::nullopt;
  if (!policy.table() && !policy.has_samples()) return std::nullopt;

  std::string key =
      fmt::format("{} {} {} {} {}\n", import::kImporterRevision, quantize::kQuantizerRevision,
                  source.weights_sha256(), static_cast<int>(options.precision),
                  describe(source.import_options()));
  const auto files = import::source_files(source.files().path, source.import_options());
  for (std::size_t i = 1; i < files.size(); ++i) key += cache::file_sha256(files[i], &cache);
  for (const std::string& layer : options.widen) key += fmt::format("widen {}\n", layer);
  if (const auto& table = policy.table()) {
    key += cache::file_sha256(*table, &cache);
  } else {
    key += fingerprint(policy.sample_files());
    key += describe(
        choose_preprocessing(source, source.network(), options, extras).value_or(Preprocessing{}));
    if (extras.holdout) key += fmt::format(" holdout {}", *extras.holdout);
  }
  return CachedModel(cache, options,
                     cache.path("models", fs::path(source.name()).stem().string() + ".ferry", key));
}

std::optional<Network> CachedModel::read() const {
  if (std::error_code error; !fs::exists(path_, error)) return std::nullopt;
  try {
    return store::read_model_file(path_);
  } catch (const Error& error) {
    options_->note(fmt::format("rebuilding a damaged cache entry: {}", error.what()));
    return std::nullopt;
  }
}

void CachedModel::write(const Network& network) const {
  const auto problem =
      cache_->store(path_, [&](const fs::path& path) { store::write_model_file(path, network); });
  if (problem) options_->note(fmt::format("not cached: {}", *problem));
}

}  // namespace ferry::load
