#include "quantize/table.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <iterator>
#include <limits>

#include "base/fail.h"
#include "base/file.h"
#include "base/input_file.h"
#include "base/text.h"

namespace ferry::quantize {
namespace {

constexpr std::string_view kMagic = "ferry-calibration";
constexpr int kVersion = 2;
constexpr std::uint64_t kMaxBytes = 256 << 20;
constexpr std::uint64_t kHeadBytes = 4096;  // Holds the magic, the version and the edition.
constexpr std::string_view kSpace = " \t\r\n";

/// One word, whatever the name's bytes.
std::string escape(std::string_view name) {
  std::string word = "\"";
  for (const char letter : name) {
    const auto byte = static_cast<unsigned char>(letter);
    const bool plain = byte > ' ' && byte < 0x7f && byte != '%' && byte != '"';
    word += plain ? std::string(1, letter) : fmt::format("%{:02X}", byte);
  }
  return word + '"';
}

/// Whole multiples of one power of two: exact, and short for numbers that were rounded.
std::string format_numbers(const std::vector<float>& numbers) {
  int exponent = 0;
  for (const float number : numbers) {
    while (std::fmod(std::ldexp(double{number}, -exponent), 1) != 0) --exponent;
  }
  std::string text = fmt::format("{} {}", numbers.size(), exponent);
  for (const float number : numbers) {
    text += fmt::format(" {:.0f}", std::ldexp(double{number}, -exponent));
  }
  return text;
}

class Reader {
 public:
  explicit Reader(std::string_view text) : text_(without_byte_order_mark(text)) {}

  /// Reads the start of the table.
  Edition edition() {
    if (!text_.starts_with(kMagic)) fail(ErrorCode::invalid_data, "is not a calibration table");
    expect(kMagic);
    const int version = number_up_to("version", kVersion);
    if (version == 1) return Edition::first;
    expect("edition");
    return static_cast<Edition>(number_up_to("edition", static_cast<int>(kLatestEdition)));
  }

  CalibrationTable table() {
    CalibrationTable result{.calibration = {.edition = edition()}};
    expect("weights");
    result.weights_sha256 = name();
    Calibration& found = result.calibration;
    for (std::string_view kind = word(); kind != "end"; kind = word()) {
      if (kind != "encoding" && kind != "bias" && kind != "range") {
        reject(kind, "encoding, bias, range or end");
      }
      const std::string value = name();
      const bool is_new = kind == "bias" ? found.bias_corrections.emplace(value, numbers()).second
                          : kind == "range" ? found.ranges.emplace(value, range()).second
                                            : found.encodings.emplace(value, encoding()).second;
      if (!is_new) reject(value, "a name that has not come before");
    }
    if (text_.find_first_not_of(kSpace, position_) != std::string_view::npos) {
      reject(word(), "nothing after the end");
    }
    return result;
  }

 private:
  [[noreturn]] void reject(std::string_view found, std::string_view wanted) const {
    fail(ErrorCode::invalid_data, "line {}: expected {}, but found {}",
         1 + std::count(text_.begin(), text_.begin() + position_, '\n'), wanted,
         escape(found.substr(0, 40)));
  }

  std::string_view word() {
    const std::size_t begin = text_.find_first_not_of(kSpace, position_);
    if (begin == std::string_view::npos) fail(ErrorCode::invalid_data, "is truncated");
    position_ = std::min(text_.find_first_of(kSpace, begin), text_.size());
    return text_.substr(begin, position_ - begin);
  }

  void expect(std::string_view wanted) {
    if (const std::string_view found = word(); found != wanted) reject(found, wanted);
  }

  template <class T>
  T number(T least, T most) {
    const std::string_view found = word();
    T value{};
    const auto parsed = std::from_chars(found.data(), found.data() + found.size(), value);
    if (parsed.ec != std::errc() || parsed.ptr != found.data() + found.size() ||
        !(value >= least && value <= most)) {
      reject(found, fmt::format("a number from {} to {}", least, most));
    }
    return value;
  }

  int number_up_to(std::string_view what, int latest) {
    const int found = number(1, std::numeric_limits<int>::max());
    if (found <= latest) return found;
    fail(ErrorCode::unsupported,
         "is a calibration table of {} {}, and this Ferry reads up to {}\nupgrade Ferry", what,
         found, latest);
  }

  std::string name() {
    const std::string_view found = word();
    if (found.size() < 2 || found.front() != '"' || found.back() != '"') {
      reject(found, "a quoted name");
    }
    std::string text;
    for (std::size_t i = 1; i + 1 < found.size(); ++i) {
      auto byte = static_cast<unsigned char>(found[i]);
      if (byte == '%') {
        const char* digits = &found[i + 1];
        if (i + 3 >= found.size() ||
            std::from_chars(digits, digits + 2, byte, 16).ptr != digits + 2) {
          reject(found, "two hexadecimal digits after %");
        }
        i += 2;
      }
      text += static_cast<char>(byte);
    }
    return text;
  }

  std::vector<float> numbers(double least = -std::numeric_limits<float>::max()) {
    std::vector<float> values(number(1, 1 << 20));
    const int exponent = number(-149, 0);
    const double most = std::numeric_limits<float>::max();
    for (float& value : values) {
      const double multiple = number(std::ldexp(least, -exponent), std::ldexp(most, -exponent));
      value = static_cast<float>(std::ldexp(multiple, exponent));
    }
    return values;
  }

  Range range() {
    Range result;
    for (int left = number(1, 1 << 20); left > 0; --left) {
      result.lowest.push_back(number(-Range::kLargest, 0.F));
      result.highest.push_back(number(0.F, Range::kLargest));
      result.mean.push_back(number(-Range::kLargest, Range::kLargest));
      result.deviation.push_back(number(0.F, Range::kLargest));
    }
    return result;
  }

  Encoding encoding() {
    const std::string_view bits = word();
    if (bits != "8" && bits != "16") reject(bits, "8 or 16");
    Encoding result{bits == "8" ? 8 : 16};
    result.zero_point = number(0, result.largest_code());
    result.scales = numbers(std::numeric_limits<float>::min());
    return result;
  }

  std::string_view text_;
  std::size_t position_ = 0;
};

}  // namespace

bool is_calibration_table(const std::filesystem::path& path) {
  std::error_code ignored;
  return std::filesystem::is_regular_file(path, ignored) &&
         without_byte_order_mark(text_of(InputFile(path).read(0, kHeadBytes).span()))
             .starts_with(kMagic);
}

Edition read_table_edition(const std::filesystem::path& path) {
  const SharedBytes file = InputFile(path).read(0, kHeadBytes);
  return with_context(path.string(), [&] { return Reader(text_of(file.span())).edition(); });
}

CalibrationTable read_calibration_table(const std::filesystem::path& path) {
  const std::string text = read_file(path, kMaxBytes);
  return with_context(path.string(), [&] { return Reader(text).table(); });
}

void write_calibration_table(const std::filesystem::path& path, const CalibrationTable& table) {
  std::string text =
      fmt::format("{} {}\nedition {}\nweights {}\n", kMagic, kVersion,
                  static_cast<int>(table.calibration.edition), escape(table.weights_sha256));
  for (const auto& [name, encoding] : table.calibration.encodings) {
    text += fmt::format("encoding {} {} {} {}\n", escape(name), encoding.bits, encoding.zero_point,
                        format_numbers(encoding.scales));
  }
  for (const auto& [name, corrections] : table.calibration.bias_corrections) {
    text += fmt::format("bias {} {}\n", escape(name), format_numbers(corrections));
  }
  for (const auto& [name, range] : table.calibration.ranges) {
    text += fmt::format("range {} {}", escape(name), range.mean.size());
    for (std::size_t i = 0; i < range.mean.size(); ++i) {
      text += fmt::format(" {} {} {} {}", range.lowest[i], range.highest[i], range.mean[i],
                          range.deviation[i]);
    }
    text += '\n';
  }
  write_file(path, bytes_of(text + "end\n"));
}

}  // namespace ferry::quantize
