#include "data/npy.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <utility>

#include "base/assert.h"
#include "base/file.h"
#include "base/half.h"
#include "base/input_file.h"
#include "base/integers.h"
#include "data/text_file.h"

namespace ferry::data {
namespace fs = std::filesystem;
namespace {

static_assert(std::endian::native == std::endian::little);

constexpr std::string_view kMagic = "\x93NUMPY";
constexpr std::size_t kMaxRank = 64;  // NumPy's own.

template <class T>
float load(const std::uint8_t* stored, bool big_endian) {
  std::array<std::uint8_t, sizeof(T)> bytes;
  std::copy_n(stored, sizeof(T), bytes.begin());
  if (big_endian) std::ranges::reverse(bytes);
  return static_cast<float>(std::bit_cast<T>(bytes));
}

struct ElementType {
  std::string_view code;
  float (*load)(const std::uint8_t*, bool);

  [[nodiscard]] std::int64_t bytes() const { return code[1] - '0'; }
};

constexpr ElementType kTypes[] = {
    {"b1", load<std::uint8_t>},  {"u1", load<std::uint8_t>},  {"u2", load<std::uint16_t>},
    {"u4", load<std::uint32_t>}, {"u8", load<std::uint64_t>}, {"i1", load<std::int8_t>},
    {"i2", load<std::int16_t>},  {"i4", load<std::int32_t>},  {"i8", load<std::int64_t>},
    {"f2", load<Half>},          {"f4", load<float>},         {"f8", load<double>}};

struct Header {
  const ElementType* type = nullptr;
  bool big_endian = false;
  bool fortran_order = false;
  std::vector<std::int64_t> shape;
  std::size_t end = 0;
};

[[noreturn]] void fail_header() { fail(ErrorCode::invalid_data, "its .npy header is damaged"); }

/// The text after a key of the header's Python dictionary.
std::string_view value_of(std::string_view dictionary, std::string_view key) {
  const std::size_t colon = dictionary.find(':', dictionary.find(key));
  if (colon == std::string_view::npos) fail_header();
  return trim(dictionary.substr(colon + 1));
}

std::vector<std::int64_t> parse_shape(std::string_view tuple) {
  const std::size_t close = tuple.find(')');
  if (!tuple.starts_with('(') || close == std::string_view::npos) fail_header();
  std::vector<std::int64_t> shape;
  for (std::string& cell : split_cells(tuple.substr(1, close - 1), ',')) {
    if (cell.ends_with('L')) cell.pop_back();  // Python 2 wrote these.
    const std::int64_t extent = parse_integer(cell).value_or(-1);
    if (extent < 0 || shape.size() == kMaxRank) fail_header();
    shape.push_back(extent);
  }
  return shape;
}

Header parse_header(std::string_view file) {
  if (file.starts_with("PK\x03\x04")) {
    fail(ErrorCode::unsupported, "is an .npz archive\nsave one array, with numpy.save");
  }
  if (!file.starts_with(kMagic)) fail(ErrorCode::invalid_data, "is not a NumPy .npy file");
  if (file.size() < 12) fail(ErrorCode::invalid_data, "is truncated");
  const int version = static_cast<std::uint8_t>(file[6]);
  if (version < 1 || version > 3) fail(ErrorCode::unsupported, "is of .npy version {}", version);
  const std::size_t start = version == 1 ? 10 : 12;
  std::size_t length = 0;
  for (std::size_t i = start; i-- > 8;) length = length << 8 | static_cast<std::uint8_t>(file[i]);
  if (length > file.size() - start) fail(ErrorCode::invalid_data, "is truncated");
  const std::string_view dictionary = file.substr(start, length);

  Header header = {.end = start + length};
  std::string_view type = value_of(dictionary, "descr");
  if (type.empty()) fail_header();
  type = type.starts_with('[') ? "records" : type.substr(1, type.find(type[0], 1) - 1);
  header.big_endian = type.starts_with('>');
  const std::string_view code = type.substr(type.find_first_of("<>|=") == 0 ? 1 : 0);
  header.type = std::ranges::find(kTypes, code, &ElementType::code);
  if (header.type == std::end(kTypes)) {
    fail(ErrorCode::unsupported, "holds {}, not real numbers\nsave it with .astype(\"float32\")",
         excerpt(type));
  }
  const std::string_view order = value_of(dictionary, "fortran_order");
  header.fortran_order = order.starts_with("True");
  if (!header.fortran_order && !order.starts_with("False")) fail_header();
  header.shape = parse_shape(value_of(dictionary, "shape"));
  return header;
}

std::int64_t count_elements(std::span<const std::int64_t> shape) {
  std::int64_t count = 1;
  for (const std::int64_t extent : shape) count = checked_multiply(count, extent);
  return count;
}

std::vector<float> convert(const Header& header, const std::uint8_t* stored, std::int64_t count) {
  std::vector<float> values(count);
  if (count == 0) return values;
  // Counts through the indexes in C order, and follows along in the file's.
  const std::size_t rank = header.shape.size();
  std::vector<std::int64_t> strides(rank);
  std::int64_t stride = header.type->bytes();
  for (std::size_t i = 0; i < rank; ++i) {
    const std::size_t axis = header.fortran_order ? i : rank - 1 - i;
    strides[axis] = stride;
    stride *= header.shape[axis];
  }
  std::vector<std::int64_t> index(rank);
  std::int64_t offset = 0;
  for (float& value : values) {
    value = header.type->load(stored + offset, header.big_endian);
    for (std::size_t axis = rank; axis-- > 0;) {
      offset += strides[axis];
      if (++index[axis] < header.shape[axis]) break;
      offset -= strides[axis] * std::exchange(index[axis], 0);
    }
  }
  return values;
}

/// Reads no more than the header, and checks that the file is long enough for it.
Header read_header(const InputFile& file, const fs::path& path) {
  constexpr std::uint64_t kLongestHeader = 1 << 17;  // NumPy itself refuses past 10,000 bytes.
  const SharedBytes start = file.read(0, kLongestHeader);
  return with_context(path.native(), [&] {
    Header header = parse_header(text_of(start.span()));
    const std::int64_t needed =
        checked_multiply(count_elements(header.shape), header.type->bytes());
    if (std::cmp_greater(needed, file.size() - header.end)) {
      fail(ErrorCode::invalid_data, "is truncated: its shape needs {} bytes, and it has {}", needed,
           file.size() - header.end);
    }
    return header;
  });
}

/// Reads the array that `header` describes.
NpyArray read_array(const InputFile& file, const Header& header) {
  const std::int64_t count = count_elements(header.shape);
  const SharedBytes stored = file.read(header.end, count * header.type->bytes());
  if (header.type->code == "f4" && !header.big_endian && !header.fortran_order) {
    const std::span values(reinterpret_cast<const float*>(stored.data()), count);
    return {header.shape, {stored.owner(), values}};
  }
  return {header.shape, convert(header, stored.data(), count)};
}

/// Padded to a multiple of `alignment` bytes.
std::string header_of(std::span<const std::int64_t> shape, std::string_view code,
                      std::size_t alignment) {
  std::string dictionary =
      fmt::format("{{'descr': '<{}', 'fortran_order': False, 'shape': ({}{}), }}", code,
                  fmt::join(shape, ", "), shape.size() == 1 ? "," : "");
  constexpr std::size_t kPreamble = 10;
  dictionary.resize(round_up(kPreamble + dictionary.size() + 1, alignment) - kPreamble, ' ');
  dictionary.back() = '\n';
  const std::string version_and_length = {1, 0, static_cast<char>(dictionary.size()),
                                          static_cast<char>(dictionary.size() >> 8)};
  return std::string(kMagic) + version_and_length + dictionary;
}

/// Room for the header of any shape whose elements can be counted.
constexpr std::int64_t kWrittenHeaderBytes = 128;

template <class T>
void write_values(AtomicFile& file, std::span<const T> values) {
  file.write({reinterpret_cast<const std::uint8_t*>(values.data()), values.size_bytes()});
}

template <class T>
void write(const fs::path& path, std::span<const std::int64_t> shape, std::span<const T> values,
           std::string_view code) {
  if (shape.size() > kMaxRank || count_elements(shape) != std::ssize(values)) {
    fail(ErrorCode::invalid_argument, "{}: {} values do not have the shape ({})", path.string(),
         values.size(), fmt::join(shape, ", "));
  }
  AtomicFile file(path);
  file.write(bytes_of(header_of(shape, code, 64)));
  write_values(file, values);
  file.commit();
}

}  // namespace

NpyArray read_npy(const fs::path& path) {
  const InputFile file(path);
  return read_array(file, read_header(file, path));
}

NpyFile::NpyFile(const fs::path& path) {
  const auto file = std::make_shared<const InputFile>(path);
  const Header header = read_header(*file, path);
  shape_ = header.shape;
  if (header.fortran_order) {
    // Any part is scattered over the whole file.
    read_ = [all = read_array(*file, header).values](std::int64_t first, std::int64_t count) {
      return std::vector<float>(all.begin() + first, all.begin() + first + count);
    };
    return;
  }
  read_ = [file, header](std::int64_t first, std::int64_t count) {
    Header part = header;
    part.shape = {count};
    part.end += first * header.type->bytes();
    const SharedArray<float> values = read_array(*file, part).values;
    return std::vector<float>(values.begin(), values.end());
  };
}

void write_npy(const fs::path& path, std::span<const std::int64_t> shape,
               std::span<const float> values) {
  write(path, shape, values, "f4");
}

void write_npy(const fs::path& path, std::span<const std::int64_t> shape,
               std::span<const std::int64_t> values) {
  write(path, shape, values, "i8");
}

NpyWriter::NpyWriter(const fs::path& path, bool integers)
    : path_(path), integers_(integers), file_(path) {
  seek(kWrittenHeaderBytes);
}

void NpyWriter::append(std::span<const float> values) {
  if (!integers_) return write_values(file_, values);
  write_values<std::int64_t>(file_, std::vector<std::int64_t>(values.begin(), values.end()));
}

void NpyWriter::commit(const std::vector<std::int64_t>& shape) {
  const std::string header = header_of(shape, integers_ ? "i8" : "f4", kWrittenHeaderBytes);
  FERRY_ASSERT(header.size() == kWrittenHeaderBytes);
  seek(0);
  file_.write(bytes_of(header));
  file_.commit();
}

void NpyWriter::seek(std::int64_t offset) {
  if (::lseek(file_.descriptor(), offset, SEEK_SET) < 0) fail_file(path_, "write");
}

}  // namespace ferry::data
