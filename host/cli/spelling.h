#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace ferry::cli {

/// The known word that `typed` is likeliest to be a slip for, or the start of, if any is near
/// enough. Case and leading dashes do not count.
std::optional<std::string> closest_spelling(std::string_view typed,
                                            const std::vector<std::string>& known);

}  // namespace ferry::cli
