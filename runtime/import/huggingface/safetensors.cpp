#include "import/huggingface/safetensors.h"

#include <cstring>

#include "base/file.h"
#include "base/json.h"

namespace ferry::import {
namespace {

constexpr std::uint64_t kMaxHeaderBytes = 16 << 20;

ElementType element_type(const std::string& name) {
  static const std::map<std::string_view, ElementType> types = {
      {"F16", ElementType::f16},     {"BF16", ElementType::bf16}, {"F32", ElementType::f32},
      {"F64", ElementType::f64},     {"I8", ElementType::i8},     {"U8", ElementType::u8},
      {"I16", ElementType::i16},     {"U16", ElementType::u16},   {"I32", ElementType::i32},
      {"U32", ElementType::u32},     {"I64", ElementType::i64},   {"U64", ElementType::u64},
      {"BOOL", ElementType::boolean}};
  const auto found = types.find(name);
  if (found == types.end()) fail(ErrorCode::unsupported, "has elements of type {}", name);
  return found->second;
}

/// The library would turn a fraction or a huge real into an integer without a word.
Shape sizes(const nlohmann::json& list) {
  Shape numbers;
  for (const nlohmann::json& number : list.get_ref<const nlohmann::json::array_t&>()) {
    if (!number.is_number_unsigned())
      fail(ErrorCode::invalid_data, "has a size that is not a count");
    numbers.push_back(number.get<std::int64_t>());
  }
  return numbers;
}

Tensor read_tensor(const nlohmann::json& entry, const SharedBytes& data) {
  const Shape range = sizes(entry.at("data_offsets"));
  if (range.size() != 2 || range[0] < 0 || range[0] > range[1]) {
    fail(ErrorCode::invalid_data, "has no valid offsets");
  }
  if (range[1] > std::ssize(data)) {
    fail(ErrorCode::invalid_data, "ends at byte {} of {}: the file is truncated", range[1],
         data.size());
  }
  return {element_type(entry.at("dtype")), sizes(entry.at("shape")),
          SharedBytes(data.owner(), data.span().subspan(range[0], range[1] - range[0]))};
}

}  // namespace

NamedTensors parse_safetensors(const SharedBytes& file) {
  std::uint64_t header_bytes = 0;
  if (file.size() <= sizeof header_bytes || file[sizeof header_bytes] != '{') {
    fail(ErrorCode::invalid_data, "is not a safetensors file");
  }
  std::memcpy(&header_bytes, file.data(), sizeof header_bytes);
  const std::span rest = file.span().subspan(sizeof header_bytes);
  if (header_bytes > rest.size()) fail(ErrorCode::invalid_data, "is truncated within its header");
  if (header_bytes > kMaxHeaderBytes) {
    fail(ErrorCode::limit_exceeded, "its header has {} bytes, but the limit is {}", header_bytes,
         kMaxHeaderBytes);
  }

  const SharedBytes data(file.owner(), rest.subspan(header_bytes));
  return read_json(text_of(rest.first(header_bytes)), [&](const nlohmann::json& header) {
    NamedTensors tensors;
    for (const auto& entry : header.items()) {
      if (entry.key() == "__metadata__") continue;
      with_context(fmt::format("tensor \"{}\"", entry.key()),
                   [&] { tensors.emplace(entry.key(), read_tensor(entry.value(), data)); });
    }
    return tensors;
  });
}

}  // namespace ferry::import
