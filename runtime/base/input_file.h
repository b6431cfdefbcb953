#pragma once

#include <sys/stat.h>

#include <cstdint>
#include <filesystem>
#include <string_view>

#include "base/file.h"

// Ferry copies what it reads, and maps no file. A mapping follows its file: `cp` over it changes a
// running model's weights, and a shorter file ends the process with SIGBUS.

namespace ferry::inline base {

/// A regular file, read in parts. All parts are of the file as it was when it was opened.
class InputFile {
 public:
  explicit InputFile(std::filesystem::path path);

  [[nodiscard]] std::uint64_t size() const { return opened_.st_size; }

  /// A page-aligned copy of `count` bytes from `offset`, or of fewer where the file ends first.
  /// Throws if the file has been written to since it was opened. Any thread may call it.
  [[nodiscard]] SharedBytes read(std::uint64_t offset, std::uint64_t count) const;

 private:
  std::filesystem::path path_;
  struct stat opened_ {};
  Descriptor file_;
};

/// Whether `path` is a readable, regular file that starts with `signature`. Reads no more than
/// that.
bool file_starts_with(const std::filesystem::path& path, std::string_view signature);

/// Throws the Error for a file that was written to while Ferry read it.
[[noreturn]] void fail_changed(const std::filesystem::path& path);

}  // namespace ferry::inline base
