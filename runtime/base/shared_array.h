#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <utility>
#include <vector>

namespace ferry::inline base {

/// Immutable elements that keep their storage alive, be it a vector or a file's bytes. Copies are
/// cheap, and any thread may read them.
template <class T>
class SharedArray {
 public:
  SharedArray() = default;

  SharedArray(std::vector<T> elements) {
    auto owned = std::make_shared<const std::vector<T>>(std::move(elements));
    elements_ = *owned;
    owner_ = std::move(owned);
  }

  /// `elements` must stay valid for as long as `owner` lives.
  SharedArray(std::shared_ptr<const void> owner, std::span<const T> elements)
      : owner_(std::move(owner)), elements_(elements) {}

  [[nodiscard]] const std::shared_ptr<const void>& owner() const { return owner_; }
  [[nodiscard]] std::span<const T> span() const { return elements_; }
  [[nodiscard]] const T* data() const { return elements_.data(); }
  [[nodiscard]] std::size_t size() const { return elements_.size(); }
  [[nodiscard]] bool empty() const { return elements_.empty(); }
  [[nodiscard]] const T* begin() const { return data(); }
  [[nodiscard]] const T* end() const { return data() + size(); }
  const T& operator[](std::size_t index) const { return elements_[index]; }

 private:
  std::shared_ptr<const void> owner_;
  std::span<const T> elements_;
};

using SharedBytes = SharedArray<std::uint8_t>;

}  // namespace ferry::inline base
