#include "hub/recipe.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/environment.h"
#include "base/fail.h"
#include "base/file.h"
#include "base/installation.h"
#include "base/json.h"
#include "cache/checksum.h"

namespace ferry::hub {
namespace fs = std::filesystem;
namespace {

using nlohmann::json;

constexpr int kRecipeVersion = 1;

/// `source` says where `file` is.
PinnedFile pinned(const json& source, const json& file) {
  PinnedFile result = {source.at("repository"), source.at("revision"), file.at("file"),
                       file.at("sha256")};
  if (result.sha256.size() != cache::kSha256Digits || !cache::is_hexadecimal(result.sha256)) {
    fail(ErrorCode::invalid_data, "\"{}\" is not a SHA-256 in lower case", result.sha256);
  }
  return result;
}

Recipe parse_recipe(const json& document, const fs::path& folder) {
  if (const int version = document.at("version"); version != kRecipeVersion) {
    fail(ErrorCode::unsupported, "is a recipe of version {}, and this Ferry reads version {}",
         version, kRecipeVersion);
  }
  Recipe recipe = {.name = document.at("name"),
                   .description = document.at("description"),
                   .licence = document.at("licence"),
                   .weights = pinned(document, document.at("weights")),
                   .calibration_table = folder / document.at("calibration").get<std::string>()};
  for (const json& file : document.at("configuration")) {
    recipe.configuration.push_back(pinned(document, file));
  }
  if (document.contains("labels")) recipe.labels = pinned(document["labels"], document["labels"]);
  return recipe;
}

Recipe read_recipe(const fs::path& path) {
  const std::string text = read_file(path, 1 << 20);
  return with_context(path.native(), [&] {
    return read_json(text, [&](const json& it) { return parse_recipe(it, path.parent_path()); });
  });
}

}  // namespace

std::vector<Recipe> read_recipes() {
  const fs::path folder =
      path_variable({"FERRY_MODELS"}).value_or(installation_prefix() / "share/ferry/models");
  std::vector<Recipe> recipes;
  for (const fs::path& entry : children(folder)) {
    if (entry.extension() == ".json") recipes.push_back(read_recipe(entry));
  }
  std::ranges::sort(recipes, {}, &Recipe::name);
  return recipes;
}

}  // namespace ferry::hub
