#include "base/option_names.h"

#include <fmt/core.h>

namespace ferry::inline base {
namespace {

std::string spell_as_field(std::string_view name, std::string_view value) {
  return value.empty() ? fmt::format("the option `{}`", name)
                       : fmt::format("the option `{}` = \"{}\"", name, value);
}

OptionSpelling option_spelling = spell_as_field;

}  // namespace

std::string option(std::string_view name, std::string_view value) {
  return option_spelling(name, value);
}

void spell_options_with(OptionSpelling spelling) { option_spelling = spelling; }

}  // namespace ferry::inline base
