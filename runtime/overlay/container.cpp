#include "overlay/container.h"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/fail.h"
#include "base/file.h"
#include "base/integers.h"

namespace ferry::overlay {
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::size_t kAlignment = 8;
constexpr std::uint32_t kMostSections = 0x10000;  // XRT's own limit.

struct SectionHeader {
  Kind kind;
  std::array<char, 16> name;
  std::uint32_t padding;
  std::uint64_t offset;
  std::uint64_t bytes;
};
static_assert(sizeof(SectionHeader) == 40);

Header read_header(std::span<const std::uint8_t> image) {
  if (image.empty()) fail(ErrorCode::invalid_data, "is empty, not an xclbin");
  if (!text_of(image).starts_with(kMagic)) {
    fail(ErrorCode::invalid_data, "is not an xclbin: it does not start with \"xclbin2\"");
  }
  Header header{};
  std::memcpy(&header, image.data(), std::min(sizeof header, image.size()));
  // Real files may be longer than they say, and their last section with them.
  const std::uint64_t needed = std::max<std::uint64_t>(header.file_bytes, sizeof header);
  if (image.size() < needed) {
    fail(ErrorCode::invalid_data, "is cut short: it has {} of its {} bytes\ncopy or build it again",
         image.size(), needed);
  }
  return header;
}

}  // namespace

std::string name_of(Kind kind) {
  static constexpr auto kNames = std::to_array<std::string_view>({"BITSTREAM",
                                                                  "CLEARING_BITSTREAM",
                                                                  "EMBEDDED_METADATA",
                                                                  "FIRMWARE",
                                                                  "DEBUG_DATA",
                                                                  "SCHED_FIRMWARE",
                                                                  "MEM_TOPOLOGY",
                                                                  "CONNECTIVITY",
                                                                  "IP_LAYOUT",
                                                                  "DEBUG_IP_LAYOUT",
                                                                  "DESIGN_CHECK_POINT",
                                                                  "CLOCK_FREQ_TOPOLOGY",
                                                                  "MCS",
                                                                  "BMC",
                                                                  "BUILD_METADATA",
                                                                  "KEYVALUE_METADATA",
                                                                  "USER_METADATA",
                                                                  "DNA_CERTIFICATE",
                                                                  "PDI",
                                                                  "BITSTREAM_PARTIAL_PDI",
                                                                  "PARTITION_METADATA",
                                                                  "EMULATION_DATA",
                                                                  "SYSTEM_METADATA",
                                                                  "SOFT_KERNEL",
                                                                  "FLASH",
                                                                  "AIE_METADATA",
                                                                  "GROUP_TOPOLOGY",
                                                                  "GROUP_CONNECTIVITY",
                                                                  "SMARTNIC",
                                                                  "AIE_RESOURCES",
                                                                  "OVERLAY",
                                                                  "VENDER_METADATA",
                                                                  "AIE_PARTITION"});
  const auto index = static_cast<std::size_t>(kind);
  return index < kNames.size() ? std::string(kNames[index]) : fmt::format("SECTION_{}", index);
}

const Section* Container::find(Kind kind) const {
  for (const Section& section : sections) {
    if (section.kind == kind) return &section;
  }
  return nullptr;
}

Container split(std::span<const std::uint8_t> image) {
  Container container{read_header(image)};
  const std::uint32_t count = container.header.section_count;
  const std::uint64_t first = sizeof(Header) + std::uint64_t{count} * sizeof(SectionHeader);
  const std::uint64_t end = image.size();
  if (count > kMostSections || first > end) {
    fail(ErrorCode::invalid_data, "is damaged: {} sections do not fit in {} bytes", count, end);
  }
  for (std::size_t index = 0; index < count; ++index) {
    SectionHeader entry{};
    std::memcpy(&entry, &image[sizeof(Header) + index * sizeof entry], sizeof entry);
    if (entry.offset < first || entry.offset > end || entry.bytes > end - entry.offset) {
      fail(ErrorCode::invalid_data, "is damaged: {} has {} bytes at {}, outside bytes {} to {}",
           name_of(entry.kind), entry.bytes, entry.offset, first, end);
    }
    container.sections.push_back(
        {entry.kind, image.subspan(entry.offset, entry.bytes), entry.name});
  }
  return container;
}

std::vector<std::uint8_t> join(const Container& container) {
  const std::size_t count = container.sections.size();
  std::vector<std::uint8_t> image(sizeof(Header) + count * sizeof(SectionHeader));
  for (std::size_t index = 0; index < count; ++index) {
    const Section& section = container.sections[index];
    image.resize(round_up(image.size(), kAlignment));
    const SectionHeader entry{section.kind, section.name, 0, image.size(), section.payload.size()};
    std::memcpy(&image[sizeof(Header) + index * sizeof entry], &entry, sizeof entry);
    image.insert(image.end(), section.payload.begin(), section.payload.end());
  }
  Header header = container.header;
  header.file_bytes = image.size();
  header.section_count = static_cast<std::uint32_t>(count);
  std::memcpy(image.data(), &header, sizeof header);
  return image;
}

}  // namespace ferry::overlay
