#include "overlay/xclbin.h"

#include <fmt/format.h>

#include <algorithm>
#include <cctype>
#include <cstring>
#include <map>
#include <pugixml.hpp>

#include "base/fail.h"
#include "base/file.h"
#include "base/input_file.h"
#include "base/integers.h"
#include "overlay/container.h"
#include "overlay/metadata.h"

extern "C" {
#include <libfdt.h>
}

namespace ferry::overlay {
namespace {

constexpr std::size_t kMostMetadataBytes = 16 << 20;

[[noreturn]] void fail_damaged(Kind kind, std::string_view how) {
  fail(ErrorCode::invalid_data, "is damaged: {} {}", name_of(kind), how);
}

std::string plain_ascii(std::string_view raw) {
  std::string text(raw.substr(0, raw.find('\0')));
  std::replace_if(
      text.begin(), text.end(), [](char c) { return c < ' ' || c > '~'; }, '?');
  return text;
}

/// XRT reads these as C strings, so one without its terminator is damage.
template <std::size_t Size>
std::string name_in(const std::array<char, Size>& field, Kind kind) {
  const std::string_view raw(field.data(), Size);
  if (raw.find('\0') == std::string_view::npos) fail_damaged(kind, "has a name that does not end");
  return plain_ascii(raw);
}

std::string hex(const Uuid& uuid) { return fmt::format("{:02x}", fmt::join(uuid, "")); }

std::span<const std::uint8_t> metadata(const Container& container, Kind kind) {
  const Section* section = container.find(kind);
  if (section == nullptr) return {};
  if (section->payload.size() > kMostMetadataBytes) fail_damaged(kind, "is larger than 16 MiB");
  return section->payload;
}

template <class Entry>
std::vector<Entry> read_table(const Container& container, Kind kind) {
  if (container.find(kind) == nullptr) return {};
  const std::span<const std::uint8_t> bytes = metadata(container, kind);
  typename Entry::Count count = 0;
  if (bytes.size() < sizeof count) fail_damaged(kind, "is cut short");
  std::memcpy(&count, bytes.data(), sizeof count);
  if (count == 0) return {};
  if (count < 0 ||
      alignof(Entry) + static_cast<std::size_t>(count) * sizeof(Entry) > bytes.size()) {
    fail_damaged(kind, fmt::format("lists {} entries in {} bytes", count, bytes.size()));
  }
  std::vector<Entry> entries(count);
  std::memcpy(entries.data(), &bytes[alignof(Entry)], entries.size() * sizeof(Entry));
  return entries;
}

std::vector<Bank> read_banks(const Container& container, Kind kind) {
  std::vector<Bank> banks;
  for (const MemoryEntry& entry : read_table<MemoryEntry>(container, kind)) {
    const bool stream = entry.type == MemoryEntry::Type::stream ||
                        entry.type == MemoryEntry::Type::stream_connection;
    if (!stream && entry.kibibytes >> 50 != 0) fail_damaged(kind, "has a bank of impossible size");
    banks.push_back({name_in(entry.tag, kind), stream ? 0 : entry.address,
                     stream ? 0 : entry.kibibytes << 10, entry.used != 0});
  }
  return banks;
}

std::vector<ComputeUnit> read_units(const Container& container, Kind connectivity,
                                    std::size_t banks) {
  const std::vector<IpEntry> ips = read_table<IpEntry>(container, Kind::ip_layout);
  std::vector<std::vector<Connection>> connections(ips.size());
  for (const ConnectionEntry& entry : read_table<ConnectionEntry>(container, connectivity)) {
    if (entry.argument < 0 || static_cast<std::size_t>(entry.ip) >= ips.size() ||
        static_cast<std::size_t>(entry.memory) >= banks) {
      fail_damaged(connectivity, "names an argument, unit or bank that does not exist");
    }
    connections[entry.ip].push_back({entry.argument, entry.memory});
  }
  std::vector<ComputeUnit> units;
  for (std::size_t index = 0; index < ips.size(); ++index) {
    const std::string name = name_in(ips[index].name, Kind::ip_layout);
    if (ips[index].type != IpEntry::kKernel) continue;
    const std::size_t colon = name.find(':');
    units.push_back({name.substr(0, colon), name.substr(colon + 1), ips[index].address,
                     std::move(connections[index])});
  }
  return units;
}

/// The group sections, where a file has them, repeat the plain ones and add spans of banks.
void read_topology(const Container& container, Xclbin& xclbin) {
  xclbin.banks = read_banks(container, Kind::mem_topology);
  read_units(container, Kind::connectivity, xclbin.banks.size());  // Only to check it.
  if (container.find(Kind::group_topology) != nullptr) {
    xclbin.banks = read_banks(container, Kind::group_topology);
  }
  const bool grouped = container.find(Kind::group_connectivity) != nullptr;
  xclbin.units = read_units(container, grouped ? Kind::group_connectivity : Kind::connectivity,
                            xclbin.banks.size());
}

Kernel read_kernel(const pugi::xml_node& node) {
  std::map<int, KernelArgument> by_position;
  for (const pugi::xml_node& argument : node.children("arg")) {
    const int position = argument.attribute("id").as_int(-1);
    if (*argument.attribute("id").value() == '\0') continue;  // Supplied by OpenCL, not the caller.
    by_position[position] = {plain_ascii(argument.attribute("name").value()),
                             argument.attribute("offset").as_ullong(),
                             argument.attribute("size").as_ullong(),
                             argument.attribute("addressQualifier").as_int() == 1};
  }
  Kernel kernel{plain_ascii(node.attribute("name").value())};
  for (const auto& entry : by_position) kernel.arguments.push_back(entry.second);
  return kernel;
}

void read_kernels(const Container& container, Xclbin& xclbin) {
  if (container.find(Kind::embedded_metadata) == nullptr) return;
  const std::span<const std::uint8_t> text = metadata(container, Kind::embedded_metadata);
  pugi::xml_document document;
  if (const pugi::xml_parse_result result = document.load_buffer(text.data(), text.size());
      !result) {
    fail_damaged(Kind::embedded_metadata,
                 fmt::format("is not XML, at byte {}: {}", result.offset, result.description()));
  }
  const pugi::xml_node core = document.first_element_by_path("project/platform/device/core");
  const bool has_layout = container.find(Kind::ip_layout) != nullptr;
  for (const pugi::xml_node& node : core.children("kernel")) {
    xclbin.kernels.push_back(read_kernel(node));
    // Files from 2017 list their units only here.
    if (has_layout) continue;
    for (const pugi::xml_node& instance : node.children("instance")) {
      xclbin.units.push_back({xclbin.kernels.back().name.substr(0, 64),
                              plain_ascii(instance.attribute("name").value()),
                              instance.child("addrRemap").attribute("base").as_ullong()});
    }
  }
}

/// The driver compares the UUIDs under /interfaces in this device tree with the shell's.
std::vector<std::string> read_interfaces(const Container& container) {
  std::vector<std::string> interfaces;
  const std::span<const std::uint8_t> bytes = metadata(container, Kind::partition_metadata);
  if (!bytes.empty()) {
    // libfdt wants 8-byte alignment, and reads a whole header before it checks the size.
    std::vector<std::uint64_t> aligned(divide_up(bytes.size() + sizeof(fdt_header), 8));
    const void* tree = std::memcpy(aligned.data(), bytes.data(), bytes.size());
    if (fdt_version(tree) < 16 || fdt_check_full(tree, bytes.size()) != 0) {
      fail_damaged(Kind::partition_metadata, "is not a device tree");
    }
    const int parent = fdt_path_offset(tree, "/interfaces");
    for (int node = parent < 0 ? parent : fdt_first_subnode(tree, parent); node >= 0;
         node = fdt_next_subnode(tree, node)) {
      int length = 0;
      const void* value = fdt_getprop(tree, node, "interface_uuid", &length);
      if (value == nullptr) fail_damaged(Kind::partition_metadata, "has an interface with no UUID");
      std::string uuid =
          plain_ascii({static_cast<const char*>(value), static_cast<size_t>(length)});
      for (char& c : uuid) c = static_cast<char>(std::tolower(c));
      interfaces.push_back(std::move(uuid));
    }
  }
  // Before XRT 2.15 these bytes of the header meant something else.
  const Header& header = container.header;
  const bool in_header =
      std::pair<int, int>(header.major_version, header.minor_version) >= std::pair(2, 15);
  if (interfaces.empty() && in_header && header.interface != Uuid{}) {
    interfaces.push_back(hex(header.interface));
  }
  return interfaces;
}

}  // namespace

std::string kernel_name(std::size_t shape) {
  if (shape == 0) return std::string(isa::kKernelName);
  return fmt::format("{}_{}", isa::kKernelName, static_cast<char>('a' + shape));
}

Xclbin parse_xclbin(SharedBytes image) {
  const Container container = split(image.span());
  const Header& header = container.header;
  Xclbin xclbin;
  xclbin.uuid = hex(header.uuid);
  xclbin.platform = plain_ascii({header.platform.data(), header.platform.size()});
  xclbin.interfaces = read_interfaces(container);
  const bool simulated = header.mode == Mode::hw_emu || header.mode == Mode::hw_emu_partial;
  xclbin.target = simulated ? "hw_emu" : header.mode == Mode::sw_emu ? "sw_emu" : "hw";
  for (const Section& section : container.sections) {
    xclbin.sections.push_back({name_of(section.kind), section.payload.size()});
    const bool configures = section.kind == Kind::bitstream || section.kind == Kind::pdi ||
                            section.kind == Kind::bitstream_partial_pdi;
    if (configures && !section.payload.empty()) xclbin.has_bitstream = true;
  }
  for (const ClockEntry& clock : read_table<ClockEntry>(container, Kind::clock_freq_topology)) {
    if (clock.type == ClockEntry::kData && !xclbin.clock_mhz) xclbin.clock_mhz = clock.megahertz;
    if (clock.type == ClockEntry::kKernel && !xclbin.second_clock_mhz) {
      xclbin.second_clock_mhz = clock.megahertz;
    }
  }
  read_topology(container, xclbin);
  read_kernels(container, xclbin);
  if (const Section* user = container.find(Kind::user_metadata)) {
    xclbin.stamp = decode_stamp(text_of(user->payload));
  }
  xclbin.image = std::move(image);
  return xclbin;
}

Xclbin read_xclbin(const std::filesystem::path& file) {
  const SharedBytes image = read_whole_file(file);
  return with_context(file.string(), [&] { return parse_xclbin(image); });
}

bool looks_like_xclbin(const std::filesystem::path& file) { return file_starts_with(file, kMagic); }

}  // namespace ferry::overlay
