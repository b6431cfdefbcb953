#pragma once

#include <array>
#include <cstdint>

// The requests that XRT 2.13 makes of its xocl kernel driver, whose own header is not installed.

namespace ferry::virtual_card::xocl {

/// The low byte of an ioctl's number.
enum class Request : std::uint8_t {
  version = 0x00,
  close_buffer = 0x09,
  create_buffer = 0x40,
  wrap_buffer = 0x41,
  map_buffer = 0x42,
  sync_buffer = 0x43,
  describe_buffer = 0x44,
  context = 0x48,
  execute = 0x4d,
  load_xclbin = 0x4f,
};

struct CloseBuffer {
  std::uint32_t handle;
};

struct CreateBuffer {
  std::uint64_t bytes;
  std::uint32_t handle;
  std::uint32_t flags;
};

struct WrapBuffer {
  std::uint8_t* host;
  CreateBuffer buffer;
};

struct MapBuffer {
  std::uint32_t handle;
  std::uint64_t offset;
};

struct SyncBuffer {
  std::uint32_t handle;
  std::uint32_t flags;
  std::uint64_t bytes;
  std::uint64_t offset;
  std::uint32_t from_card;
};

struct DescribeBuffer {
  std::uint32_t handle;
  std::uint32_t flags;
  std::uint64_t bytes;
  std::uint64_t address;
};

struct Context {
  static constexpr std::uint32_t kNoUnit = 0xffffffff;  // Pins the xclbin, and opens no unit.

  std::uint32_t close;
  std::array<std::uint8_t, 16> xclbin;
  std::uint32_t unit;
};

struct Execute {
  std::uint32_t context;
  std::uint32_t handle;
};

struct LoadXclbin {
  const std::uint8_t* image;
};

}  // namespace ferry::virtual_card::xocl
