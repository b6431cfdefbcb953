#include "server/allowance.h"

#include <algorithm>
#include <vector>

namespace ferry::server {

void Allowance::Share::moved(std::uint64_t count, Clock::time_point now) {
  constexpr std::chrono::microseconds kTimeForAByte(10);  // 100 kB/s keeps up.
  const Clock::duration paid = kTimeForAByte * static_cast<std::int64_t>(count);
  paid_until = std::min(now, paid_until.value_or(now) + paid);
}

void Allowance::set(Share& share, std::uint64_t bytes) {
  if (bytes > kSmall) {
    shares_.insert(&share);
  } else {
    shares_.erase(&share);
    bytes = 0;
  }
  used_ = used_ - share.bytes + bytes;
  share.bytes = bytes;
}

bool Allowance::resize(Share& share, std::uint64_t bytes, Clock::time_point now) {
  std::uint64_t others = used_ - share.bytes;
  const auto fits = [&] { return bytes <= kSmall || others == 0 || others + bytes <= limit_; };
  std::vector<Share*> stalled;
  if (!fits()) {
    for (Share* it : shares_) {
      if (it != &share && it->paid_until && it->paid_until <= now - patience_)
        stalled.push_back(it);
    }
    std::ranges::sort(stalled, {}, &Share::paid_until);
    std::size_t needed = 0;
    while (needed < stalled.size() && !fits()) others -= stalled[needed++]->bytes;
    if (!fits()) return false;
    stalled.resize(needed);
  }
  for (Share* it : stalled) {
    set(*it, 0);
    it->evict();
  }
  set(share, bytes);
  return true;
}

}  // namespace ferry::server
