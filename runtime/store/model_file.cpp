#include "store/model_file.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

#include <array>
#include <bit>
#include <cstring>

#include "base/file.h"
#include "base/input_file.h"
#include "base/integers.h"
#include "graph/check.h"
#include "store/description.h"

namespace ferry::store {
namespace {

static_assert(std::endian::native == std::endian::little, "a file's bytes are used as they are");

constexpr std::string_view kMagic =
    "\x89"
    "FERRY\r\n";
constexpr std::uint32_t kVersion = 2;
constexpr std::uint32_t kMaxDescriptionBytes = 64 << 20;

struct Header {
  std::array<char, kMagic.size()> magic{};
  std::uint32_t version = kVersion;
  std::uint32_t description_bytes = 0;
  std::uint64_t file_bytes = 0;

  [[nodiscard]] std::uint64_t first_blob() const {
    return round_up(sizeof(Header) + description_bytes, kBlobAlignment);
  }
};
static_assert(sizeof(Header) == 24);

using Checksum = XXH64_hash_t;

template <class T>
std::span<const std::uint8_t> bytes_in(const T& object) {
  return {reinterpret_cast<const std::uint8_t*>(&object), sizeof object};
}

template <class T>
T load(std::span<const std::uint8_t> bytes) {
  T object{};
  std::memcpy(&object, bytes.data(), sizeof object);
  return object;
}

void check_description_size(std::uint64_t size) {
  if (size <= kMaxDescriptionBytes) return;
  fail(ErrorCode::limit_exceeded, "its description has {} bytes, but the limit is {}", size,
       kMaxDescriptionBytes);
}

/// Ends a file with the checksum of all that went before.
class SummedFile {
 public:
  explicit SummedFile(const std::filesystem::path& path) : file_(path) { XXH3_64bits_reset(&sum_); }

  void write(std::span<const std::uint8_t> bytes) {
    XXH3_64bits_update(&sum_, bytes.data(), bytes.size());
    file_.write(bytes);
    size_ += bytes.size();
  }

  void align() {
    static constexpr std::array<std::uint8_t, kBlobAlignment> kZeros{};
    write(std::span(kZeros).first(round_up(size_, kZeros.size()) - size_));
  }

  void commit() {
    file_.write(bytes_in(XXH3_64bits_digest(&sum_)));
    file_.commit();
  }

 private:
  XXH3_state_t sum_{};
  AtomicFile file_;
  std::uint64_t size_ = 0;
};

}  // namespace

bool is_model_file(const std::filesystem::path& path) { return file_starts_with(path, kMagic); }

Network read_model_file(const std::filesystem::path& path) {
  const SharedBytes bytes = read_whole_file(path);
  return with_context(path.string(), [&] { return parse_model_file(bytes); });
}

Network parse_model_file(const SharedBytes& bytes) {
  const std::span file = bytes.span();
  if (!text_of(file).starts_with(kMagic)) fail(ErrorCode::invalid_data, "is not a .ferry file");
  if (file.size() < sizeof(Header) + sizeof(Checksum)) {
    fail(ErrorCode::invalid_data, "is truncated: it has only {} bytes", file.size());
  }
  const auto header = load<Header>(file);
  if (header.version < 1 || header.version > kVersion) {
    fail(ErrorCode::unsupported,
         "has format version {}, but this release reads versions 1 to {}\n"
         "use a newer Ferry, or compile the model again",
         header.version, kVersion);
  }
  if (file.size() < header.file_bytes) {
    fail(ErrorCode::invalid_data, "is truncated: it has {} of its {} bytes", file.size(),
         header.file_bytes);
  }
  const std::span body = file.first(file.size() - sizeof(Checksum));
  if (file.size() != header.file_bytes || header.first_blob() > body.size() ||
      XXH3_64bits(body.data(), body.size()) != load<Checksum>(file.last(sizeof(Checksum)))) {
    fail(ErrorCode::invalid_data,
         "is damaged: its checksum does not match\ncopy it again, or compile the model again");
  }
  check_description_size(header.description_bytes);

  Network network = restore(header.version, body.subspan(sizeof(Header), header.description_bytes),
                            {bytes.owner(), body.subspan(header.first_blob())});
  check_network(network);
  return network;
}

void write_model_file(const std::filesystem::path& path, const Network& network) {
  const Description description = with_context(path.string(), [&] {
    check_network(network);  // Never write what could not be read.
    Description described = describe(network);
    check_description_size(described.bytes.size());
    return described;
  });

  Header header{.description_bytes = static_cast<std::uint32_t>(description.bytes.size())};
  kMagic.copy(header.magic.data(), header.magic.size());
  header.file_bytes = header.first_blob() + sizeof(Checksum);
  for (const auto& blob : description.blobs) {
    header.file_bytes += round_up(blob.size(), kBlobAlignment);
  }

  SummedFile file(path);
  file.write(bytes_in(header));
  file.write(bytes_of(description.bytes));
  file.align();
  for (const auto& blob : description.blobs) {
    file.write(blob);
    file.align();
  }
  file.commit();
}

}  // namespace ferry::store
