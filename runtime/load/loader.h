#pragma once

#include <optional>
#include <string>

#include "data/labels.h"
#include "load/calibration_policy.h"
#include "load/source.h"

// Loading takes a model from its name to a Network that is ready to run. Source finds and reads the
// files, CalibrationPolicy supplies the scales, CachedModel saves doing that twice, and metadata.h
// adds preprocessing and labels. Loader only puts those steps in order.

namespace ferry::load {

class Loader {
 public:
  /// Finds the model, and downloads it if need be.
  Loader(std::string name, Options options, Extras extras, execute::Setup setup);
  Loader(const Loader&) = delete;
  Loader& operator=(const Loader&) = delete;

  /// In float. For a .ferry file, with the weights that it really has.
  Network floating();

  /// Ready for the device. Throws limit_exceeded, before it spends the memory, if it would not fit.
  Network quantized();

  /// As quantized(), but only an outline() if there is nothing to calibrate with.
  Network quantized_or_outlined();

  Source& source() { return source_; }
  CalibrationPolicy& policy() { return policy_; }

  /// Those of the Network that was returned last.
  [[nodiscard]] const data::Labels& labels() const { return labels_; }
  [[nodiscard]] const execute::Setup& setup() const { return setup_; }

 private:
  Network with_metadata(Network network);
  Network with_graph(Graph graph);
  void check_fit();

  const Options options_;
  const Extras extras_;
  const execute::Setup setup_;
  const std::optional<cache::Cache> cache_;
  Source source_;
  CalibrationPolicy policy_;
  data::Labels labels_;
};

}  // namespace ferry::load
