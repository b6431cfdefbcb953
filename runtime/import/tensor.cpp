#include "import/tensor.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstring>
#include <limits>

#include "base/half.h"
#include "base/integers.h"

namespace ferry::import {
namespace {

struct BrainFloat {
  std::uint16_t bits;

  explicit operator float() const { return std::bit_cast<float>(std::uint32_t{bits} << 16); }
};

/// Calls `use` with a value of the C++ type that stands for `type`.
template <class Use>
auto with_type(ElementType type, Use use) {
  // clang-format off
  switch (type) {
    case ElementType::f16: return use(Half{});
    case ElementType::bf16: return use(BrainFloat{});
    case ElementType::f32: return use(float{});
    case ElementType::f64: return use(double{});
    case ElementType::i4:
    case ElementType::i8: return use(std::int8_t{});
    case ElementType::i16: return use(std::int16_t{});
    case ElementType::u16: return use(std::uint16_t{});
    case ElementType::i32: return use(std::int32_t{});
    case ElementType::u32: return use(std::uint32_t{});
    case ElementType::i64: return use(std::int64_t{});
    case ElementType::u64: return use(std::uint64_t{});
    default: return use(std::uint8_t{});
  }
  // clang-format on
}

template <class To, class Convert>
std::vector<To> convert(ElementType type, const SharedBytes& bytes, Convert one) {
  return with_type(type, [&](auto element) {
    std::vector<To> result(bytes.size() / sizeof element);
    for (std::size_t i = 0; i < result.size(); ++i) {
      std::memcpy(&element, bytes.data() + i * sizeof element, sizeof element);
      result[i] = one(element);
    }
    return result;
  });
}

template <class T>
std::int64_t saturate(T value) {
  using Limits = std::numeric_limits<std::int64_t>;
  if constexpr (std::is_integral_v<T>) {
    return std::in_range<std::int64_t>(value) ? static_cast<std::int64_t>(value) : Limits::max();
  } else if constexpr (std::is_floating_point_v<T>) {
    if (std::abs(value) < 0x1p63) return static_cast<std::int64_t>(value);
    return value > 0 ? Limits::max() : Limits::min();
  } else {
    return saturate(static_cast<float>(value));
  }
}

}  // namespace

std::size_t size_of(ElementType type) {
  return with_type(type, [](auto element) { return sizeof element; });
}

std::optional<Coding> codes_of(ElementType type) {
  // clang-format off
  switch (type) {
    case ElementType::i4: return Coding{.lowest = -8, .highest = 7};
    case ElementType::u4: return Coding{.lowest = 0, .highest = 15};
    case ElementType::i8: return Coding{.lowest = -128, .highest = 127};
    case ElementType::u8: return Coding{.lowest = 0, .highest = 255};
    case ElementType::i16: return Coding{.lowest = -32768, .highest = 32767};
    case ElementType::u16: return Coding{.lowest = 0, .highest = 65535};
    default: return {};
  }
  // clang-format on
}

std::optional<float> find_unusable(std::span<const float> values, bool may_be_infinite) {
  // As integers, NaNs lie past infinity. A loop with no exit can be vectorised.
  constexpr std::int32_t kInfinity = 0x7f800000;
  const std::int32_t limit = may_be_infinite ? kInfinity : kInfinity - 1;
  const auto excess = [limit](float value) {
    return limit - (std::bit_cast<std::int32_t>(value) & 0x7fffffff);
  };
  std::int32_t signs = 0;
  for (const float value : values) signs |= excess(value);
  if (signs >= 0) return {};
  return *std::ranges::find_if(values, [&](float value) { return excess(value) < 0; });
}

Tensor::Tensor(ElementType type, Shape shape, SharedBytes bytes)
    : type_(type), shape_(std::move(shape)), bytes_(std::move(bytes)) {
  if (shape_.size() > kMaxRank) {
    fail(ErrorCode::limit_exceeded, "a tensor has {} dimensions, but the limit is {}",
         shape_.size(), kMaxRank);
  }
  if (std::ranges::any_of(shape_,
                          [](std::int64_t size) { return size < 0 || size > kMaxElements; })) {
    fail(ErrorCode::invalid_data, "a tensor has the shape {}", shape_text(shape_));
  }
  const auto needed = checked_multiply<std::size_t>(element_count(shape_), size_of(type_));
  if (bytes_.size() != needed) {
    fail(ErrorCode::invalid_data, "a tensor of {} needs {} bytes, but has {}", shape_text(shape_),
         needed, bytes_.size());
  }
}

Tensor::Tensor(Shape shape, const SharedArray<float>& elements)
    : Tensor(ElementType::f32, std::move(shape), shared_bytes(elements)) {}

Tensor::Tensor(Shape shape, const SharedArray<std::int64_t>& elements)
    : Tensor(ElementType::i64, std::move(shape), shared_bytes(elements)) {}

bool Tensor::holds_floats() const {
  return type_ == ElementType::f32 &&
         reinterpret_cast<std::uintptr_t>(bytes_.data()) % alignof(float) == 0;
}

SharedArray<float> Tensor::floats() const {
  if (holds_floats()) {
    return {bytes_.owner(), {reinterpret_cast<const float*>(bytes_.data()), size()}};
  }
  return convert<float>(type_, bytes_, [](auto element) { return static_cast<float>(element); });
}

std::vector<std::int64_t> Tensor::integers() const {
  return convert<std::int64_t>(type_, bytes_, [](auto element) { return saturate(element); });
}

}  // namespace ferry::import
