#pragma once

#include <dlfcn.h>

#include "base/fail.h"

namespace ferry::inline base {

/// A library that is slow to load and seldom needed. It is never unloaded.
class OnDemandLibrary {
 public:
  /// Opens the copy in lib/ferry/bundled, where a wheel has some, or else the system's.
  OnDemandLibrary(const char* name, const char* purpose);

  template <class Function>
  Function* find(const char* name) const {
    void* address = ::dlsym(handle_, name);
    if (address == nullptr) fail(ErrorCode::unsupported, "{}", ::dlerror());
    return reinterpret_cast<Function*>(address);
  }

 private:
  void* handle_;
};

}  // namespace ferry::inline base

/// The function `name` of `library`, with the type that the library's header gives it.
#define FERRY_FUNCTION(library, name) (library).find<decltype(name)>(#name)

/// Declares a member `name`, which points to the function of that name in `library`.
// NOLINTNEXTLINE(*-macro-parentheses): a name after :: cannot be in parentheses.
#define FERRY_IMPORT(library, name) decltype(&::name) name = (library).find<decltype(::name)>(#name)
