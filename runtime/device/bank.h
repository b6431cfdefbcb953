#pragma once

#include <cstdint>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <vector>

#include "device/backend.h"

namespace ferry::device {

class Bank;

/// The sole owner of one allocation. Buffers, jobs and programs own blocks, and its destructor is
/// the one place where card memory is given up.
///
/// Under AddressSanitizer its host copy is poisoned except between expose() and hide().
class Block {
 public:
  struct Allocation {
    std::shared_ptr<backend::Memory> memory;
    std::int64_t capacity = 0;
    backend::Sides sides = backend::Sides::both;
    bool sealed = false;
  };

  Block(std::shared_ptr<Bank> bank, std::int64_t size) : bank_(std::move(bank)), size_(size) {}
  ~Block();
  Block(const Block&) = delete;
  Block& operator=(const Block&) = delete;

  [[nodiscard]] const Bank& bank() const { return *bank_; }
  [[nodiscard]] std::int64_t size() const { return size_; }
  [[nodiscard]] std::int64_t capacity() const { return allocation_.capacity; }
  [[nodiscard]] backend::Memory* memory() const { return allocation_.memory.get(); }
  [[nodiscard]] std::span<std::uint8_t> host() const { return memory()->host().first(size_); }

  void expose();
  void hide();
  /// Leaves the host copy hidden.
  void upload();
  /// Leaves the host copy exposed.
  void download();

 private:
  friend class Bank;
  std::shared_ptr<Bank> bank_;
  std::int64_t size_;
  Allocation allocation_;
};

/// One bank of one card: it counts what is in use, and keeps freed blocks to hand out again. Any
/// thread may call it.
class Bank : public std::enable_shared_from_this<Bank> {
 public:
  Bank(std::shared_ptr<backend::Card> card, int index, std::string name, std::int64_t capacity);
  ~Bank();

  [[nodiscard]] backend::Card& card() const { return *card_; }
  [[nodiscard]] const std::string& name() const { return name_; }
  [[nodiscard]] std::int64_t capacity() const { return capacity_; }
  /// Spare blocks included.
  std::int64_t used();

  /// The block starts hidden. Throws limit_exceeded if the bank is full.
  std::unique_ptr<Block> allocate(std::int64_t size, backend::Sides sides);
  std::unique_ptr<Block> seal(const SharedBytes& contents);

 private:
  friend class Block;
  template <class Make>
  std::shared_ptr<backend::Memory> acquire(std::int64_t bytes, const Make& make);
  void release(Block::Allocation allocation) noexcept;
  void discard(Block::Allocation allocation) noexcept;
  void trim_spares(std::size_t keep) noexcept;

  const std::shared_ptr<backend::Card> card_;
  const int index_;
  const std::string name_;
  const std::int64_t capacity_;

  std::mutex mutex_;
  std::int64_t used_ = 0;                  // Spares included.
  std::size_t allocations_ = 0;            // Likewise.
  std::vector<Block::Allocation> spares_;  // Oldest first.
};

}  // namespace ferry::device
