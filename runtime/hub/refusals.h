#pragma once

#include <functional>
#include <string>

#include "base/progress.h"
#include "hub/http.h"

// What to do when the hub says no: ask without the token, wait and ask again, or give up and say
// why.

namespace ferry::hub {

/// Calls `send`. If the token is refused, tries without it: a public file needs none.
HttpResponse with_or_without_token(HttpRequest request,
                                   const std::function<HttpResponse(const HttpRequest&)>& send);

/// Whether the server is busy or broken, so that the same request may succeed later.
bool is_busy(const HttpResponse& response);

/// Paces the attempts at one file.
class Backoff {
 public:
  /// Allows this many failures in a row, and twice as many if the server says when to come back.
  /// One means no second attempt. `progress` must outlive this.
  Backoff(int attempts, const Progress& progress) : attempts_(attempts), progress_(progress) {}

  /// Counts a failure, and waits for the next attempt. False, at once, if there should be none.
  bool wait_after(const HttpResponse& response);

  /// The attempt that is about to be counted brought new bytes, so it is no failure.
  void forgive() { failures_ = -1; }

 private:
  int attempts_;
  const Progress& progress_;
  int failures_ = 0;
};

/// Throws, with the server's own message, for a response that is neither a success nor a redirect.
void check_response(const HttpResponse& response, const std::string& url);

}  // namespace ferry::hub
