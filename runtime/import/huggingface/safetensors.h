#pragma once

#include <map>
#include <string>

#include "import/tensor.h"

namespace ferry::import {

using NamedTensors = std::map<std::string, Tensor, std::less<>>;

/// The tensors of a safetensors file. They point into `file`.
NamedTensors parse_safetensors(const SharedBytes& file);

}  // namespace ferry::import
