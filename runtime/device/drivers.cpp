#include "device/drivers.h"

#include <dlfcn.h>

#include <mutex>

#include "base/fail.h"
#include "base/installation.h"
#include "device/emu.h"

namespace ferry::device {
namespace {

std::mutex driver_mutex;

backend::Driver& load(std::string_view kind) {
  const auto file = installation_prefix() / "lib/ferry" / fmt::format("{}.so", kind);
  if (std::error_code ignored; !std::filesystem::exists(file, ignored)) {
    if (kind == "rtl") {
      fail(ErrorCode::device_unavailable, "{} is missing\nbuild or install Ferry again",
           file.string());
    }
    fail(ErrorCode::device_unavailable,
         "this Ferry was built without its {} back end\ninstall {}, and build it again", kind,
         kind == "xrt" ? "XRT (AMD's package, or Debian's libxrt-dev)"
                       : "XRT and the OpenCL headers");
  }
  // Never unloaded: quarantined memory and the vendor's threads outlive every Device.
  void* module = ::dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL | RTLD_NODELETE);
  if (module == nullptr) {
    fail(ErrorCode::device_unavailable,
         "the {} back end cannot be loaded: {}\ninstall that library, or build Ferry again", kind,
         ::dlerror());
  }
  auto* entry = reinterpret_cast<decltype(&ferry_driver)>(::dlsym(module, "ferry_driver"));
  backend::Driver* driver =
      entry == nullptr ? nullptr : entry(backend::kInterfaceVersion, isa::kVersion);
  if (driver == nullptr) {
    fail(ErrorCode::device_unavailable,
         "{}: is from another version of Ferry\nbuild or install Ferry again", file.string());
  }
  return *driver;
}

}  // namespace

std::string describe_driver(std::string_view kind) {
  const std::lock_guard lock(driver_mutex);
  return load(kind).describe();
}

std::shared_ptr<backend::Card> open_with_driver(std::string_view kind,
                                                const backend::Request& request) {
  if (kind == "emu") return make_emulated_card(request.overlay, request.pool);
  const std::lock_guard lock(driver_mutex);
  return load(kind).open(request);
}

}  // namespace ferry::device
