#pragma once

#include <filesystem>
#include <string>

#include "base/progress.h"
#include "hub/http.h"

namespace ferry::hub {

inline constexpr int kAttempts = 3;

struct Download {
  HttpRequest request;
  std::string title;     // For progress and messages.
  std::string checksum;  // SHA-256, or git's SHA-1.
  std::filesystem::path file;
  std::filesystem::path lock;
  int attempts = kAttempts;  // In a row that bring no new byte.
};

/// Makes `file` have the checksum, unless it has already or another process sees to it meanwhile.
/// What has arrived is kept beside it, as "*.incomplete", and a later call goes on from there.
/// A file that the server does not have is not_found.
void download(const Download& job, const Progress& progress);

}  // namespace ferry::hub
