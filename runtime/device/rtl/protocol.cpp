#include "device/rtl/protocol.h"

#include "base/fail.h"

namespace ferry::rtl {
namespace {

template <class Payload>
void check_offer(std::string_view name, const Channel<Payload>& before,
                 const Channel<Payload>& after) {
  if (!before.valid || before.ready) return;
  if (!after.valid) violate(fmt::format("{} was withdrawn before it was taken", name));
  if (after.payload != before.payload) violate(fmt::format("{} changed while it waited", name));
}

void check_burst(const Channel<BurstAddress>& channel) {
  if (!channel.valid) return;
  constexpr int kIncrementing = 1;
  constexpr std::uint64_t kBoundary = 4096;
  const BurstAddress& burst = channel.payload;
  if (burst.type != kIncrementing) violate("a burst does not increment");
  if (std::size_t{1} << burst.size != sizeof(Beat)) violate("a burst is narrow");
  if (burst.address % sizeof(Beat) != 0) violate("a burst is not aligned");
  if (burst.address % kBoundary + (burst.length + 1) * sizeof(Beat) > kBoundary) {
    violate("a burst crosses 4 KiB");
  }
}

}  // namespace

void violate(std::string_view rule) {
  fail(ErrorCode::device_fault, "the engine broke the bus protocol: {}", rule);
}

void check_protocol(const Pins& before, const Pins& after) {
  check_offer("a read address", before.memory.ar, after.memory.ar);
  check_offer("a write address", before.memory.aw, after.memory.aw);
  check_offer("a write beat", before.memory.w, after.memory.w);
  check_offer("a register's value", before.control.r, after.control.r);
  check_offer("a register write's response", before.control.b, after.control.b);
  check_burst(after.memory.ar);
  check_burst(after.memory.aw);
}

}  // namespace ferry::rtl
