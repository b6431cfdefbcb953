#include "device/buffer.h"

#include "base/fail.h"
#include "device/bank.h"

namespace ferry::device {
namespace {

Block& held(const std::unique_ptr<Block>& block) {
  if (!block) fail(ErrorCode::invalid_argument, "the buffer is empty: it was moved or sent away");
  return *block;
}

}  // namespace

HostBuffer::HostBuffer() noexcept = default;
HostBuffer::HostBuffer(std::unique_ptr<Block> block) : block_(std::move(block)) {
  block_->expose();
}
HostBuffer::HostBuffer(HostBuffer&&) noexcept = default;
HostBuffer& HostBuffer::operator=(HostBuffer&&) noexcept = default;
HostBuffer::~HostBuffer() = default;

std::span<std::uint8_t> HostBuffer::bytes() & { return held(block_).host(); }

std::span<const std::uint8_t> HostBuffer::bytes() const& { return held(block_).host(); }

DeviceBuffer HostBuffer::to_device() && {
  std::unique_ptr<Block> block = std::move(block_);
  held(block).upload();
  return DeviceBuffer(std::move(block));
}

DeviceBuffer::DeviceBuffer() noexcept = default;
DeviceBuffer::DeviceBuffer(std::unique_ptr<Block> block) : block_(std::move(block)) {}
DeviceBuffer::DeviceBuffer(DeviceBuffer&&) noexcept = default;
DeviceBuffer& DeviceBuffer::operator=(DeviceBuffer&&) noexcept = default;
DeviceBuffer::~DeviceBuffer() = default;

std::int64_t DeviceBuffer::size() const { return held(block_).size(); }

HostBuffer DeviceBuffer::to_host() && {
  std::unique_ptr<Block> block = std::move(block_);
  held(block).download();
  return HostBuffer(std::move(block));
}

HostBuffer DeviceBuffer::recycle() && {
  held(block_);
  return HostBuffer(std::move(block_));
}

}  // namespace ferry::device
