#include "settings.h"

#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

namespace ferry::virtual_card {
namespace {

const char* variable(const char* name, const char* otherwise) {
  const char* value = std::getenv(name);
  return value == nullptr ? otherwise : value;
}

}  // namespace

const char* root() { return variable("FERRY_VIRTUAL_ROOT", ""); }

std::string engine_kind() { return variable("FERRY_VIRTUAL_ENGINE", "emu"); }

bool has_fault(std::string_view kind, long number) {
  const std::string faults = fmt::format(" {} ", variable("FERRY_VIRTUAL_FAULTS", ""));
  return faults.find(fmt::format(" {}:{} ", kind, number)) != std::string::npos;
}

void log(std::string_view message) {
  std::fputs(fmt::format("virtual-card: {}\n", message).c_str(), stderr);
}

}  // namespace ferry::virtual_card
