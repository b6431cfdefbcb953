#pragma once

#include <functional>
#include <string>
#include <string_view>
#include <vector>

// The forms that ground-truth files come in. read_truth_file() gives their rows a meaning.

namespace ferry::data {

struct TruthRow {
  std::size_t line = 0;  // 0 in JSON.
  std::string file;      // With forward slashes. Empty in all rows of a list of classes alone.
  std::string value;     // A number or a name.
};

/// Finds the delimiter, the columns and the header by where the names that `is_image` knows are.
std::vector<TruthRow> parse_truth(std::string_view text,
                                  const std::function<bool(std::string_view)>& is_image);

}  // namespace ferry::data
