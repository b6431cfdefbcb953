#pragma once

#include <chrono>
#include <cstdint>
#include <functional>
#include <optional>
#include <set>

// A body stays in memory for as long as its client takes to send or read it. An Allowance bounds
// the sum of those bodies, and takes memory back from a stalled client when another needs it.

namespace ferry::server {

using Clock = std::chrono::steady_clock;

/// Not thread-safe: one lock must cover it and all of its shares.
class Allowance {
 public:
  /// One body's part. It must be released before it is destroyed.
  struct Share {
    /// Frees the body, when the share is taken back.
    std::function<void()> evict;
    /// While it waits for its client: the time that the bytes moved so far have paid for.
    std::optional<Clock::time_point> paid_until;
    std::uint64_t bytes = 0;

    /// Counts bytes sent or received. A trickle falls behind, and a burst buys no time ahead.
    void moved(std::uint64_t count, Clock::time_point now);
  };

  /// A share has stalled once it is behind by `patience`.
  Allowance(std::uint64_t limit, Clock::duration patience) : limit_(limit), patience_(patience) {}

  /// Makes the share `bytes` large, evicting stalled ones if that makes room. If not, it returns
  /// false and changes nothing. A small share always fits, and so does one that is alone.
  bool resize(Share& share, std::uint64_t bytes, Clock::time_point now);

  /// For memory that is already spent, whether or not it fits. 0 releases the share.
  void set(Share& share, std::uint64_t bytes);

  /// Bodies up to this size are not counted: the limit on connections bounds them.
  static constexpr std::uint64_t kSmall = 64 << 10;

 private:
  std::uint64_t limit_;
  Clock::duration patience_;
  std::uint64_t used_ = 0;
  std::set<Share*> shares_;
};

}  // namespace ferry::server
