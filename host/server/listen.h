#pragma once

#include <string>

#include "base/file.h"

namespace ferry::server {

struct Listener {
  Descriptor socket;
  std::string url;
};

Listener listen_on(const std::string& host, int port);

/// The address at the other end of a connection, or "-" if it has gone.
std::string peer_of(int connection);

}  // namespace ferry::server
