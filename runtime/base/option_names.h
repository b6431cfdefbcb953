#pragma once

#include <string>
#include <string_view>

// Advice in a message names an option as its reader would write it. C++ and Python share the names
// of ferry::Options; a program with other names, such as the command line, supplies its own.

namespace ferry::inline base {

/// The option with this name in ferry::Options, set to `value` if there is one.
std::string option(std::string_view name, std::string_view value = {});

using OptionSpelling = std::string (*)(std::string_view name, std::string_view value);

/// For the whole program. Call it before any thread starts.
void spell_options_with(OptionSpelling spelling);

}  // namespace ferry::inline base
