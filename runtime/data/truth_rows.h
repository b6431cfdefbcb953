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

/// The images that the truth is about.
struct ImageNames {
  std::size_t count = 0;
  std::function<bool(std::string_view)> contains;
};

/// Finds the delimiter, the header and the columns: by their headings, and by where the images'
/// names are. A column that is chosen by its place alone adds to `notes`.
std::vector<TruthRow> parse_truth(std::string_view text, const ImageNames& images,
                                  std::vector<std::string>& notes);

}  // namespace ferry::data
