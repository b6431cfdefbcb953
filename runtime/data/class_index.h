#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>

#include "data/labels.h"

namespace ferry::data {

/// Finds classes by what people call them: a label, one of its comma-separated synonyms, or a
/// WordNet id. Case and underscores count only where two labels differ in nothing else.
class ClassIndex {
 public:
  explicit ClassIndex(const Labels& labels);

  /// Gives nothing if no class has the name, or if several have.
  [[nodiscard]] std::optional<std::int64_t> find(std::string_view name) const;

 private:
  using Map = std::unordered_map<std::string, std::optional<std::int64_t>>;
  Map exact_;
  Map folded_;
  Map synonyms_;
};

}  // namespace ferry::data
