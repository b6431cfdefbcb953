#include "cli/spelling.h"

#include <algorithm>

#include "base/unicode.h"

namespace ferry::cli {
namespace {

/// How many letters must be added, dropped, changed or swapped with a neighbour.
std::size_t slips_between(std::string_view a, std::string_view b) {
  const std::size_t width = b.size() + 1;
  std::vector<std::size_t> table((a.size() + 1) * width);
  const auto slips = [&](std::size_t i, std::size_t j) -> auto& { return table[i * width + j]; };
  for (std::size_t i = 0; i <= a.size(); ++i) {
    for (std::size_t j = 0; j <= b.size(); ++j) {
      slips(i, j) = i + j;
      if (i == 0 || j == 0) continue;
      slips(i, j) = std::min({slips(i - 1, j) + 1, slips(i, j - 1) + 1,
                              slips(i - 1, j - 1) + (a[i - 1] == b[j - 1] ? 0 : 1)});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        slips(i, j) = std::min(slips(i, j), slips(i - 2, j - 2) + 1);
      }
    }
  }
  return table.back();
}

std::string bare_word(std::string_view word) {
  return fold_case(word.substr(std::min(word.find_first_not_of('-'), word.size())));
}

}  // namespace

std::optional<std::string> closest_spelling(std::string_view typed,
                                            const std::vector<std::string>& known) {
  const std::string word = bare_word(typed);
  std::optional<std::string> closest;
  std::size_t fewest = word.size() < 6 ? 2 : 3;  // Too many.
  for (const std::string& candidate : known) {
    const std::string other = bare_word(candidate);
    const bool one_starts_the_other = std::min(word.size(), other.size()) >= 3 &&
                                      (other.starts_with(word) || word.starts_with(other));
    const std::size_t slips = word == other          ? 0
                              : one_starts_the_other ? 1
                                                     : slips_between(word, other);
    if (slips >= fewest) continue;
    fewest = slips;
    closest = candidate;
  }
  return closest;
}

}  // namespace ferry::cli
