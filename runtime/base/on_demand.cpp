#include "base/on_demand.h"

#include "base/installation.h"

namespace ferry::inline base {
namespace {

void* open_library(const char* name) {
  // By its path, so that no other code in the process is given this copy when it asks for `name`.
  const auto bundled = installation_prefix() / "lib/ferry/bundled" / name;
  std::error_code ignored;
  return ::dlopen(std::filesystem::exists(bundled, ignored) ? bundled.c_str() : name,
                  RTLD_LAZY | RTLD_LOCAL);
}

}  // namespace

OnDemandLibrary::OnDemandLibrary(const char* name, const char* purpose)
    : handle_(open_library(name)) {
  if (handle_ != nullptr) return;
  fail(ErrorCode::unsupported, "{} needs {}: {}\ninstall the system's package of that library",
       purpose, name, ::dlerror());
}

}  // namespace ferry::inline base
