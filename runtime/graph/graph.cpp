#include "graph/graph.h"

#include "base/integers.h"

namespace ferry {

std::int64_t element_count(const Shape& shape) {
  std::int64_t count = 1;
  for (const std::int64_t size : shape) count = checked_multiply(count, size);
  return count;
}

std::string_view Node::op_name() const {
  return std::visit(
      [](const auto& known) {
        if constexpr (requires { known.names; }) {
          return known.names.at(static_cast<std::size_t>(known.kind));
        } else {
          return known.name;
        }
      },
      op);
}

}  // namespace ferry
