#pragma once

#include <arpa/inet.h>
#include <fmt/core.h>
#include <gtest/gtest.h>
#include <sys/socket.h>

#include <array>
#include <string>

#include "base/file.h"
#include "server/http.h"

namespace ferry::test {

/// A client on loopback that may send and read as slowly as a test likes.
class Connection {
 public:
  explicit Connection(const server::HttpServer& server)
      : socket_(::socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0)) {
    // So that an unread answer stays in the server.
    const int buffer = 64 << 10;
    ::setsockopt(socket_.get(), SOL_SOCKET, SO_RCVBUF, &buffer, sizeof buffer);
    const int port = std::stoi(server.url().substr(server.url().rfind(':') + 1));
    const sockaddr_in address{
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    EXPECT_EQ(::connect(socket_.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address),
              0);
  }

  /// Stops early if the server has hung up.
  void send(std::string_view bytes) {
    while (!bytes.empty()) {
      const ssize_t count = ::send(socket_.get(), bytes.data(), bytes.size(), MSG_NOSIGNAL);
      if (count <= 0) return;
      bytes.remove_prefix(count);
    }
  }

  void announce(std::string_view path, std::size_t length, std::string_view headers = "") {
    send(fmt::format(
        "POST {} HTTP/1.1\r\nHost: x\r\nConnection: close\r\nContent-Length: {}\r\n{}\r\n", path,
        length, headers));
  }

  Connection& post(std::string_view path, std::string_view body, std::string_view headers = "") {
    announce(path, body.size(), headers);
    send(body);
    return *this;
  }

  /// Returns once the server has admitted the request.
  void begin_upload(std::string_view path, std::size_t length) {
    announce(path, length, "Expect: 100-continue\r\n");
    EXPECT_EQ(status(), 100);
  }

  void finish_sending() { ::shutdown(socket_.get(), SHUT_WR); }

  /// Reads the next response's head. 0 if there is none.
  int status() {
    std::string head;
    for (char letter = 0; !head.ends_with("\r\n\r\n"); head += letter) {
      if (::recv(socket_.get(), &letter, 1, 0) != 1) return 0;
    }
    return head.starts_with("HTTP/1.1 ") ? std::stoi(head.substr(head.find(' '))) : 0;
  }

  /// All that comes until the server closes.
  std::string rest() {
    std::string bytes;
    std::array<char, 65536> piece{};
    for (ssize_t count = 0; (count = ::recv(socket_.get(), piece.data(), piece.size(), 0)) > 0;) {
      bytes.append(piece.data(), count);
    }
    return bytes;
  }

 private:
  Descriptor socket_;
};

}  // namespace ferry::test
