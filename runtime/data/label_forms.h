#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

// The forms that label files come in. read_labels() fits what they give to a model.

namespace ferry::data {

inline constexpr std::int64_t kImageNetWithBackground = 1001;

/// How many title and header rows may come before the data.
inline constexpr std::size_t kMaxTitleRows = 8;

struct LabelEntry {
  std::optional<std::int64_t> number;  // All of a file's entries have one, or none has.
  std::string id;
  std::string name;
};

/// `classes` settles only whether a first line is a title.
std::vector<LabelEntry> parse_label_lines(std::string_view text, std::int64_t classes);

/// Gives nothing if the text does not start as JSON does.
std::optional<std::vector<LabelEntry>> parse_label_json(std::string_view text);

/// Such as n01440764.
bool is_wordnet_id(std::string_view text);

/// Such as "label" or "Class name".
bool is_class_heading(std::string_view text);

/// Such as "background" or "dummy": the class that TensorFlow's ImageNet models put first.
bool is_background(std::string_view name);

}  // namespace ferry::data
