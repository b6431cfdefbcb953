#pragma once

#include <span>
#include <string>

namespace ferry::import {

/// A node that cannot be imported.
struct Refusal {
  std::string node;
  std::string op;
  std::string reason;  // Empty if the operator is unknown.
};

/// A message of a few lines, however many there are: the nodes by cause, and what to do.
std::string describe_refusals(std::span<const Refusal> refusals);

}  // namespace ferry::import
