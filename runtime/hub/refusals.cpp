#include "hub/refusals.h"

#include <chrono>
#include <cstdlib>
#include <thread>

#include "base/fail.h"
#include "base/json.h"
#include "base/text.h"

namespace ferry::hub {
namespace {

constexpr long kTooManyRequests = 429;
constexpr std::int64_t kLongestWaitSeconds = 600;  // Twice the window of the hub's rate limits.

bool is_denied(const HttpResponse& response) {
  return response.status == 401 || response.status == 403;
}

/// How long the server asks to be left alone, or 0. The hub itself says `RateLimit:
/// "api";r=0;t=55`.
std::int64_t seconds_asked(const HttpResponse& response) {
  constexpr std::string_view kNoneLeft = ";r=0;t=";
  std::string limit = response.header("ratelimit");
  std::erase(limit, ' ');
  const std::size_t found = limit.find(kNoneLeft);
  if (response.status != kTooManyRequests || found == std::string::npos)
    return response.retry_after;
  return std::strtoll(limit.c_str() + found + kNoneLeft.size(), nullptr, 10);
}

/// From the hub's header, or else from a body of JSON or plain text.
std::string server_message(const HttpResponse& response) {
  std::string message = response.header("x-error-message");
  if (!message.empty()) return message;
  try {
    return read_json(response.complaint, [](const nlohmann::json& body) {
      return body.at("error").get<std::string>();
    });
  } catch (const Error&) {
    return response.header("content-type").starts_with("text/plain") ? response.complaint : "";
  }
}

/// Such as "HTTP 404: Entry not found".
std::string verdict_of(const HttpResponse& response) {
  constexpr std::size_t kLongestMessage = 400;
  const std::string message = server_message(response);
  return fmt::format("HTTP {}{}{}", response.status, message.empty() ? "" : ": ",
                     printable(first_line(message).substr(0, kLongestMessage)));
}

}  // namespace

HttpResponse with_or_without_token(HttpRequest request,
                                   const std::function<HttpResponse(const HttpRequest&)>& send) {
  HttpResponse response = send(request);
  if (!is_denied(response) || request.token.empty()) return response;
  request.token.clear();
  HttpResponse anonymous = send(request);
  // If both are refused, the first answer says what is wrong with the token.
  return is_denied(anonymous) ? response : anonymous;
}

bool is_busy(const HttpResponse& response) {
  return response.status == kTooManyRequests || response.status >= 500;
}

bool Backoff::wait_after(const HttpResponse& response) {
  using namespace std::chrono_literals;
  const std::int64_t asked = seconds_asked(response);
  ++failures_;
  if (asked <= 0) {
    if (failures_ >= attempts_) return false;
    std::this_thread::sleep_for(250ms * failures_ * failures_);
    return true;
  }
  if (attempts_ == 1 || failures_ >= 2 * attempts_ || asked > kLongestWaitSeconds) return false;
  // One second more, since the server's figure is rounded. The callback may throw, to cancel.
  const auto end = std::chrono::steady_clock::now() + std::chrono::seconds(asked + 1);
  const std::string task = fmt::format("waiting {} s, as the hub asks", asked);
  while (std::chrono::steady_clock::now() < end) {
    if (progress_) progress_(task, 0, 0);
    std::this_thread::sleep_for(100ms);
  }
  return true;
}

void check_response(const HttpResponse& response, const std::string& url) {
  if (!response.failure.empty()) {
    fail(ErrorCode::io,
         "cannot download {}: {}\ncheck the network, https_proxy and HF_ENDPOINT, or give a folder",
         url, response.failure);
  }
  if (response.status >= 200 && response.status < 400) return;
  const std::string verdict = verdict_of(response);
  // The hub answers 401 for a repository that does not exist, so as not to reveal private ones.
  if (is_denied(response)) {
    fail(ErrorCode::not_found, "{} is missing, private or gated ({})\ncheck the name, and HF_TOKEN",
         url, verdict);
  }
  if (response.status == 404) fail(ErrorCode::not_found, "{} does not exist ({})", url, verdict);
  const std::int64_t asked = seconds_asked(response);
  fail(ErrorCode::io, "cannot download {}: the server answers {}{}", url, verdict,
       asked > 0 ? fmt::format("\ntry again in {} s", asked) : "");
}

}  // namespace ferry::hub
