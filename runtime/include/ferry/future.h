#pragma once

#include <chrono>
#include <memory>
#include <utility>

#include "ferry/error.h"

namespace ferry {

namespace detail {

struct Claim;

/// A request that is queued, running or finished. It keeps its model open. Destroying it withdraws
/// the request, or waits for the part that is already running.
class FERRY_API Pending {
 public:
  Pending(Pending&&) noexcept;
  Pending& operator=(Pending&&) noexcept;
  ~Pending();

  /// Waits for at most `patience`, and says whether the request has finished, well or badly.
  [[nodiscard]] bool ready(std::chrono::duration<double> patience = {}) const;

  /// Withdraws what has not started, and says whether there was any such part. If so, get() throws
  /// `cancelled`. Any thread may call it, also while another waits in get().
  bool cancel();

 protected:
  explicit Pending(std::unique_ptr<Claim> claim);

  /// Waits, and throws the request's error. Succeeds only once.
  void redeem();

 private:
  std::unique_ptr<Claim> claim_;
};

}  // namespace detail

/// A result to come, with the members of Pending.
template <class T>
class Future : public detail::Pending {
 public:
  /// Waits for the result and hands it over, or throws the request's Error.
  T get() {
    redeem();
    return std::move(*result_);
  }

 private:
  friend struct detail::Access;
  Future(std::unique_ptr<detail::Claim> claim, std::shared_ptr<T> result)
      : Pending(std::move(claim)), result_(std::move(result)) {}

  std::shared_ptr<T> result_;
};

}  // namespace ferry
