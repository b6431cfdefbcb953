#pragma once

#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <string_view>

#include "base/progress.h"
#include "cache/cache.h"
#include "hub/recipe.h"

namespace ferry::hub {

/// What finding a model may touch.
struct Access {
  bool network = true;  // $HF_HUB_OFFLINE also forbids it.
  /// With none, neither it nor the hub's cache is used, so only files and folders can be found.
  const cache::Cache* cache = nullptr;
  Progress progress;
  /// Sees the folder of a repository's config.json, and may throw to spare downloading its weights.
  std::function<void(const std::filesystem::path&)> check_configuration;
};

/// A model on this machine.
struct LocalModel {
  /// What to import: the file that was named, or a folder with config.json and the weights.
  std::filesystem::path path;
  /// For a folder or a .safetensors file, the weights' SHA-256. Otherwise empty: see file_sha256().
  std::string weights_sha256;
  /// The table that Ferry ships for these weights, however they were named.
  std::optional<std::filesystem::path> calibration_table;
  /// For read_labels(), if the model names no classes itself and its names could be had.
  std::optional<std::filesystem::path> labels;
  /// For the user, if they could not.
  std::string note;
};

/// Finds a file, a folder, a recipe's name or a Hugging Face id ("owner/name", or
/// "owner/name@revision"), and downloads what is missing. A model that is already here costs
/// neither a request nor a pass over its weights.
LocalModel locate_model(std::string_view name, const Access& access);

/// Where the recipe's weights are in the hub's cache, if they have been downloaded.
std::optional<std::filesystem::path> downloaded_weights(const Recipe& recipe);

}  // namespace ferry::hub
