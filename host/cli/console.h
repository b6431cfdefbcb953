#pragma once

#include <fmt/core.h>

#include <cstdint>
#include <string_view>

// Results go to standard output, and all else to standard error. Any thread may call these.

namespace ferry::cli {

/// Writes results as they are, unbuffered. If the reader has gone, the process ends quietly; any
/// other failure throws.
void write(std::string_view text);

/// Writes a line of results. Users' text must be made printable() first.
template <class... Args>
void print_line(fmt::format_string<Args...> format, Args&&... args) {
  write(fmt::vformat(format, fmt::make_format_args(args...)) + '\n');
}

/// An error, a warning or a note, of one or more lines, which it makes printable.
void tell(std::string_view message);

/// The same, unless it has been told this way before.
void tell_once(std::string_view message);

/// One line that rewrites itself, on a terminal only. `total` is 0 if unknown.
void show_progress(std::string_view task, std::uint64_t done, std::uint64_t total);
void clear_progress();

}  // namespace ferry::cli
