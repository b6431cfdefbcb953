#include "device/bank.h"

#include <algorithm>

#include "base/fail.h"
#include "base/poison.h"

namespace ferry::device {
namespace {

// Spares beyond this are freed before a new size is allocated, so memory stays flat however many
// sizes come and go.
constexpr std::size_t kMostSpares = 16;

/// Lets the program touch the first `bytes` of the host copy, and no more.
void allow(const Block::Allocation& allocation, std::int64_t bytes) {
  if (allocation.sealed || allocation.sides == backend::Sides::card_only) return;
  const std::span<std::uint8_t> host = allocation.memory->host();
  ASAN_POISON_MEMORY_REGION(host.data(), host.size());
  ASAN_UNPOISON_MEMORY_REGION(host.data(), bytes);
}

}  // namespace

Block::~Block() {
  if (!allocation_.memory) return;
  hide();
  bank_->release(std::move(allocation_));
}

void Block::expose() { allow(allocation_, size_); }

void Block::hide() { allow(allocation_, 0); }

void Block::upload() {
  allow(allocation_, capacity());  // A driver may move whole pages.
  if (size_ > 0) memory()->upload(size_);
  hide();
}

void Block::download() {
  allow(allocation_, capacity());
  if (size_ > 0) memory()->download(size_);
  expose();
}

Bank::Bank(std::shared_ptr<backend::Card> card, int index, std::string name, std::int64_t capacity)
    : card_(std::move(card)), index_(index), name_(std::move(name)), capacity_(capacity) {}

Bank::~Bank() { trim_spares(0); }

std::int64_t Bank::used() {
  const std::lock_guard lock(mutex_);
  return used_;
}

template <class Make>
std::shared_ptr<backend::Memory> Bank::acquire(std::int64_t bytes, const Make& make) {
  spares_.reserve(allocations_ + 1);  // So that release() never allocates.
  const auto attempt = [&] {
    if (bytes > capacity_ - used_) {
      fail(ErrorCode::limit_exceeded,
           "has no room for {} bytes: {} of its {} are in use\nuse a smaller batch or model", bytes,
           used_, capacity_);
    }
    std::shared_ptr<backend::Memory> memory = make();
    used_ += bytes;
    ++allocations_;
    return memory;
  };
  try {
    trim_spares(kMostSpares);
    return with_context(name_, attempt);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::limit_exceeded || spares_.empty()) throw;
    trim_spares(0);
    return with_context(name_, attempt);
  }
}

std::unique_ptr<Block> Bank::allocate(std::int64_t size, backend::Sides sides) {
  auto block = std::make_unique<Block>(shared_from_this(), size);
  const std::int64_t bytes = size > capacity_ ? size : backend::Card::whole_pages(size);
  const std::lock_guard lock(mutex_);
  const auto spare = std::find_if(spares_.rbegin(), spares_.rend(), [&](const auto& candidate) {
    return candidate.capacity == bytes && candidate.sides == sides;
  });
  if (spare != spares_.rend()) {
    block->allocation_ = std::move(*spare);
    spares_.erase(std::next(spare).base());
  } else {
    block->allocation_ = {acquire(bytes, [&] { return card_->allocate(index_, bytes, sides); }),
                          bytes, sides};
    block->hide();
  }
  return block;
}

std::unique_ptr<Block> Bank::seal(const SharedBytes& contents) {
  auto block = std::make_unique<Block>(shared_from_this(), contents.size());
  const std::int64_t bytes = backend::Card::whole_pages(block->size());
  const std::lock_guard lock(mutex_);
  block->allocation_ = {acquire(bytes, [&] { return card_->seal(index_, contents); }), bytes,
                        backend::Sides::both, true};
  return block;
}

void Bank::release(Block::Allocation allocation) noexcept {
  const std::lock_guard lock(mutex_);
  if (allocation.sealed) {
    discard(std::move(allocation));
  } else {
    spares_.push_back(std::move(allocation));
  }
}

void Bank::discard(Block::Allocation allocation) noexcept {
  allow(allocation, allocation.capacity);  // The addresses' next owner must not inherit the poison.
  allocation.memory.reset();
  used_ -= allocation.capacity;
  --allocations_;
}

void Bank::trim_spares(std::size_t keep) noexcept {
  if (spares_.size() <= keep) return;
  const auto kept = spares_.end() - static_cast<std::ptrdiff_t>(keep);
  std::for_each(spares_.begin(), kept,
                [&](Block::Allocation& spare) { discard(std::move(spare)); });
  spares_.erase(spares_.begin(), kept);
}

}  // namespace ferry::device
