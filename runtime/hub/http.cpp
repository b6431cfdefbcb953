#include "hub/http.h"

#include <curl/curl.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <exception>
#include <memory>

#include "base/environment.h"
#include "base/on_demand.h"

namespace ferry::hub {
namespace {

const OnDemandLibrary& libcurl() {
  static const OnDemandLibrary library = [] {
    const OnDemandLibrary opened(FERRY_LIBCURL, "downloading");
    FERRY_FUNCTION(opened, curl_global_init)(CURL_GLOBAL_DEFAULT);
    return opened;
  }();
  return library;
}

#define CURL_FUNCTION(name) FERRY_FUNCTION(libcurl(), curl_easy_##name)

class Exchange {
 public:
  /// With no sink, it asks for the headers alone.
  Exchange(const HttpRequest& request, const BodySink* sink) : sink_(sink) {
    if (!curl_) throw std::bad_alloc();
    set(CURLOPT_URL, request.url.c_str());
    set(CURLOPT_USERAGENT, FERRY_USER_AGENT);
    set(CURLOPT_NOSIGNAL, 1L);
    set(CURLOPT_NOBODY, sink == nullptr ? 1L : 0L);
    set(CURLOPT_FOLLOWLOCATION, sink == nullptr ? 0L : 1L);
    set(CURLOPT_MAXREDIRS, 10L);
    set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
    set(CURLOPT_CONNECTTIMEOUT, request.timeout_seconds);
    set(CURLOPT_LOW_SPEED_TIME, request.timeout_seconds);
    set(CURLOPT_LOW_SPEED_LIMIT, 1L);
    set(CURLOPT_ERRORBUFFER, error_.data());
    set(CURLOPT_HEADERFUNCTION, &forward<&Exchange::on_header>);
    set(CURLOPT_HEADERDATA, this);
    set(CURLOPT_WRITEFUNCTION, &forward<&Exchange::on_body>);
    set(CURLOPT_WRITEDATA, this);
    if (request.from > 0) set(CURLOPT_RANGE, fmt::format("{}-", request.from).c_str());
    if (!request.token.empty()) {
      set(CURLOPT_HTTPAUTH, CURLAUTH_BEARER);
      set(CURLOPT_XOAUTH2_BEARER, request.token.c_str());
    }
    if (const auto bundle = variable({"CURL_CA_BUNDLE", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE"})) {
      set(CURLOPT_CAINFO, bundle->c_str());
    }
  }
  Exchange(const Exchange&) = delete;
  Exchange& operator=(const Exchange&) = delete;

  HttpResponse perform() {
    const CURLcode result = CURL_FUNCTION(perform)(curl_.get());
    if (thrown_) std::rethrow_exception(thrown_);
    if (result != CURLE_OK) {
      response_.failure = error_[0] != '\0' ? error_.data() : CURL_FUNCTION(strerror)(result);
    }
    const char* redirect = nullptr;
    CURL_FUNCTION(getinfo)(curl_.get(), CURLINFO_REDIRECT_URL, &redirect);
    if (redirect != nullptr) response_.redirect = redirect;
    curl_off_t seconds = 0;
    CURL_FUNCTION(getinfo)(curl_.get(), CURLINFO_RETRY_AFTER, &seconds);
    response_.retry_after = std::max<curl_off_t>(seconds, 0);
    return response_;
  }

 private:
  template <class Value>
  void set(CURLoption option, Value value) {
    const CURLcode result = CURL_FUNCTION(setopt)(curl_.get(), option, value);
    if (result != CURLE_OK) fail(ErrorCode::io, "libcurl: {}", CURL_FUNCTION(strerror)(result));
  }

  /// Carries an exception round libcurl, which would leak if it were unwound.
  template <void (Exchange::*kHandler)(std::string_view)>
  static std::size_t forward(char* bytes, std::size_t /*one*/, std::size_t size, void* exchange) {
    Exchange& self = *static_cast<Exchange*>(exchange);
    try {
      (self.*kHandler)({bytes, size});
      return size;
    } catch (...) {
      self.thrown_ = std::current_exception();
      return 0;
    }
  }

  void on_header(std::string_view line) {
    if (line.starts_with("HTTP/")) {
      response_ = {};  // Each redirect starts anew.
      const std::string_view status = line.substr(line.find(' ') + 1);
      std::from_chars(status.data(), status.data() + status.size(), response_.status);
      return;
    }
    const std::size_t colon = line.find(':');
    const std::size_t value = line.find_first_not_of(": \t\r\n", colon);
    if (value == std::string_view::npos) return;
    std::string name(line.substr(0, colon));
    std::ranges::transform(name, name.begin(), [](char letter) { return letter | 0x20; });
    response_.headers[name] = line.substr(value, line.find_last_not_of(" \r\n") + 1 - value);
  }

  void on_body(std::string_view bytes) {
    constexpr std::size_t kLongestComplaint = 4096;
    if (response_.status >= 400) {
      response_.complaint += bytes.substr(0, kLongestComplaint - response_.complaint.size());
    }
    if (sink_ == nullptr || (response_.status != 200 && response_.status != 206)) return;
    (*sink_)(response_, {reinterpret_cast<const std::uint8_t*>(bytes.data()), bytes.size()});
  }

  const BodySink* sink_;
  HttpResponse response_;
  std::exception_ptr thrown_;
  std::array<char, CURL_ERROR_SIZE> error_{};
  std::unique_ptr<CURL, void (*)(CURL*)> curl_{CURL_FUNCTION(init)(), CURL_FUNCTION(cleanup)};
};

}  // namespace

HttpResponse http_head(const HttpRequest& request) { return Exchange(request, nullptr).perform(); }

HttpResponse http_get(const HttpRequest& request, const BodySink& sink) {
  return Exchange(request, &sink).perform();
}

}  // namespace ferry::hub
