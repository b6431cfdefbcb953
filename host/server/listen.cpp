#include "server/listen.h"

#include <netdb.h>
#include <sys/socket.h>

#include <array>
#include <cerrno>
#include <memory>
#include <system_error>

#include "base/fail.h"

namespace ferry::server {
namespace {

std::string url_of(const Descriptor& socket) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof storage;
  std::array<char, NI_MAXHOST> host{};
  std::array<char, NI_MAXSERV> port{};
  ::getsockname(socket.get(), address, &length);
  ::getnameinfo(address, length, host.data(), host.size(), port.data(), port.size(),
                NI_NUMERICHOST | NI_NUMERICSERV);
  return storage.ss_family == AF_INET6 ? fmt::format("http://[{}]:{}", host.data(), port.data())
                                       : fmt::format("http://{}:{}", host.data(), port.data());
}

}  // namespace

Listener listen_on(const std::string& host, int port) {
  const addrinfo hints{.ai_flags = AI_NUMERICSERV, .ai_socktype = SOCK_STREAM};
  addrinfo* found = nullptr;
  if (const int error = ::getaddrinfo(host.c_str(), std::to_string(port).c_str(), &hints, &found)) {
    fail(ErrorCode::io, "cannot listen on {}: {}", host, ::gai_strerror(error));
  }
  const std::unique_ptr<addrinfo, void (*)(addrinfo*)> addresses(found, ::freeaddrinfo);

  int error = 0;
  for (const addrinfo* it = found; it != nullptr; it = it->ai_next) {
    Descriptor socket(::socket(it->ai_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
    const int on = 1;
    if (socket.get() >= 0 &&
        ::setsockopt(socket.get(), SOL_SOCKET, SO_REUSEADDR, &on, sizeof on) == 0 &&
        ::bind(socket.get(), it->ai_addr, it->ai_addrlen) == 0 &&
        ::listen(socket.get(), SOMAXCONN) == 0) {
      std::string url = url_of(socket);
      return {std::move(socket), std::move(url)};
    }
    error = errno;
  }
  fail(ErrorCode::io, "cannot listen on {} port {}: {}", host, port,
       std::generic_category().message(error));
}

std::string peer_of(int connection) {
  sockaddr_storage storage{};
  auto* address = reinterpret_cast<sockaddr*>(&storage);
  socklen_t length = sizeof storage;
  std::array<char, NI_MAXHOST> host{'-'};
  if (::getpeername(connection, address, &length) == 0) {
    ::getnameinfo(address, length, host.data(), host.size(), nullptr, 0, NI_NUMERICHOST);
  }
  return host.data();
}

}  // namespace ferry::server
