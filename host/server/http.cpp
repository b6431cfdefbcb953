#include "server/http.h"

#include <microhttpd.h>
#include <poll.h>
#include <strings.h>
#include <sys/socket.h>

#include <algorithm>
#include <cctype>
#include <condition_variable>
#include <cstdlib>
#include <limits>
#include <mutex>
#include <set>

#include "base/on_demand.h"
#include "base/text.h"
#include "server/allowance.h"
#include "server/listen.h"

namespace ferry::server {
namespace {

constexpr unsigned kMostConnections = 900;  // Below the usual limit on open files.
constexpr unsigned kIdleSeconds = 60;
/// Requests' bodies together take at most this many times the largest, and so do answers.
constexpr std::uint64_t kBodiesInMemory = 4;

struct Microhttpd {
  OnDemandLibrary library{FERRY_LIBMICROHTTPD, "serving"};
  FERRY_IMPORT(library, MHD_start_daemon);
  FERRY_IMPORT(library, MHD_quiesce_daemon);
  FERRY_IMPORT(library, MHD_stop_daemon);
  FERRY_IMPORT(library, MHD_get_connection_values);
  FERRY_IMPORT(library, MHD_get_connection_info);
  FERRY_IMPORT(library, MHD_create_post_processor);
  FERRY_IMPORT(library, MHD_post_process);
  FERRY_IMPORT(library, MHD_destroy_post_processor);
  FERRY_IMPORT(library, MHD_create_response_from_buffer);
  FERRY_IMPORT(library, MHD_create_response_from_callback);
  FERRY_IMPORT(library, MHD_add_response_header);
  FERRY_IMPORT(library, MHD_queue_response);
  FERRY_IMPORT(library, MHD_destroy_response);
};

std::uint64_t room_for_bodies(std::uint64_t largest) {
  return std::min(largest, std::numeric_limits<std::uint64_t>::max() / kBodiesInMemory) *
         kBodiesInMemory;
}

MHD_Result keep_header(void* headers, MHD_ValueKind /*kind*/, const char* name,
                       const char* value) noexcept try {
  std::string key = name;
  for (char& it : key) it = static_cast<char>(std::tolower(static_cast<unsigned char>(it)));
  static_cast<Headers*>(headers)->emplace(std::move(key), value == nullptr ? "" : value);
  return MHD_YES;
} catch (const std::bad_alloc&) {
  return MHD_NO;
}

MHD_Result keep_parameter(void* parameters, MHD_ValueKind /*kind*/, const char* name,
                          const char* value) noexcept try {
  static_cast<Parameters*>(parameters)->emplace_back(name, value == nullptr ? "" : value);
  return MHD_YES;
} catch (const std::bad_alloc&) {
  return MHD_NO;
}

/// Gathers the pieces of a form's parts.
struct FormReader {
  static MHD_Result on_piece(void* self, MHD_ValueKind /*kind*/, const char* name,
                             const char* file_name, const char* /*type*/, const char* /*encoding*/,
                             const char* data, std::uint64_t offset, std::size_t size) noexcept
      try {
    constexpr std::size_t kMostFields = 1024;
    auto& [form, file, fields] = *static_cast<FormReader*>(self);
    if (size == 0) return MHD_YES;
    if (file_name != nullptr) {
      if (offset == 0 && ++form.files == 1) form.file_name = file_name;
      if (form.files == 1) file.append(data, size);
      return MHD_YES;
    }
    if (offset == 0 || fields.empty()) fields.emplace_back(name == nullptr ? "" : name, "");
    fields.back().second.append(data, size);
    return fields.size() <= kMostFields ? MHD_YES : MHD_NO;
  } catch (const std::bad_alloc&) {
    return MHD_NO;
  }

  Form form;
  std::string file;
  Parameters fields;
};

/// A body that is not a whole form stays as it is. curl calls any body a URL-encoded form, so that
/// kind is not looked into.
void read_form(const Microhttpd& mhd, MHD_Connection* connection, HttpRequest& request) {
  constexpr std::string_view kType = MHD_HTTP_POST_ENCODING_MULTIPART_FORMDATA;
  if (::strncasecmp(request.headers["content-type"].c_str(), kType.data(), kType.size()) != 0)
    return;
  constexpr std::size_t kPiece = 64 << 10;
  FormReader reader;
  MHD_PostProcessor* parser =
      mhd.MHD_create_post_processor(connection, kPiece, FormReader::on_piece, &reader);
  if (parser == nullptr) return;
  const MHD_Result read = mhd.MHD_post_process(parser, request.body.data(), request.body.size());
  if (mhd.MHD_destroy_post_processor(parser) != MHD_YES || read != MHD_YES) return;
  request.form = std::move(reader.form);
  request.body = std::move(reader.file);
  request.parameters.insert(request.parameters.end(), reader.fields.begin(), reader.fields.end());
}

}  // namespace

struct HttpServer::State {
  /// One request, from its headers until its answer has been sent. While it waits for its client,
  /// other threads may evict it, so the server's lock is over its shares, verdict and upload.
  struct Exchange final : Client {
    Exchange(State& owner, int connection, HttpRequest head)
        : server(owner), socket(connection), request(std::move(head)) {}

    /// A client that has only finished sending looks the same as one that has closed, until it is
    /// sent something. An urgent byte is not part of the stream, but a closed socket answers it
    /// with a reset.
    bool has_left() override {
      pollfd watched{.fd = socket, .events = POLLRDHUP};
      if (::poll(&watched, 1, 0) <= 0) return false;
      if ((watched.revents & (POLLERR | POLLHUP)) != 0) return true;
      if (!std::exchange(probed, true))
        ::send(socket, "\n", 1, MSG_OOB | MSG_NOSIGNAL | MSG_DONTWAIT);
      return false;
    }

    bool reserve_answer(std::uint64_t bytes) override {
      const std::lock_guard lock(server.mutex);
      return server.answers.resize(answer, bytes, Clock::now());
    }

    /// The rest of the body is still read, so that the client gets to see why.
    void refuse(Status why) {
      verdict = why;
      drop_upload();
    }

    void drop_upload() {
      server.uploads.set(upload, 0);
      std::string().swap(request.body);
    }

    /// The connection's own thread then wakes, and ends the exchange.
    void hang_up() const { ::shutdown(socket, SHUT_RDWR); }

    State& server;
    const int socket;
    HttpRequest request;
    HttpResponse response;
    Allowance::Share upload{.evict = [this] { refuse(Status::busy); }};
    Allowance::Share answer{.evict = [this] { hang_up(); }};
    std::uint64_t received = 0;
    Status verdict = Status::ok;
    bool probed = false;
    bool working = false;        // The handler has it.
    Clock::time_point answered;  // When the handler finished.
  };

  State(const Settings& settings, Handler& served)
      : handler(served),
        largest_body(settings.largest_body),
        stop_patience(settings.stop_patience),
        listener(listen_on(settings.host, settings.port)),
        uploads(room_for_bodies(largest_body), settings.upload_patience),
        answers(room_for_bodies(largest_body), settings.answer_patience) {}

  /// Most clients read no answer until they have sent all, so a refused body is read and dropped.
  [[nodiscard]] bool worth_reading(std::uint64_t bytes) const {
    return bytes / kBodiesInMemory <= largest_body;
  }

  Exchange* open(MHD_Connection* connection, const char* method, const char* path) {
    const int socket =
        mhd.MHD_get_connection_info(connection, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    auto exchange = std::make_unique<Exchange>(
        *this, socket, HttpRequest{.method = method, .path = path, .peer = peer_of(socket)});
    const std::lock_guard lock(mutex);
    if (draining) exchange->verdict = Status::unavailable;
    exchanges.insert(exchange.get());
    return exchange.release();
  }

  void close(std::unique_ptr<Exchange> exchange) {
    const std::lock_guard lock(mutex);
    uploads.set(exchange->upload, 0);
    answers.set(exchange->answer, 0);
    exchanges.erase(exchange.get());
    change.notify_all();
  }

  MHD_Result begin(MHD_Connection* connection, Exchange& exchange) {
    Headers& headers = exchange.request.headers;
    mhd.MHD_get_connection_values(connection, MHD_HEADER_KIND, keep_header, &headers);
    mhd.MHD_get_connection_values(connection, MHD_GET_ARGUMENT_KIND, keep_parameter,
                                  &exchange.request.parameters);
    const std::uint64_t length = std::strtoull(headers["content-length"].c_str(), nullptr, 10);
    if (exchange.verdict == Status::ok && length > largest_body)
      exchange.verdict = Status::too_large;
    // This takes only addresses. Memory is spent, and counted, as the bytes arrive.
    if (exchange.verdict == Status::ok) exchange.request.body.reserve(length);
    const bool waits = headers.contains("expect");
    return exchange.verdict != Status::ok && (waits || !worth_reading(length))
               ? respond(connection, exchange)
               : MHD_YES;
  }

  MHD_Result receive(Exchange& exchange, std::string_view bytes) {
    exchange.received += bytes.size();
    const std::lock_guard lock(mutex);
    if (exchange.verdict == Status::ok) {
      const Clock::time_point now = Clock::now();
      exchange.upload.moved(bytes.size(), now);
      if (exchange.received > largest_body) {
        exchange.refuse(Status::too_large);
      } else if (!uploads.resize(exchange.upload, exchange.received, now)) {
        exchange.refuse(Status::busy);
      } else {
        exchange.request.body += bytes;
      }
    }
    return worth_reading(exchange.received) ? MHD_YES : MHD_NO;
  }

  [[nodiscard]] std::string reason_for(Status verdict) const {
    if (verdict == Status::busy) return "the server is busy";
    if (verdict == Status::unavailable) return "the server is stopping";
    return fmt::format("the request is over {}, the server's --max-request",
                       format_bytes(largest_body));
  }

  HttpResponse answer_to(MHD_Connection* connection, Exchange& exchange) {
    std::unique_lock lock(mutex);
    const Status verdict = exchange.verdict;
    if (verdict != Status::ok) {
      lock.unlock();
      return handler.refuse(exchange.request, verdict, reason_for(verdict));
    }
    exchange.upload.paid_until.reset();
    exchange.working = true;
    lock.unlock();
    read_form(mhd, connection, exchange.request);
    HttpResponse answer = handler.answer(exchange.request, exchange);
    lock.lock();
    exchange.working = false;
    exchange.answered = Clock::now();
    exchange.drop_upload();
    answers.set(exchange.answer, answer.body.size());
    exchange.answer.paid_until = exchange.answered;
    return answer;
  }

  /// Hands over the next piece of a large answer, which shows that its client is reading.
  static ssize_t on_send(void* self, std::uint64_t position, char* piece,
                         std::size_t most) noexcept {
    Exchange& exchange = *static_cast<Exchange*>(self);
    const std::size_t count = exchange.response.body.copy(piece, most, position);
    const std::lock_guard lock(exchange.server.mutex);
    exchange.answer.moved(count, Clock::now());
    return static_cast<ssize_t>(count);
  }

  MHD_Result respond(MHD_Connection* connection, Exchange& exchange) {
    constexpr std::size_t kPiece = 256 << 10;
    HttpResponse& answer = exchange.response = answer_to(connection, exchange);
    if (answer.status == Status::abandoned) return MHD_NO;
    if (exchange.verdict == Status::unavailable) answer.headers["connection"] = "close";
    const std::size_t size = answer.body.size();
    const std::unique_ptr<MHD_Response, void (*)(MHD_Response*)> response(
        size <= Allowance::kSmall
            ? mhd.MHD_create_response_from_buffer(size, answer.body.data(), MHD_RESPMEM_PERSISTENT)
            : mhd.MHD_create_response_from_callback(size, std::min(size, kPiece), on_send,
                                                    &exchange, nullptr),
        mhd.MHD_destroy_response);
    if (!response) return MHD_NO;
    for (const auto& [name, value] : answer.headers) {
      mhd.MHD_add_response_header(response.get(), name.c_str(), value.c_str());
    }
    return mhd.MHD_queue_response(connection, static_cast<unsigned>(answer.status), response.get());
  }

  /// Called with the headers, with each piece of the body, and once more. MHD_NO hangs up.
  static MHD_Result on_data(void* self, MHD_Connection* connection, const char* path,
                            const char* method, const char* /*version*/, const char* data,
                            std::size_t* size, void** slot) noexcept try {
    State& state = *static_cast<State*>(self);
    const bool first = *slot == nullptr;
    if (first) *slot = state.open(connection, method, path);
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

  /// Waits for the handler's work however long it takes, but for clients only so long.
  void drain() {
    std::unique_lock lock(mutex);
    draining = true;
    mhd.MHD_quiesce_daemon(daemon);
    ::shutdown(listener.socket.get(), SHUT_RDWR);
    const Clock::time_point start = Clock::now();
    while (!exchanges.empty()) {
      for (const Exchange* it : exchanges) {
        const Clock::time_point deadline = std::max(start, it->answered) + stop_patience;
        if (!it->working && Clock::now() >= deadline) it->hang_up();
      }
      change.wait_for(lock, std::chrono::milliseconds(100));
    }
  }

  const Microhttpd mhd;
  Handler& handler;
  const std::uint64_t largest_body;
  const Clock::duration stop_patience;
  const Listener listener;
  MHD_Daemon* daemon = nullptr;

  std::mutex mutex;  // Over all that follows.
  std::condition_variable change;
  Allowance uploads;
  Allowance answers;
  std::set<Exchange*> exchanges;
  bool draining = false;
};

HttpServer::HttpServer(const Settings& settings, Handler& handler)
    : state_(std::make_unique<State>(settings, handler)) {
  // clang-format off
  state_->daemon = state_->mhd.MHD_start_daemon(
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
  state_->drain();
  state_->mhd.MHD_stop_daemon(state_->daemon);
}

const std::string& HttpServer::url() const { return state_->listener.url; }

}  // namespace ferry::server
