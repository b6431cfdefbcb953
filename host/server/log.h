#pragma once

#include <string_view>

namespace ferry::server {

/// Writes the time and `event` to standard error, as one printable line. Any thread may call it.
/// It never waits for the reader: lines that find no room are dropped, and later counted.
void log_event(std::string_view event);

}  // namespace ferry::server
