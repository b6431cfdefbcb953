#pragma once

#include <cstdint>
#include <memory>
#include <span>

// A buffer has one owner, on one side of PCIe, and its type says which side.
//
// Buffers only move. One that has been moved from, or has crossed to the other side, is empty:
// using it throws invalid_argument. Destroying a buffer returns its memory to its bank's pool. That
// may happen on any thread, before or after the device's other objects are destroyed; but, as with
// std::vector, two threads must not use one buffer at once.

namespace ferry::device {

class DeviceBuffer;
class Block;

/// Bytes that the host may read and write, and the device does not touch.
class HostBuffer {
 public:
  HostBuffer() noexcept;
  HostBuffer(HostBuffer&&) noexcept;
  HostBuffer& operator=(HostBuffer&&) noexcept;
  ~HostBuffer();

  [[nodiscard]] bool empty() const { return !block_; }

  /// Valid until the buffer is sent or destroyed; AddressSanitizer reports any later use.
  [[nodiscard]] std::span<std::uint8_t> bytes() &;
  [[nodiscard]] std::span<const std::uint8_t> bytes() const&;
  void bytes() && = delete;
  void bytes() const&& = delete;

  /// Uploads the bytes, on the calling thread.
  [[nodiscard]] DeviceBuffer to_device() &&;

 private:
  friend class DeviceBuffer;
  friend class Unit;
  explicit HostBuffer(std::unique_ptr<Block> block);
  std::unique_ptr<Block> block_;
};

/// Bytes in one bank of a card. The host cannot reach them.
class DeviceBuffer {
 public:
  DeviceBuffer() noexcept;
  DeviceBuffer(DeviceBuffer&&) noexcept;
  DeviceBuffer& operator=(DeviceBuffer&&) noexcept;
  ~DeviceBuffer();

  [[nodiscard]] bool empty() const { return !block_; }
  [[nodiscard]] std::int64_t size() const;

  /// Downloads the bytes, on the calling thread.
  [[nodiscard]] HostBuffer to_host() &&;

  /// Gives the buffer back to the host without a transfer. Its bytes are unspecified.
  [[nodiscard]] HostBuffer recycle() &&;

 private:
  friend class HostBuffer;
  friend class Job;
  friend class Unit;
  explicit DeviceBuffer(std::unique_ptr<Block> block);
  std::unique_ptr<Block> block_;
};

}  // namespace ferry::device
