#pragma once

#include <string>

#include "base/file.h"

namespace ferry::server {

struct Listener {
  Descriptor socket;
  std::string url;
};

Listener listen_on(const std::string& host, int port);

}  // namespace ferry::server
