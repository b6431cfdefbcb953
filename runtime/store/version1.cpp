#include "store/version1.h"

#include <limits>

#include "store/blobs.h"

namespace ferry::store {
namespace {

/// Takes the next from one of a record's three lists. Braced lists are evaluated in order.
class Fields {
 public:
  Fields(const record::Version1Fields& record, SharedBytes blobs)
      : record_(record), blobs_(std::move(blobs)) {}

  std::int64_t integer() { return next(record_.integers(), integers_); }
  int small() { return up_to(std::numeric_limits<int>::max(), std::numeric_limits<int>::min()); }
  bool flag() { return up_to(true); }
  double precise() { return next(record_.reals(), reals_); }
  float real() { return static_cast<float>(precise()); }

  template <class T>
  T up_to(T most, T least = {}) {
    const std::int64_t value = integer();
    if (value < static_cast<std::int64_t>(least) || value > static_cast<std::int64_t>(most)) {
      fail(ErrorCode::invalid_data, "the parameter {} is out of range", value);
    }
    return static_cast<T>(value);
  }

  template <class T = float>
  SharedArray<T> array() {
    return read_array<T>(next(record_.arrays(), arrays_), blobs_);
  }

  std::vector<std::int64_t> list() {
    std::vector<std::int64_t> elements(up_to(record_.integers_size()));
    for (std::int64_t& element : elements) element = integer();
    return elements;
  }

  Slide slide() { return {integer(), integer(), integer(), integer(), integer()}; }
  Window window() { return {slide(), slide()}; }
  Filters filters() {
    return {integer(), integer(), array(), array(), array<std::int8_t>(), array()};
  }
  Sampling sampling() { return {integer(), precise(), precise()}; }

  void check_none_left() const {
    if (integers_ != record_.integers_size() || reals_ != record_.reals_size() ||
        arrays_ != record_.arrays_size()) {
      fail(ErrorCode::invalid_data, "has too many parameters");
    }
  }

 private:
  template <class List>
  static const typename List::value_type& next(const List& list, int& taken) {
    if (taken == list.size()) fail(ErrorCode::invalid_data, "has too few parameters");
    return list[taken++];
  }

  const record::Version1Fields& record_;
  SharedBytes blobs_;
  int integers_ = 0;
  int reals_ = 0;
  int arrays_ = 0;
};

Operator read_operator(std::uint32_t number, Fields& in) {
  // clang-format off
  switch (number) {
    case 0: return Conv{in.window(), in.filters()};
    case 1: return ConvTranspose{in.window(), in.filters()};
    case 2: return MaxPool{in.window()};
    case 3: return AveragePool{in.window(), {in.integer(), in.integer(), in.integer(), in.integer()}};
    case 4: return GlobalAveragePool{};
    case 5: return Upsample{in.integer(), in.integer()};
    case 6: return Relu{};
    case 7: return Clip{in.real(), in.real()};
    case 8: return LeakyRelu{in.real()};
    case 9: return PRelu{in.array()};
    case 10: return BatchNormalization{in.array(), in.array()};
    case 11: return Add{};
    case 12: return Concat{in.integer()};
    case 13: return Gemm{in.integer(), in.array(), in.array()};
    case 14: return Reshape{in.list()};
    case 15: return Softmax{in.integer()};
    case 16: return LogSoftmax{in.integer()};
    case 17: return Unary{in.up_to(Unary::Kind::hard_swish), in.real(), in.real()};
    case 18: return Binary{in.up_to(Binary::Kind::min)};
    case 19: return Reduce{in.up_to(Reduce::Kind::min), in.list(), in.flag()};
    case 20: return ArgMax{in.integer(), in.flag(), in.flag()};
    case 21: return MatMul{};
    case 22: return Lrn{in.integer(), in.real(), in.real(), in.real()};
    case 23: return Transpose{in.list()};
    case 24: return Slice{in.list(), in.list(), in.list()};
    case 25: return Gather{in.integer(), in.list()};
    case 26: return Pad{in.list(), in.list(), in.up_to(Pad::Kind::wrap), in.real()};
    case 27: return Resize{in.up_to(Resize::Kind::cubic), in.sampling(), in.sampling(), in.real()};
    default: fail(ErrorCode::invalid_data, "format version 1 has no operator {}", number);
  }
  // clang-format on
}

}  // namespace

Operator read_version1_operator(const record::Node& node, const SharedBytes& blobs) {
  Fields in(node.version1_parameters(), blobs);
  Operator op = read_operator(node.version1_operator(), in);
  in.check_none_left();
  return op;
}

Preprocessing read_version1_preprocessing(const record::Version1Fields& fields) {
  Fields in(fields, {});
  const Preprocessing steps{.resize_shorter = in.small(),
                            .resize_height = in.small(),
                            .resize_width = in.small(),
                            .crop = in.small(),
                            .crop_rounds_down = in.flag(),
                            .interpolation = in.up_to(Interpolation::bicubic),
                            .antialias = in.flag(),
                            .bgr = in.flag(),
                            .scale = in.real(),
                            .mean = {in.real(), in.real(), in.real()},
                            .deviation = {in.real(), in.real(), in.real()}};
  in.check_none_left();
  return steps;
}

}  // namespace ferry::store
