#pragma once

#include <filesystem>
#include <memory>
#include <mutex>
#include <vector>

#include "card_memory.h"
#include "unit.h"
#include "xocl.h"

namespace ferry::virtual_card {

/// Thrown to end a request with this errno.
struct Refusal {
  int cause;
};

/// What all who open one card share: the xclbin, its memory and its units. Any thread may call it.
class Card {
 public:
  /// `number` counts from 0.
  explicit Card(int number);

  void load(const std::uint8_t* image);
  void open_context(const xocl::Context& request);
  void close_context();
  std::shared_ptr<Extent> allocate(int bank, std::uint64_t bytes);
  /// Aborts the process if a unit may still write to it. A real card would corrupt its next owner.
  void release(const Extent& extent);
  void start(std::uint32_t unit, Command command);
  /// An aborted command stays on its unit, and the card takes no more work until it is reset.
  void abort();

 private:
  void check_shell(const overlay::Xclbin& xclbin) const;

  const int number_;
  const std::filesystem::path sysfs_;

  std::mutex mutex_;
  std::string uuid_;
  std::shared_ptr<CardMemory> memory_;
  std::vector<std::unique_ptr<Unit>> units_;  // By address, as XRT numbers them.
  int contexts_ = 0;
  bool needs_reset_ = false;
};

}  // namespace ferry::virtual_card
