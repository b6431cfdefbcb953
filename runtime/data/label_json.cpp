#include <nlohmann/json.hpp>

#include "base/fail.h"
#include "base/text.h"
#include "data/label_forms.h"
#include "data/text_file.h"

namespace ferry::data {
namespace {

using nlohmann::json;

/// "name", ["id", "name"], or a number that is its own name.
LabelEntry entry_of(const json& value, std::string_view place) {
  if (value.is_string()) return {.name = value.get<std::string>()};
  if (value.is_number_integer()) return {.name = value.dump()};
  if (value.is_array() && value.size() == 2 && value[0].is_string() && value[1].is_string()) {
    return {.id = value[0].get<std::string>(), .name = value[1].get<std::string>()};
  }
  fail(ErrorCode::invalid_data, "entry {} is a JSON {}, not a class's name", excerpt(place),
       value.type_name());
}

LabelEntry entry_of_member(const std::string& key, const json& value) {
  // Keras's class_indices and torchvision's class_to_idx go from name to number.
  if (value.is_number_integer()) return {.number = value.get<std::int64_t>(), .name = key};
  LabelEntry entry = entry_of(value, key);
  entry.number = parse_integer(key);
  if (is_wordnet_id(key)) {
    entry.id = key;  // Members come sorted, which is ImageNet's order.
  } else if (!entry.number) {
    fail(ErrorCode::invalid_data, "the key {} is not a class's number", excerpt(key));
  }
  return entry;
}

/// A model's configuration holds its labels under a key.
const json& list_within(const json& document) {
  for (const char* key : {"id2label", "label_names", "labels", "class_names", "classes", "names"}) {
    const auto found = document.find(key);
    if (found != document.end() && found->is_structured()) return *found;
  }
  return document;  // NOLINT(bugprone-return-const-ref-from-parameter): the caller owns it.
}

}  // namespace

std::optional<std::vector<LabelEntry>> parse_label_json(std::string_view text) {
  text = trim(text);
  if (!text.starts_with('[') && !text.starts_with('{')) return std::nullopt;
  const std::string_view inside = trim(text.substr(1));
  const bool quoted = inside.starts_with('"') || inside.starts_with('[');

  json document;
  try {
    document = json::parse(text);
  } catch (const json::exception& error) {
    if (!quoted) return std::nullopt;  // "[unknown]" may be a name, and "{0: 'a'}" is Python.
    const std::string_view message = error.what();
    fail(ErrorCode::invalid_data, "is not valid JSON: {}",
         message.substr(message.find(' ') + 1, 200));
  }

  check_json_depth(text);
  const json& list = list_within(document);
  std::vector<LabelEntry> entries;
  for (const auto& item : list.items()) {
    entries.push_back(list.is_array() ? entry_of(item.value(), item.key())
                                      : entry_of_member(item.key(), item.value()));
    if (entries.back().number.has_value() != entries.front().number.has_value()) {
      fail(ErrorCode::invalid_data, "some of its keys are numbers, and some are not");
    }
  }
  return entries;
}

}  // namespace ferry::data
