#include "base/environment.h"

#include <pwd.h>
#include <strings.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cstdlib>

namespace ferry::inline base {
namespace fs = std::filesystem;
namespace {

fs::path home_folder() {
  if (const auto home = variable({"HOME"})) return *home;
  passwd entry{};
  passwd* found = nullptr;
  std::array<char, 4096> strings{};
  ::getpwuid_r(::geteuid(), &entry, strings.data(), strings.size(), &found);
  return found != nullptr ? found->pw_dir : "/nonexistent";
}

}  // namespace

std::optional<std::string> variable(std::initializer_list<const char*> names) {
  for (const char* name : names) {
    const char* value = std::getenv(name);
    if (value != nullptr && *value != '\0') return value;
  }
  return std::nullopt;
}

std::optional<fs::path> path_variable(std::initializer_list<const char*> names) {
  const std::optional<std::string> value = variable(names);
  if (!value) return std::nullopt;
  if (*value == "~" || value->starts_with("~/")) return home_folder().string() + value->substr(1);
  return *value;
}

bool variable_is_on(const char* name) {
  const std::string value = variable({name}).value_or("");
  return std::ranges::any_of(std::array{"1", "on", "yes", "true"},
                             [&](const char* on) { return ::strcasecmp(value.c_str(), on) == 0; });
}

fs::path user_cache_folder() {
  const std::optional<fs::path> chosen = path_variable({"XDG_CACHE_HOME"});
  return chosen ? *chosen : home_folder() / ".cache";
}

}  // namespace ferry::inline base
