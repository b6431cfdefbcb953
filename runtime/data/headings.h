#pragma once

#include <string_view>

// What a table's header says of its columns. Case, and underscores for spaces, do not count.

namespace ferry::data {

/// How surely a column holds the true class, from least to most.
enum class ClassHeading {
  none,
  loose,  // "category" or "name", which may be some other grouping.
  plain,  // "label", "class id" or "target".
  truth,  // "true label" or "ground truth".
};

ClassHeading class_heading(std::string_view text);

inline bool is_class_heading(std::string_view text) {
  return class_heading(text) != ClassHeading::none;
}

/// A heading that is an unlikely name for a class: "labels", but not "target" or "display".
bool is_only_a_heading(std::string_view text);

/// What pandas and R put above the rows' own numbers: nothing, or "Unnamed: 0".
bool is_unnamed_heading(std::string_view text);

/// That, or such as "index" or "#".
bool is_index_heading(std::string_view text);

/// Such as "file name" or "image_id".
bool is_file_heading(std::string_view text);

/// Such as "predicted_label" or "score".
bool is_prediction_heading(std::string_view text);

}  // namespace ferry::data
