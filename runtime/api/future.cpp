#include "ferry/future.h"

#include "api/session.h"
#include "base/fail.h"

namespace ferry::detail {
namespace {

Claim& held(const std::unique_ptr<Claim>& claim) {
  if (!claim) fail(ErrorCode::invalid_argument, "this future has been moved from");
  return *claim;
}

}  // namespace

Pending::Pending(std::unique_ptr<Claim> claim) : claim_(std::move(claim)) {}
Pending::Pending(Pending&&) noexcept = default;
Pending& Pending::operator=(Pending&&) noexcept = default;
Pending::~Pending() = default;

bool Pending::ready(std::chrono::duration<double> patience) const {
  const Claim& claim = held(claim_);
  return claim.session->executor.dispatcher().wait_for(*claim.ticket, patience);
}

bool Pending::cancel() {
  const Claim& claim = held(claim_);
  return claim.session->executor.dispatcher().cancel(*claim.ticket);
}

void Pending::redeem() {
  translate_errors([&] {
    Claim& claim = held(claim_);
    claim.session->executor.dispatcher().wait(*claim.ticket);
    claim.session->executor.dispatcher().check(*claim.ticket);
    if (claim.redeemed.exchange(true)) {
      fail(ErrorCode::invalid_argument, "this future has already given its result");
    }
  });
}

}  // namespace ferry::detail
