#include "server/log.h"

#include <fmt/core.h>
#include <poll.h>
#include <unistd.h>

#include <array>
#include <climits>
#include <cstdint>
#include <ctime>
#include <mutex>

#include "base/text.h"

namespace ferry::server {
namespace {

/// A pipe that is ready takes PIPE_BUF bytes without waiting, and escaping makes four of one.
constexpr std::size_t kLongestEvent = PIPE_BUF / 5;

std::string time_now() {
  const std::time_t now = std::time(nullptr);
  std::tm parts{};
  std::array<char, sizeof "2000-01-01T00:00:00Z"> text{};
  std::strftime(text.data(), text.size(), "%FT%TZ", ::gmtime_r(&now, &parts));
  return text.data();
}

}  // namespace

void log_event(std::string_view event) {
  static std::mutex mutex;
  static std::int64_t dropped = 0;

  const std::string time = time_now();
  std::string lines = fmt::format("{} {}{}\n", time, printable(event.substr(0, kLongestEvent)),
                                  event.size() > kLongestEvent ? "..." : "");
  const std::lock_guard lock(mutex);
  if (dropped > 0) lines.insert(0, fmt::format("{} the log dropped {} lines\n", time, dropped));
  pollfd log{.fd = STDERR_FILENO, .events = POLLOUT};
  const bool written = ::poll(&log, 1, 0) > 0 && ::write(log.fd, lines.data(), lines.size()) > 0;
  dropped = written ? 0 : dropped + 1;
}

}  // namespace ferry::server
