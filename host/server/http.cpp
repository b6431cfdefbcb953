#include "server/http.h"

#include <microhttpd.h>
#include <sys/socket.h>

#include <algorithm>
#include <cctype>
#include <condition_variable>
#include <cstdlib>
#include <mutex>

#include "base/on_demand.h"
#include "base/text.h"
#include "server/listen.h"

namespace ferry::server {
namespace {

constexpr unsigned kMostConnections = 900;  // Below the usual limit on open files.
constexpr unsigned kIdleSeconds = 60;
/// All bodies together take at most this many times the largest.
constexpr std::uint64_t kBodiesInMemory = 4;

struct Microhttpd {
  OnDemandLibrary library{FERRY_LIBMICROHTTPD, "serving"};
#define FERRY_IMPORT(name) decltype(MHD_##name)* const name = FERRY_FUNCTION(library, MHD_##name)
  FERRY_IMPORT(start_daemon);
  FERRY_IMPORT(quiesce_daemon);
  FERRY_IMPORT(stop_daemon);
  FERRY_IMPORT(get_connection_values);
  FERRY_IMPORT(create_response_from_buffer);
  FERRY_IMPORT(add_response_header);
  FERRY_IMPORT(queue_response);
  FERRY_IMPORT(destroy_response);
#undef FERRY_IMPORT
};

/// One request, from its headers until its answer has been sent.
struct Exchange {
  HttpRequest request;
  HttpResponse response;
  std::uint64_t received = 0;
  std::uint64_t reserved = 0;
  Status verdict = Status::ok;
};

MHD_Result keep_header(void* headers, MHD_ValueKind /*kind*/, const char* name,
                       const char* value) noexcept try {
  std::string key = name;
  for (char& it : key) it = static_cast<char>(std::tolower(static_cast<unsigned char>(it)));
  static_cast<Headers*>(headers)->emplace(std::move(key), value == nullptr ? "" : value);
  return MHD_YES;
} catch (const std::bad_alloc&) {
  return MHD_NO;
}

}  // namespace

struct HttpServer::State {
  State(const Settings& settings, Handler& served)
      : handler(served),
        largest_body(settings.largest_body),
        listener(listen_on(settings.host, settings.port)) {}

  /// Makes room for a body of `bytes`, or else drops what there is of it.
  void reserve(Exchange& exchange, std::uint64_t bytes) {
    if (exchange.verdict != Status::ok || bytes <= exchange.reserved) return;
    const std::lock_guard lock(mutex);
    reserved -= std::exchange(exchange.reserved, 0);
    if (bytes > largest_body) {
      exchange.verdict = Status::too_large;
    } else if ((reserved + bytes - 1) / kBodiesInMemory >= largest_body) {
      exchange.verdict = Status::busy;
    } else {
      reserved += exchange.reserved = bytes;
      return;
    }
    std::string().swap(exchange.request.body);
  }

  /// Most clients read no answer until they have sent all, so a refused body is read and dropped.
  [[nodiscard]] bool worth_reading(std::uint64_t bytes) const {
    return bytes / kBodiesInMemory <= largest_body;
  }

  Exchange* open(const char* method, const char* path) {
    auto exchange = std::make_unique<Exchange>(Exchange{.request = {method, path}});
    const std::lock_guard lock(mutex);
    if (draining) exchange->verdict = Status::unavailable;
    ++exchanges;
    return exchange.release();
  }

  void close(std::unique_ptr<Exchange> exchange) {
    const std::lock_guard lock(mutex);
    reserved -= exchange->reserved;
    --exchanges;
    change.notify_all();
  }

  MHD_Result begin(MHD_Connection* connection, Exchange& exchange) {
    Headers& headers = exchange.request.headers;
    mhd.get_connection_values(connection, MHD_HEADER_KIND, keep_header, &headers);
    const std::uint64_t length = std::strtoull(headers["content-length"].c_str(), nullptr, 10);
    reserve(exchange, length);
    exchange.request.body.reserve(exchange.reserved);
    const bool waits = headers.contains("expect");
    return exchange.verdict != Status::ok && (waits || !worth_reading(length))
               ? respond(connection, exchange)
               : MHD_YES;
  }

  MHD_Result receive(Exchange& exchange, std::string_view bytes) {
    reserve(exchange, exchange.received += bytes.size());
    if (exchange.verdict == Status::ok) exchange.request.body += bytes;
    return worth_reading(exchange.received) ? MHD_YES : MHD_NO;
  }

  [[nodiscard]] std::string reason_for(Status verdict) const {
    if (verdict == Status::busy) return "the server is busy";
    if (verdict == Status::unavailable) return "the server is stopping";
    return fmt::format("the request is over {}, the server's --max-request",
                       format_bytes(largest_body));
  }

  MHD_Result respond(MHD_Connection* connection, Exchange& exchange) {
    HttpResponse& answer = exchange.response;
    answer = exchange.verdict == Status::ok
                 ? handler.answer(exchange.request)
                 : handler.refuse(exchange.request, exchange.verdict, reason_for(exchange.verdict));
    if (exchange.verdict == Status::unavailable) answer.headers["connection"] = "close";
    const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> response(
        mhd.create_response_from_buffer(answer.body.size(), answer.body.data(),
                                        MHD_RESPMEM_PERSISTENT),
        mhd.destroy_response);
    if (!response) return MHD_NO;
    for (const auto& [name, value] : answer.headers) {
      mhd.add_response_header(response.get(), name.c_str(), value.c_str());
    }
    return mhd.queue_response(connection, static_cast<unsigned>(answer.status), response.get());
  }

  /// Called with the headers, with each piece of the body, and once more. MHD_NO hangs up.
  static MHD_Result on_data(void* self, MHD_Connection* connection, const char* path,
                            const char* method, const char* /*version*/, const char* data,
                            std::size_t* size, void** slot) noexcept try {
    State& state = *static_cast<State*>(self);
    const bool first = *slot == nullptr;
    if (first) *slot = state.open(method, path);
    Exchange& exchange = *static_cast<Exchange*>(*slot);
    if (first) return state.begin(connection, exchange);
    if (*size > 0) return state.receive(exchange, {data, std::exchange(*size, 0)});
    return state.respond(connection, exchange);
  } catch (const std::exception&) {
    return MHD_NO;
  }

  static void on_end(void* self, MHD_Connection* /*connection*/, void** slot,
                     MHD_RequestTerminationCode /*cause*/) noexcept {
    std::unique_ptr<Exchange> exchange(static_cast<Exchange*>(std::exchange(*slot, nullptr)));
    if (exchange) static_cast<State*>(self)->close(std::move(exchange));
  }

  const Microhttpd mhd;
  Handler& handler;
  const std::uint64_t largest_body;
  const Listener listener;
  MHD_Daemon* daemon = nullptr;

  std::mutex mutex;  // Over all that follows.
  std::condition_variable change;
  std::uint64_t reserved = 0;
  std::int64_t exchanges = 0;
  bool draining = false;
};

HttpServer::HttpServer(const Settings& settings, Handler& handler)
    : state_(std::make_unique<State>(settings, handler)) {
  // clang-format off
  state_->daemon = state_->mhd.start_daemon(
      MHD_USE_THREAD_PER_CONNECTION | MHD_USE_POLL_INTERNAL_THREAD | MHD_USE_ITC, 0,
      nullptr, nullptr, State::on_data, state_.get(),
      MHD_OPTION_NOTIFY_COMPLETED, State::on_end, state_.get(),
      MHD_OPTION_LISTEN_SOCKET, state_->listener.socket.get(),
      MHD_OPTION_CONNECTION_LIMIT, kMostConnections,
      MHD_OPTION_CONNECTION_TIMEOUT, kIdleSeconds,
      MHD_OPTION_CONNECTION_MEMORY_LIMIT, std::size_t{128} << 10,
      MHD_OPTION_END);
  // clang-format on
  if (state_->daemon == nullptr) fail(ErrorCode::io, "cannot start a server at {}", url());
}

HttpServer::~HttpServer() {
  std::unique_lock lock(state_->mutex);
  state_->draining = true;
  state_->mhd.quiesce_daemon(state_->daemon);
  ::shutdown(state_->listener.socket.get(), SHUT_RDWR);
  state_->change.wait(lock, [&] { return state_->exchanges == 0; });
  lock.unlock();
  state_->mhd.stop_daemon(state_->daemon);
}

const std::string& HttpServer::url() const { return state_->listener.url; }

}  // namespace ferry::server
