#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "cache/cache.h"
#include "ferry/options.h"
#include "graph/network.h"
#include "hub/locate.h"
#include "import/import.h"

namespace ferry::load {

/// The files that a model's name stands for, and the network in them. That is read when it is first
/// needed, so a model whose quantised form is cached is never imported.
class Source {
 public:
  /// Finds the model, and downloads it if need be. `cache` may be null, and must outlive this.
  Source(std::string name, const Options& options, std::uint64_t memory_limit,
         const cache::Cache* cache);

  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] const hub::LocalModel& files() const { return files_; }
  [[nodiscard]] const import::ImportOptions& import_options() const { return import_options_; }

  /// Call it before network().
  void use_edition(Edition edition);

  /// As the files hold it, with the user's head, but without the user's preprocessing, labels and
  /// task.
  const Network& network();

  [[nodiscard]] bool is_onnx() const;
  [[nodiscard]] bool is_model_file() const;
  /// Whether it is a .ferry file that is already quantised.
  bool is_compiled();

  const std::string& weights_sha256();

  /// Throws if the model's files have been written to since they were found. The network and the
  /// checksums are read at different times, and must be of the same model.
  void check_unchanged() const;

 private:
  [[nodiscard]] std::filesystem::path weights_file() const;
  void check_weights_fit() const;
  [[nodiscard]] Network read() const;

  std::string name_;
  const cache::Cache* cache_;
  hub::LocalModel files_;
  import::ImportOptions import_options_;
  std::vector<std::pair<std::filesystem::path, std::string>> stamps_;
  std::optional<Edition> edition_;
  std::optional<Network> network_;
};

}  // namespace ferry::load
