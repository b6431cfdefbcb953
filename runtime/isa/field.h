#pragma once

#include <cstdint>
#include <string_view>

namespace ferry::isa {

/// Where a member of a record lies in its encoding, in bits.
struct Field {
  std::string_view name;
  int offset;
  int bits;
  bool is_signed;
};

/// A 64-bit kernel argument on the control port.
struct ArgumentRegister {
  std::string_view name;
  std::uint32_t offset;
  bool is_buffer;
};

template <class T>
concept Record = requires(T record) {
  T::for_each_field(record, [](const Field&, auto&) {});
};

}  // namespace ferry::isa
