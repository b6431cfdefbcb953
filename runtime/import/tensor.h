#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"

namespace ferry::import {

/// A Tensor holds each 4-bit integer in a byte of its own.
enum class ElementType {
  f16,
  bf16,
  f32,
  f64,
  i4,
  u4,
  i8,
  u8,
  i16,
  u16,
  i32,
  u32,
  i64,
  u64,
  boolean
};

std::size_t size_of(ElementType type);
inline bool is_real(ElementType type) { return type <= ElementType::f64; }

/// The range of a type of integers of up to 16 bits, with a scale of 1.
std::optional<Coding> codes_of(ElementType type);

/// The first of `values` that is NaN or, unless `may_be_infinite`, infinite.
std::optional<float> find_unusable(std::span<const float> values, bool may_be_infinite);

/// Numbers as a model file holds them: any type, little-endian, perhaps unaligned, perhaps none.
class Tensor {
 public:
  /// Throws unless `bytes` holds exactly the shape's elements.
  Tensor(ElementType type, Shape shape, SharedBytes bytes);
  Tensor(Shape shape, const SharedArray<float>& elements);
  Tensor(Shape shape, const SharedArray<std::int64_t>& elements);

  [[nodiscard]] ElementType type() const { return type_; }
  [[nodiscard]] const Shape& shape() const { return shape_; }
  [[nodiscard]] const SharedBytes& bytes() const { return bytes_; }
  [[nodiscard]] std::size_t size() const { return bytes_.size() / size_of(type_); }

  /// Whether floats() shares the bytes, and so allocates nothing.
  [[nodiscard]] bool holds_floats() const;

  [[nodiscard]] SharedArray<float> floats() const;

  /// Fractions are dropped, and what does not fit saturates.
  [[nodiscard]] std::vector<std::int64_t> integers() const;

 private:
  ElementType type_;
  Shape shape_;
  SharedBytes bytes_;
};

/// The bytes of `elements`, which they keep alive.
template <class T>
SharedBytes shared_bytes(const SharedArray<T>& elements) {
  const auto* start = reinterpret_cast<const std::uint8_t*>(elements.data());
  return {elements.owner(), {start, elements.size() * sizeof(T)}};
}

}  // namespace ferry::import
