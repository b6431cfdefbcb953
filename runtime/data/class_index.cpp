#include "data/class_index.h"

#include "data/label_forms.h"
#include "data/text_file.h"

namespace ferry::data {

ClassIndex::ClassIndex(const Labels& labels) {
  for (std::int64_t index = 0; index < std::ssize(labels.names); ++index) {
    const auto add = [&](Map& map, const std::string& name) {
      std::optional<std::int64_t>& known = map.try_emplace(name, index).first->second;
      if (known != index) known.reset();
    };
    const std::string& name = labels.names[index];
    add(exact_, name);
    if (index < std::ssize(labels.ids)) add(exact_, labels.ids[index]);
    add(folded_, fold_name(name));
    for (const std::string& synonym : split_cells(name, ',')) add(synonyms_, fold_name(synonym));
  }
}

std::optional<std::int64_t> ClassIndex::find(std::string_view name) const {
  if (const auto found = exact_.find(std::string(name)); found != exact_.end()) {
    return found->second;
  }
  const std::string folded = fold_name(name);
  for (const Map* map : {&folded_, &synonyms_}) {
    if (const auto found = map->find(folded); found != map->end()) return found->second;
  }
  // "n01440764_tench" has two chances.
  constexpr std::size_t kIdLength = 9;
  constexpr std::size_t kLongest = 1024;  // Bounds the recursion.
  if (name.size() <= kIdLength + 1 || name.size() > kLongest ||
      !is_wordnet_id(name.substr(0, kIdLength))) {
    return std::nullopt;
  }
  const std::optional<std::int64_t> by_id = find(name.substr(0, kIdLength));
  return by_id ? by_id : find(name.substr(kIdLength + 1));
}

}  // namespace ferry::data
