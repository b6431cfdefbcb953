#include "base/pages.h"

#include <sys/mman.h>

#include "base/fail.h"

namespace ferry::inline base {

Pages::Pages(std::size_t bytes) {
  if (bytes == 0) return;
  void* start = ::mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) {
    fail(ErrorCode::limit_exceeded, "the host has no room for {} more bytes", bytes);
  }
  bytes_ = {static_cast<std::uint8_t*>(start), bytes};
}

Pages Pages::to_fill(std::size_t bytes) {
  Pages pages(bytes);
  ::madvise(pages.bytes_.data(), bytes, MADV_HUGEPAGE);  // Only a hint, so it may be refused.
  return pages;
}

Pages::~Pages() {
  if (!bytes_.empty()) ::munmap(bytes_.data(), bytes_.size());
}

}  // namespace ferry::inline base
