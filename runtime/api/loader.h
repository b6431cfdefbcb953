#pragma once

#include <cstddef>
#include <filesystem>
#include <functional>
#include <map>
#include <optional>
#include <string>

#include "api/samples.h"
#include "data/labels.h"
#include "engine/engine.h"
#include "ferry/options.h"
#include "graph/network.h"
#include "hub/locate.h"
#include "import/import.h"

namespace ferry::api {

/// What the command line can ask for, and Options cannot.
struct Extras {
  /// Changes the preprocessing that the model or Options::preprocessing gives.
  std::function<void(Preprocessing&)> adjust;
  /// Calibration data by input name, in place of Options::calibrate.
  std::map<std::string, std::filesystem::path> sample_files;
  std::optional<std::size_t> holdout;
  /// The answers do not matter, so a model with no calibration is calibrated on noise.
  bool timing_only = false;
  /// Quantise again, and cache nothing.
  bool afresh = false;
};

/// Takes a model from its name to a Network, with the user's preprocessing and labels. Each step is
/// taken when it is first needed, so a cached model is never imported.
class Loader {
 public:
  /// Finds the model, and downloads it if need be.
  Loader(std::string name, Options options, Extras extras, engine::Setup setup);

  /// In float. For a .ferry file, with the weights that it really has.
  Network floating();

  /// Ready for the device. Throws limit_exceeded, before it spends the memory, if it would not fit.
  Network quantized();

  /// As quantized(), but only an outline() if there is nothing to calibrate with.
  Network quantized_or_outlined();

  /// Whether the source is a quantised .ferry file.
  bool is_compiled();

  /// What quantized() uses, found anew or read from a table.
  const Calibration& calibration();

  /// Null unless there are samples to calibrate on.
  const SampleSet* samples();

  const std::string& weights_sha256();

  /// Those of the Network that was returned last.
  [[nodiscard]] const Labels& labels() const { return labels_; }
  [[nodiscard]] const engine::Setup& setup() const { return setup_; }

 private:
  const Network& source();
  Network dressed(Network network);
  [[nodiscard]] std::optional<Preprocessing> preprocessing_for(const Network& network) const;

  [[nodiscard]] ActivationWidth width() const;
  [[nodiscard]] bool has_samples() const;
  SampleFiles sample_files();
  Calibration find_calibration();
  Calibration read_table();
  void check_fit();

  std::optional<std::filesystem::path> cache_entry();
  std::optional<Network> read_cached(const std::filesystem::path& entry);

  void note(std::string_view text) const;
  [[nodiscard]] const Cache* cache() const { return cache_ ? &*cache_ : nullptr; }

  std::string name_;
  Options options_;
  Extras extras_;
  engine::Setup setup_;
  ImportOptions import_options_;
  std::optional<Cache> cache_;
  LocalModel local_;
  std::optional<std::filesystem::path> table_;

  std::optional<Network> source_;
  std::optional<SampleSet> samples_;
  std::optional<Calibration> calibration_;
  Labels labels_;
};

}  // namespace ferry::api
