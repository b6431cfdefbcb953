#include "cache/checksum.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <openssl/evp.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <memory>

#include "base/fail.h"
#include "base/file.h"

namespace ferry::cache {
namespace fs = std::filesystem;
namespace {

class Digest {
 public:
  explicit Digest(const EVP_MD* kind) {
    check(context_ && EVP_DigestInit_ex(context_.get(), kind, nullptr) == 1);
  }

  Digest& add(std::span<const std::uint8_t> bytes) {
    check(EVP_DigestUpdate(context_.get(), bytes.data(), bytes.size()) == 1);
    return *this;
  }

  /// In pieces, so that a large file takes no memory.
  Digest& add_file(const fs::path& path) {
    const Descriptor file(::open(path.c_str(), O_RDONLY | O_CLOEXEC));
    if (file.get() < 0) fail_file(path, "open");
    std::array<std::uint8_t, 65536> piece;
    while (const ssize_t count = ::read(file.get(), piece.data(), piece.size())) {
      if (count < 0 && errno != EINTR) fail_file(path, "read");
      if (count > 0) add(std::span(piece).first(count));
    }
    return *this;
  }

  std::string finish() {
    std::array<std::uint8_t, EVP_MAX_MD_SIZE> bytes{};
    unsigned size = 0;
    check(EVP_DigestFinal_ex(context_.get(), bytes.data(), &size) == 1);
    return fmt::format("{:02x}", fmt::join(bytes.begin(), bytes.begin() + size, ""));
  }

 private:
  static void check(bool succeeded) {
    if (!succeeded) fail(ErrorCode::internal, "OpenSSL cannot compute a checksum");
  }

  std::unique_ptr<EVP_MD_CTX, void (*)(EVP_MD_CTX*)> context_{EVP_MD_CTX_new(), EVP_MD_CTX_free};
};

struct stat status_of(const fs::path& path) {
  struct stat status {};
  if (::stat(path.c_str(), &status) != 0) fail_file(path, "open");
  if (!S_ISREG(status.st_mode)) {
    fail(ErrorCode::invalid_data, "{}: is not a regular file", path.string());
  }
  return status;
}

/// Changes whenever the file does: unlike the time of modification, ctime cannot be set back.
std::string stamp(const struct stat& status) {
  return fmt::format("ferry checksum 1\n{} {} {}.{} {}.{}\n", status.st_ino, status.st_size,
                     status.st_mtim.tv_sec, status.st_mtim.tv_nsec, status.st_ctim.tv_sec,
                     status.st_ctim.tv_nsec);
}

/// The checksum is there twice, so that damage to the entry shows.
std::string memo(const std::string& stamp, const std::string& checksum) {
  return fmt::format("{0}{1}\n{1}\n", stamp, checksum);
}

std::optional<std::string> recall(const fs::path& entry, const std::string& stamp) {
  try {
    const std::string text = read_file(entry, 4096);
    if (!text.starts_with(stamp)) return std::nullopt;
    std::string checksum = text.substr(stamp.size(), kSha256Digits);
    if (text == memo(stamp, checksum)) return checksum;
    return std::nullopt;
  } catch (const Error&) {
    return std::nullopt;
  }
}

}  // namespace

bool is_hexadecimal(std::string_view text) {
  return text.find_first_not_of("0123456789abcdef") == std::string_view::npos;
}

std::string sha256(std::span<const std::uint8_t> bytes) {
  return Digest(EVP_sha256()).add(bytes).finish();
}

std::string file_sha256(const fs::path& path, const Cache* cache) {
  constexpr off_t kWorthRemembering = 256 << 10;
  const auto compute = [&] { return Digest(EVP_sha256()).add_file(path).finish(); };
  const struct stat status = status_of(path);
  if (cache == nullptr || status.st_size < kWorthRemembering) return compute();

  std::error_code ignored;
  const fs::path entry =
      cache->path("checksums", "sha256.txt", fs::canonical(path, ignored).native());
  const std::string before = stamp(status);
  if (std::optional<std::string> known = recall(entry, before)) return *std::move(known);
  std::string checksum = compute();
  if (stamp(status_of(path)) == before) {
    cache->store(entry,
                 [&](const fs::path& file) { write_file(file, bytes_of(memo(before, checksum))); });
  }
  return checksum;
}

std::string file_stamp(const fs::path& path) {
  struct stat status {};
  return ::stat(path.c_str(), &status) == 0 && S_ISREG(status.st_mode) ? stamp(status) : "";
}

std::string git_blob_sha1(const fs::path& path) {
  const std::string header = fmt::format("blob {}{}", status_of(path).st_size, '\0');
  return Digest(EVP_sha1()).add(bytes_of(header)).add_file(path).finish();
}

}  // namespace ferry::cache
