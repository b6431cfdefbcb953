#pragma once

#include <string>
#include <string_view>

namespace ferry::cli {

/// The end of a command's --help, or for "ferry" of the program's.
std::string examples_of(std::string_view command);

}  // namespace ferry::cli
