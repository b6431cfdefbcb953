#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>

namespace ferry::inline base {

/// Owns zeroed, page-aligned bytes. A page costs memory only once it is touched, and all of them go
/// back to the system at once.
class Pages {
 public:
  Pages() = default;
  /// Throws limit_exceeded if the system refuses.
  explicit Pages(std::size_t bytes);
  /// For bytes that are all about to be written. Huge pages take a third of the time to fill.
  static Pages to_fill(std::size_t bytes);
  Pages(Pages&& other) noexcept : bytes_(std::exchange(other.bytes_, {})) {}
  Pages& operator=(Pages&& other) noexcept {
    std::swap(bytes_, other.bytes_);
    return *this;
  }
  ~Pages();

  [[nodiscard]] std::span<std::uint8_t> span() const { return bytes_; }

 private:
  std::span<std::uint8_t> bytes_;
};

}  // namespace ferry::inline base
