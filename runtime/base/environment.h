#pragma once

#include <filesystem>
#include <initializer_list>
#include <optional>
#include <string>

namespace ferry::inline base {

/// The first of these variables that is set and not empty.
std::optional<std::string> variable(std::initializer_list<const char*> names);

/// The same, with a leading "~" as the home folder.
std::optional<std::filesystem::path> path_variable(std::initializer_list<const char*> names);

/// Whether the variable is 1, on, yes or true.
bool variable_is_on(const char* name);

/// $XDG_CACHE_HOME, or ~/.cache.
std::filesystem::path user_cache_folder();

}  // namespace ferry::inline base
