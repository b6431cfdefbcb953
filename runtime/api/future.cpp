#include "ferry/future.h"

#include "api/session.h"
#include "base/fail.h"
#include "engine/guard.h"

namespace ferry {
namespace {

detail::Claim& held(const std::unique_ptr<detail::Claim>& claim) {
  if (!claim) fail(ErrorCode::invalid_argument, "this future has been moved from");
  return *claim;
}

}  // namespace

Pending::Pending(std::unique_ptr<detail::Claim> claim) : claim_(std::move(claim)) {}
Pending::Pending(Pending&&) noexcept = default;
Pending& Pending::operator=(Pending&&) noexcept = default;
Pending::~Pending() = default;

bool Pending::ready(std::chrono::duration<double> patience) const {
  const detail::Claim& claim = held(claim_);
  return claim.session->engine.dispatcher().wait_for(*claim.ticket, patience);
}

bool Pending::cancel() {
  const detail::Claim& claim = held(claim_);
  return claim.session->engine.dispatcher().cancel(*claim.ticket);
}

void Pending::redeem() {
  engine::guard([&] {
    detail::Claim& claim = held(claim_);
    claim.session->engine.dispatcher().wait(*claim.ticket);
    claim.session->engine.dispatcher().check(*claim.ticket);
    if (claim.redeemed.exchange(true)) {
      fail(ErrorCode::invalid_argument, "this future has already given its result");
    }
  });
}

}  // namespace ferry
