#include "overlay/writer.h"

#include <algorithm>
#include <bit>
#include <charconv>
#include <cstring>
#include <random>

#include "base/fail.h"
#include "base/file.h"
#include "overlay/container.h"
#include "overlay/overlay.h"

namespace ferry::overlay {
namespace {

// Where Alveo shells put kernels and memory.
constexpr std::uint64_t kFirstUnitAddress = 0x1800000;
constexpr std::uint64_t kUnitSpacing = 0x10000;
constexpr std::uint64_t kFirstBankAddress = std::uint64_t{1} << 38;

std::uint64_t unit_address(std::size_t unit) { return kFirstUnitAddress + unit * kUnitSpacing; }

std::string instance_name(std::size_t unit) {
  return fmt::format("{}_{}", isa::kKernelName, unit + 1);
}

template <std::size_t Size>
void set_name(std::array<char, Size>& field, std::string_view name) {
  name.copy(field.data(), Size - 1);
}

template <class Entry>
std::vector<std::uint8_t> encode_table(const std::vector<Entry>& entries) {
  const auto count = static_cast<typename Entry::Count>(entries.size());
  std::vector<std::uint8_t> bytes(alignof(Entry) + entries.size() * sizeof(Entry));
  std::memcpy(bytes.data(), &count, sizeof count);
  std::memcpy(&bytes[alignof(Entry)], entries.data(), entries.size() * sizeof(Entry));
  return bytes;
}

struct Topology {
  std::vector<MemoryEntry> banks;
  std::vector<IpEntry> units;
  std::vector<ConnectionEntry> connections;

  explicit Topology(const Description& description) {
    for (const Description::Placement& placement : description.units) {
      const auto unit = static_cast<std::int32_t>(units.size());
      const std::uint32_t interrupt = 1 | unit << 1;
      units.push_back({IpEntry::kKernel, interrupt, unit_address(unit)});
      set_name(units.back().name, fmt::format("{}:{}", isa::kKernelName, instance_name(unit)));
      const std::int32_t bank = add_bank(placement);
      for (int argument = 0; argument < static_cast<int>(isa::kArguments.size()); ++argument) {
        if (isa::kArguments[argument].is_buffer) connections.push_back({argument, unit, bank});
      }
    }
  }

  std::int32_t add_bank(const Description::Placement& placement) {
    std::uint64_t address = kFirstBankAddress;
    for (std::size_t index = 0; index < banks.size(); ++index) {
      if (banks[index].tag.data() == placement.bank) return static_cast<std::int32_t>(index);
      address += banks[index].kibibytes << 10;
    }
    const bool hbm = placement.bank.starts_with("HBM");
    banks.push_back({hbm ? MemoryEntry::Type::hbm : MemoryEntry::Type::ddr4,
                     1,
                     {},
                     placement.bank_bytes >> 10,
                     address});
    set_name(banks.back().tag, placement.bank);
    return static_cast<std::int32_t>(banks.size() - 1);
  }
};

std::string kernel_xml(std::size_t units) {
  std::string xml = fmt::format(R"(<?xml version="1.0" encoding="UTF-8"?>
<project name="ferry">
<platform vendor="ferry" boardid="none" name="none"><version major="0" minor="0"/>
<device name="fpga0"><core name="OCL_REGION_0" target="bitstream" type="clc_region">
<kernel name="{}" language="ip_c" workGroupSize="1" interrupt="true" hwControlProtocol="ap_ctrl_hs">
  <port name="s_axi_control" mode="slave" range="0x1000" dataWidth="32" portType="addressable" base="0x0"/>
  <port name="m_axi_gmem" mode="master" range="0xFFFFFFFFFFFFFFFF" dataWidth="512" portType="addressable" base="0x0"/>
)",
                                isa::kKernelName);
  for (std::size_t id = 0; id < isa::kArguments.size(); ++id) {
    const isa::ArgumentRegister& argument = isa::kArguments[id];
    xml += fmt::format(
        R"(  <arg name="{}" addressQualifier="{:d}" id="{}" port="{}" size="0x8" offset="{:#x}")"
        R"( hostOffset="0x0" hostSize="0x8" type="{}"/>)"
        "\n",
        argument.name, argument.is_buffer, id, argument.is_buffer ? "m_axi_gmem" : "s_axi_control",
        argument.offset, argument.is_buffer ? "void*" : "ulong");
  }
  for (std::size_t unit = 0; unit < units; ++unit) {
    xml += fmt::format(
        R"(  <instance name="{}"><addrRemap base="{:#x}" port="s_axi_control"/></instance>)"
        "\n",
        instance_name(unit), unit_address(unit));
  }
  return xml + "</kernel>\n</core></device></platform></project>\n";
}

/// XRT skips loading a file whose UUID is on the card already, so it must follow the contents.
Uuid uuid_of(const std::vector<std::uint8_t>& image) {
  std::seed_seq hash(image.begin(), image.end());
  std::array<std::uint32_t, 4> words{};
  hash.generate(words.begin(), words.end());
  return std::bit_cast<Uuid>(words);
}

Header make_header(std::string_view platform) {
  Header header{};
  kMagic.copy(header.magic.data(), kMagic.size());
  header.signature_bytes = -1;
  header.reserved.fill(0xff);
  header.major_version = 2;
  header.minor_version = 15;  // The first with an interface in the header.
  set_name(header.platform, platform);
  const char* digits = kNoBitstreamInterface.data();
  for (std::uint8_t& byte : header.interface)
    digits = std::from_chars(digits, digits + 2, byte, 16).ptr;
  return header;
}

}  // namespace

std::vector<std::uint8_t> make_container(const Description& description) {
  const Topology topology(description);
  ClockEntry clock{static_cast<std::uint16_t>(description.clock_mhz), ClockEntry::kData};
  set_name(clock.name, "DATA_CLK");

  const std::vector<std::uint8_t> banks = encode_table(topology.banks);
  const std::vector<std::uint8_t> units = encode_table(topology.units);
  const std::vector<std::uint8_t> connections = encode_table(topology.connections);
  const std::vector<std::uint8_t> clocks = encode_table(std::vector{clock});
  const std::string xml = kernel_xml(description.units.size());
  const std::string stamp =
      encode_stamp({description.name, isa::kVersion, description.shape, false});

  Container container{make_header(description.platform),
                      {{Kind::mem_topology, banks},
                       {Kind::ip_layout, units},
                       {Kind::connectivity, connections},
                       {Kind::clock_freq_topology, clocks},
                       {Kind::embedded_metadata, bytes_of(xml)},
                       {Kind::user_metadata, bytes_of(stamp)}}};
  container.header.uuid = uuid_of(join(container));
  return join(container);
}

std::vector<std::uint8_t> stamp_container(const Description& description,
                                          std::span<const std::uint8_t> linked) {
  const Xclbin before = parse_xclbin({nullptr, linked});
  Container container = split(linked);
  if (container.header.signature_bytes > 0) {
    fail(ErrorCode::unsupported, "is signed, and a stamp would break that\nstamp first, then sign");
  }
  if (!before.has_bitstream) fail(ErrorCode::invalid_data, "has no bitstream");
  const auto units = std::count_if(before.units.begin(), before.units.end(), [](const auto& unit) {
    return unit.kernel == isa::kKernelName;
  });
  if (units != std::ssize(description.units)) {
    fail(ErrorCode::invalid_data, "has {} units of {}, but \"{}\" describes {}", units,
         isa::kKernelName, description.name, description.units.size());
  }

  const std::string stamp =
      encode_stamp({description.name, isa::kVersion, description.shape, true});
  std::erase_if(container.sections,
                [](const Section& old) { return old.kind == Kind::user_metadata; });
  container.sections.push_back({Kind::user_metadata, bytes_of(stamp)});
  std::vector<std::uint8_t> image = join(container);
  from_xclbin(parse_xclbin({nullptr, image}), "once stamped");
  return image;
}

}  // namespace ferry::overlay
