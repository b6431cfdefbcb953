#include "card_memory.h"

#include "base/integers.h"

namespace ferry::virtual_card {

std::shared_ptr<Extent> CardMemory::allocate(int bank, std::uint64_t bytes) {
  if (bank >= std::ssize(banks_) || !banks_[bank].used || bytes > banks_[bank].bytes)
    return nullptr;
  bytes = round_up(bytes, 4096);
  const std::uint64_t end = banks_[bank].address + banks_[bank].bytes;

  // First fit, so that a freed address is soon another buffer's, as on a card.
  const std::lock_guard lock(mutex_);
  std::uint64_t address = banks_[bank].address;
  for (auto next = extents_.lower_bound(address);
       next != extents_.end() && next->first < address + bytes; ++next) {
    address = next->first + next->second->bytes.span().size();
  }
  if (address + bytes > end) return nullptr;
  return extents_[address] = std::make_shared<Extent>(bank, address, bytes);
}

void CardMemory::release(const Extent& extent) {
  const std::lock_guard lock(mutex_);
  const auto found = extents_.find(extent.address);
  if (found != extents_.end() && found->second.get() == &extent) extents_.erase(found);
}

std::shared_ptr<Extent> CardMemory::find(std::uint64_t address) {
  const std::lock_guard lock(mutex_);
  const auto after = extents_.upper_bound(address);
  if (after == extents_.begin()) return nullptr;
  const std::shared_ptr<Extent>& extent = std::prev(after)->second;
  return address - extent->address < extent->bytes.span().size() ? extent : nullptr;
}

}  // namespace ferry::virtual_card
