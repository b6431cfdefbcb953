#pragma once

#include <filesystem>
#include <optional>
#include <string>
#include <vector>

namespace ferry::hub {

/// A file of a Hugging Face repository, fixed for good.
struct PinnedFile {
  std::string repository;
  std::string revision;  // A commit.
  std::string name;
  std::string sha256;
};

/// A named model: one JSON file in models/.
struct Recipe {
  std::string name;
  std::string description;
  std::string licence;
  PinnedFile weights;
  std::vector<PinnedFile> configuration;  // Beside the weights.
  std::optional<PinnedFile> labels;       // If the configuration has none.
  std::filesystem::path calibration_table;
};

/// The recipes in $FERRY_MODELS, or else those installed or built with Ferry, sorted by name.
std::vector<Recipe> read_recipes();

}  // namespace ferry::hub
