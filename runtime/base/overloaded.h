#pragma once

#include <concepts>

namespace ferry::inline base {

/// One lambda an alternative, for std::visit.
template <class... Cases>
struct Overloaded : Cases... {
  using Cases::operator()...;
};
template <class... Cases>
Overloaded(Cases...) -> Overloaded<Cases...>;

/// For one case that takes several alternatives, and still names each.
template <class T, class... Alternatives>
concept OneOf = (std::same_as<T, Alternatives> || ...);

}  // namespace ferry::inline base
