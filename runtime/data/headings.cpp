#include "data/headings.h"

#include <algorithm>
#include <initializer_list>

#include "data/text_file.h"

namespace ferry::data {
namespace {

using Words = std::initializer_list<std::string_view>;

/// Whether `text` is one of `subjects`, alone or with an ending such as "s" or " id".
bool is_about(std::string_view text, Words subjects) {
  const std::string folded = fold_name(text.substr(0, text.find_last_not_of(": ") + 1));
  return std::ranges::any_of(subjects, [&](std::string_view subject) {
    return folded.starts_with(subject) &&
           is_among(folded.substr(subject.size()),
                    {"", "s", "es", "name", "names", "label", "class", "id", "idx", "index",
                     "number", "path"});
  });
}

}  // namespace

ClassHeading class_heading(std::string_view text) {
  if (is_about(text, {"true", "truth", "ground truth", "groundtruth", "gt", "actual", "y true"}) &&
      !is_among(text, {"true"})) {
    return ClassHeading::truth;
  }
  if (is_about(text, {"label", "class", "target"})) return ClassHeading::plain;
  const bool loose = is_about(text, {"category", "categories", "synset", "display", "name"});
  return loose ? ClassHeading::loose : ClassHeading::none;
}

bool is_only_a_heading(std::string_view text) {
  return is_class_heading(text) &&
         !is_among(text, {"target", "targets", "display", "displays", "name", "category", "truth",
                          "actual", "gt", "gts"});
}

bool is_unnamed_heading(std::string_view text) {
  return text.empty() || text.starts_with("Unnamed: ");
}

bool is_index_heading(std::string_view text) {
  return is_unnamed_heading(text) || is_among(text, {"#", "idx", "index", "no", "row", "level 0"});
}

bool is_file_heading(std::string_view text) {
  return is_about(text, {"file", "fname", "path", "image", "img", "photo", "picture"});
}

bool is_prediction_heading(std::string_view text) {
  const std::string folded = fold_name(text);
  return std::ranges::any_of(
      Words{"pred", "guess", "score", "confidence", "prob"},
      [&](std::string_view word) { return folded.find(word) != folded.npos; });
}

}  // namespace ferry::data
