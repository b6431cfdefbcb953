#pragma once

#include <utility>

#include "ferry/error.h"

namespace ferry::detail {

/// Ferry's own way to the private parts of its public classes.
struct Access {
  template <class Public, class... Parts>
  static Public make(Parts&&... parts) {
    return Public(std::forward<Parts>(parts)...);
  }

  static const auto& source_of(const auto& image) { return image.source_; }
};

}  // namespace ferry::detail
