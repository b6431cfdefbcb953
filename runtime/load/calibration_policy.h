#pragma once

#include <filesystem>
#include <optional>

#include "execute/executor.h"
#include "load/extras.h"
#include "load/samples.h"
#include "load/source.h"
#include "quantize/calibration.h"

namespace ferry::load {

/// Decides where a float model's scales come from. In order: a table, given or shipped; samples;
/// the model's own; and noise, if only its speed matters.
class CalibrationPolicy {
 public:
  /// A table sets the source's edition. The references must outlive this.
  CalibrationPolicy(Source& source, const Options& options, const Extras& extras,
                    const execute::Setup& setup);

  [[nodiscard]] quantize::ActivationWidth width() const;
  [[nodiscard]] const std::optional<std::filesystem::path>& table() const { return table_; }
  [[nodiscard]] bool has_samples() const;
  /// Whether calibration() has anything but noise to go on.
  bool has_scales();

  SampleFiles sample_files();
  /// Null unless has_samples().
  const SampleSet* samples();

  /// Found when it is first asked for.
  const quantize::Calibration& calibration();
  /// For a model that will not be calibrated.
  void note_unused_widening() const;

 private:
  quantize::Calibration find();
  quantize::Calibration read_table(const std::filesystem::path& path);
  quantize::Calibration calibrate(const quantize::Samples& inputs, quantize::ActivationWidth bits);

  Source& source_;
  const Options& options_;
  const Extras& extras_;
  const execute::Setup& setup_;
  std::optional<std::filesystem::path> table_;
  std::optional<SampleSet> samples_;
  std::optional<quantize::Calibration> calibration_;
};

}  // namespace ferry::load
