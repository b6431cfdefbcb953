#pragma once

#include <optional>
#include <string>
#include <string_view>
#include <vector>

// CSV's quoting, through libcsv.

namespace ferry::inline base {

/// One row's cells. A stray quote stays in its cell.
std::vector<std::string> csv_cells(std::string_view row, char delimiter);

/// What is inside `text`, if that is exactly one quoted cell.
std::optional<std::string> csv_unquoted(std::string_view text);

std::string csv_quoted(std::string_view text);

}  // namespace ferry::inline base
