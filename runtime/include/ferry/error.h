#pragma once

#include <stdexcept>
#include <string>

#define FERRY_API __attribute__((visibility("default")))

namespace ferry {

/// Nothing in here is for users: any release may change it.
namespace detail {
struct Access;  // NOLINT(bugprone-forward-declaration-namespace): the library defines this one.
}

/// Why a call failed. Later releases may add codes at the end.
enum class ErrorCode {
  invalid_argument,    ///< The caller's mistake: a wrong option, shape or size, an emptied object.
  not_found,           ///< No such file, model or overlay.
  invalid_data,        ///< A file or buffer is damaged, or is not what it should be.
  unsupported,         ///< Well formed, but Ferry does not do it.
  limit_exceeded,      ///< Past a stated limit, or too large for the memory allowed.
  io,                  ///< Reading, writing or downloading failed.
  device_unavailable,  ///< The device cannot be opened, or has no working unit left.
  device_fault,        ///< The device failed this job.
  timeout,             ///< The job missed its deadline.
  cancelled,           ///< The request was withdrawn before it ran.
  internal,            ///< A bug in Ferry.
};

/// What the library throws. It never aborts, exits or prints. A message says what failed and where;
/// a second line, if there is one, says what to do.
class FERRY_API Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

}  // namespace ferry
