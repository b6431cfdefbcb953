#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <string_view>
#include <variant>
#include <vector>

#include "base/shared_array.h"

// The operators of a Graph. Each has one output, and is named as in ONNX. Feature maps are NCHW.
// Axes count from 0 and are never negative. Files hold the numbers of each Kind: add at the end.

namespace ferry::inline graph {

/// Indexes are held as floats, which are exact up to here.
inline constexpr std::int64_t kMostIndexes = 1 << 24;

/// How a window moves along one axis. Padding is explicit: importers resolve SAME and ceil modes.
struct Slide {
  std::int64_t size = 1;
  std::int64_t stride = 1;
  std::int64_t dilation = 1;
  std::int64_t pad_before = 0;
  std::int64_t pad_after = 0;

  [[nodiscard]] std::int64_t reach() const { return (size - 1) * dilation + 1; }
  bool operator==(const Slide&) const = default;
};

struct Window {
  Slide y;
  Slide x;
  bool operator==(const Window&) const = default;
};

/// A filter for each output channel: [outputs][inputs / groups][window.y.size][window.x.size].
struct Filters {
  std::int64_t outputs = 0;
  std::int64_t groups = 1;
  SharedArray<float> weights;  // Empty once quantised.
  SharedArray<float> bias;     // One an output.

  // Once quantised, a weight is integers[...] * scales[output] / (its input channel's scale), so
  // that one step of an input times one step of a weight adds scales[output] to the result.
  SharedArray<std::int8_t> integers;  // Within +-127.
  SharedArray<float> scales;
};

struct Conv {
  static constexpr std::string_view name = "Conv";
  Window window;
  Filters filters;
};

/// Input i adds filter tap k to output i * stride + k * dilation - pad_before. ONNX's
/// output_padding lowers pad_after, which may thus be negative. Filters are laid out as Conv's.
struct ConvTranspose {
  static constexpr std::string_view name = "ConvTranspose";
  Window window;
  Filters filters;
};

struct MaxPool {
  static constexpr std::string_view name = "MaxPool";
  Window window;
};

/// Divides by the number of taps that fall on the input or on the padding that counts.
struct AveragePool {
  static constexpr std::string_view name = "AveragePool";
  struct Margins {
    std::int64_t top = 0;
    std::int64_t left = 0;
    std::int64_t bottom = 0;
    std::int64_t right = 0;
  };
  Window window;
  Margins counted_padding;
};

struct GlobalAveragePool {
  static constexpr std::string_view name = "GlobalAveragePool";
};

/// Nearest-neighbour enlargement by whole factors: output i is input i / factor.
struct Upsample {
  static constexpr std::string_view name = "Upsample";
  std::int64_t y = 1;
  std::int64_t x = 1;
};

struct Relu {
  static constexpr std::string_view name = "Relu";
};

/// With a step, it is a quantiser in a model that came quantised: the result is then rounded to a
/// multiple of the step. The device does that when it stores the result in its encoding.
struct Clip {
  static constexpr std::string_view name = "Clip";
  float low = -std::numeric_limits<float>::infinity();
  float high = std::numeric_limits<float>::infinity();
  float step = 0;
};

struct LeakyRelu {
  static constexpr std::string_view name = "LeakyRelu";
  float slope = 0;
};

struct PRelu {
  static constexpr std::string_view name = "PRelu";
  SharedArray<float> slopes;  // One a channel (axis 1).
};

/// x * scale + shift by channel (axis 1): a batch norm with no convolution to fold into.
struct BatchNormalization {
  static constexpr std::string_view name = "BatchNormalization";
  SharedArray<float> scale;
  SharedArray<float> shift;
};

/// Two inputs, broadcast as NumPy does.
struct Add {
  static constexpr std::string_view name = "Add";
};

struct Concat {
  static constexpr std::string_view name = "Concat";
  std::int64_t axis = 1;
};

/// A dense layer over the last axis.
struct Gemm {
  static constexpr std::string_view name = "Gemm";
  std::int64_t outputs = 0;
  SharedArray<float> weights;  // [outputs][inputs]
  SharedArray<float> bias;     // One an output.
};

/// Also Flatten, Squeeze and Unsqueeze: the same elements in the same order.
struct Reshape {
  static constexpr std::string_view name = "Reshape";
  std::vector<std::int64_t> shape;
};

struct Softmax {
  static constexpr std::string_view name = "Softmax";
  std::int64_t axis = 1;
};

struct LogSoftmax {
  static constexpr std::string_view name = "LogSoftmax";
  std::int64_t axis = 1;
};

/// A function of each element.
struct Unary {
  enum class Kind {
    sigmoid,
    tanh,
    exp,
    log,
    sqrt,
    reciprocal,
    abs,
    neg,
    floor,
    ceil,
    round,  // Halves go to the even neighbour.
    erf,
    softplus,
    elu,           // x, or alpha * (exp(x) - 1) below zero.
    hard_sigmoid,  // alpha * x + beta, clipped to [0, 1].
    hard_swish,
    sin,
    cos,
    erfc,
    sign,
    trunc,
  };
  static constexpr std::array<std::string_view, 21> names = {
      "Sigmoid",     "Tanh",      "Exp",  "Log",   "Sqrt", "Reciprocal", "Abs",
      "Neg",         "Floor",     "Ceil", "Round", "Erf",  "Softplus",   "Elu",
      "HardSigmoid", "HardSwish", "Sin",  "Cos",   "Erfc", "Sign",       "Trunc"};
  Kind kind = Kind::sigmoid;
  float alpha = 0;
  float beta = 0;
};

/// Two inputs, broadcast as NumPy does. A comparison gives 1 or 0.
struct Binary {
  enum class Kind { sub, mul, div, pow, max, min, equal, not_equal, greater, greater_or_equal };
  static constexpr std::array<std::string_view, 10> names = {
      "Sub", "Mul", "Div", "Pow", "Max", "Min", "Equal", "NotEqual", "Greater", "GreaterOrEqual"};
  Kind kind = Kind::mul;
};

struct Reduce {
  enum class Kind { mean, sum, max, min };
  static constexpr std::array<std::string_view, 4> names = {"ReduceMean", "ReduceSum", "ReduceMax",
                                                            "ReduceMin"};
  Kind kind = Kind::mean;
  std::vector<std::int64_t> axes;  // Ascending.
  bool keep_axes = true;           // As dimensions of size 1.
};

/// The index of the first, or last, largest element along an axis, as a float.
struct ArgMax {
  static constexpr std::string_view name = "ArgMax";
  std::int64_t axis = 1;
  bool keep_axis = true;
  bool last = false;
};

/// [..., M, K] times [..., K, N], with the leading axes broadcast.
struct MatMul {
  static constexpr std::string_view name = "MatMul";
};

/// x / (bias + alpha / size * sum of squares) ^ beta, over `size` channels of which
/// (size - 1) / 2 come before x.
struct Lrn {
  static constexpr std::string_view name = "LRN";
  std::int64_t size = 1;
  float alpha = 1e-4F;
  float beta = 0.75F;
  float bias = 1;
};

/// Output axis i is input axis order[i].
struct Transpose {
  static constexpr std::string_view name = "Transpose";
  std::vector<std::int64_t> order;
};

/// Along each axis, output i is input starts + i * steps. A step of 0 repeats an element.
struct Slice {
  static constexpr std::string_view name = "Slice";
  std::vector<std::int64_t> starts;
  std::vector<std::int64_t> steps;
  std::vector<std::int64_t> shape;
};

/// Along `axis`, output i is input indices[i].
struct Gather {
  static constexpr std::string_view name = "Gather";
  std::int64_t axis = 1;
  std::vector<std::int64_t> indices;
};

/// Amounts are by axis. A negative one crops.
struct Pad {
  static constexpr std::string_view name = "Pad";
  enum class Kind { constant, edge, reflect, symmetric, wrap };  // As NumPy's.
  std::vector<std::int64_t> before;
  std::vector<std::int64_t> after;
  Kind kind = Kind::constant;
  float value = 0;
};

/// Output i of `size` lies at input coordinate i * step + offset.
struct Sampling {
  std::int64_t size = 1;
  double step = 1;
  double offset = 0;
};

/// Resamples a feature map, repeating its edges. `nearest` rounds coordinates down.
struct Resize {
  static constexpr std::string_view name = "Resize";
  enum class Kind { nearest, linear, cubic };
  Kind kind = Kind::linear;
  Sampling y;
  Sampling x;
  float cubic_coefficient = -0.75F;
  bool antialias = false;        // A step of more than 1 widens the filter by as much.
  bool exclude_outside = false;  // Taps past the edges are left out, in place of repeating them.
};

/// The second input where the first is not 0, and the third elsewhere, all broadcast.
struct Where {
  static constexpr std::string_view name = "Where";
};

struct CumSum {
  static constexpr std::string_view name = "CumSum";
  std::int64_t axis = 1;
  bool exclusive = false;  // Each sum leaves out its own element.
  bool reverse = false;
};

/// The indexes of the `count` largest or smallest elements along an axis, best first, as floats.
/// Of equal elements, the earlier comes first.
struct TopK {
  static constexpr std::string_view name = "TopK";
  std::int64_t axis = 1;
  std::int64_t count = 1;
  bool largest = true;
};

/// The first input, at the indexes along `axis` that the second holds. The two have one shape along
/// the other axes. A negative index counts from the end, and one out of range fails the run.
struct GatherElements {
  static constexpr std::string_view name = "GatherElements";
  std::int64_t axis = 1;
};

/// Where in the whole input each element of a MaxPool lies, as floats.
struct MaxPoolIndices {
  static constexpr std::string_view name = "MaxPoolIndices";
  Window window;
  bool column_major = false;  // Within each plane.
};

/// Zeros, but for the first input's elements at the places in the whole output that the second
/// holds. A place out of range fails the run.
struct MaxUnpool {
  static constexpr std::string_view name = "MaxUnpool";
  std::vector<std::int64_t> shape;
};

/// One direction of a recurrent layer, less the dense layer over its input, which a Gemm does for
/// all steps at once. It takes that Gemm's [batch, steps, gates x hidden] and the first state,
/// [batch, 1, state], and gives the state after each step. Gates are in ONNX's order.
struct Recurrent {
  enum class Kind { lstm, gru, gru_linear_before_reset, rnn };
  static constexpr std::array<std::string_view, 4> names = {"LSTM", "GRU", "GRU", "RNN"};
  Kind kind = Kind::lstm;
  std::int64_t hidden = 0;
  bool reverse = false;
  SharedArray<float> weights;    // [gates x hidden][hidden]
  SharedArray<float> bias;       // [gates x hidden]
  SharedArray<float> peepholes;  // An LSTM's [3][hidden], or empty.

  [[nodiscard]] std::int64_t gates() const {
    return kind == Kind::lstm ? 4 : kind == Kind::rnn ? 1 : 3;
  }

  /// The hidden state, which an LSTM's cell follows.
  [[nodiscard]] std::int64_t state() const { return kind == Kind::lstm ? 2 * hidden : hidden; }
};

/// A model's own integers: real = (code - zero_point) * scale, for codes from `lowest` to
/// `highest`.
struct Coding {
  float scale = 1;
  float zero_point = 0;
  float lowest = 0;
  float highest = 0;

  [[nodiscard]] float real(float code) const { return (code - zero_point) * scale; }
  bool operator==(const Coding&) const = default;
};

/// The nearest code to each element, as a float.
struct Quantize {
  static constexpr std::string_view name = "QuantizeLinear";
  Coding coding;
};

/// Any function of one element, as the device holds it: `gain` times straight lines between knots
/// that lie evenly from -16 to 16. Past either end it stays flat, or rises with its input.
struct Lookup {
  static constexpr std::string_view name = "Lookup";
  static constexpr std::int64_t kSegments = 512;
  static constexpr float kReach = 16;
  static constexpr float kOne = 1 << 14;  // Of a knot.

  SharedArray<std::int32_t> knots;  // One more than kSegments.
  float gain = 1;
  bool rises_below = false;
  bool rises_above = false;
};

using Operator =
    std::variant<Conv, ConvTranspose, MaxPool, AveragePool, GlobalAveragePool, Upsample, Relu, Clip,
                 LeakyRelu, PRelu, BatchNormalization, Add, Concat, Gemm, Reshape, Softmax,
                 LogSoftmax, Unary, Binary, Reduce, ArgMax, MatMul, Lrn, Transpose, Slice, Gather,
                 Pad, Resize, Where, CumSum, TopK, GatherElements, MaxPoolIndices, MaxUnpool,
                 Recurrent, Quantize, Lookup>;

}  // namespace ferry::inline graph
