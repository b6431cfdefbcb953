#pragma once

#include <atomic>
#include <cstdint>
#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "base/pages.h"
#include "overlay/xclbin.h"

namespace ferry::virtual_card {

/// A buffer's bytes on the card.
struct Extent {
  Extent(int in_bank, std::uint64_t at, std::uint64_t size)
      : bank(in_bank), address(at), bytes(size) {}

  const int bank;
  const std::uint64_t address;
  const Pages bytes;
  std::atomic<bool> written = false;  // Until then, reading it is an ECC error.
};

/// The banks of the loaded xclbin. Any thread may use it.
class CardMemory {
 public:
  explicit CardMemory(std::vector<overlay::Bank> banks) : banks_(std::move(banks)) {}

  /// Whole pages. Null if the bank is full, or not in use.
  std::shared_ptr<Extent> allocate(int bank, std::uint64_t bytes);
  void release(const Extent& extent);

  /// The buffer that holds `address`, or null.
  std::shared_ptr<Extent> find(std::uint64_t address);

 private:
  const std::vector<overlay::Bank> banks_;
  std::mutex mutex_;
  std::map<std::uint64_t, std::shared_ptr<Extent>> extents_;
};

}  // namespace ferry::virtual_card
