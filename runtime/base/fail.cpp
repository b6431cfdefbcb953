#include "base/fail.h"

#include <new>
#include <system_error>

namespace ferry::inline base {

void throw_error(ErrorCode code, fmt::string_view format, fmt::format_args args) {
  throw Error(code, fmt::vformat(format, args));
}

void throw_as_error(const std::exception_ptr& thrown) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Error&) {
    throw;
  } catch (const std::bad_alloc&) {
    fail(ErrorCode::limit_exceeded, "out of memory");
  } catch (const std::system_error& error) {
    fail(ErrorCode::io, "{}", error.what());
  } catch (const std::exception& error) {
    fail(ErrorCode::internal, "internal error: {}\nplease report this", error.what());
  }
}

}  // namespace ferry::inline base
