// Models that are quantised already. They become float graphs whose values carry their encodings.

#include <algorithm>
#include <cmath>

#include "graph/shapes.h"
#include "import/onnx/call.h"

namespace ferry::import::onnx {
namespace {

/// A scale and zero point, for a whole tensor or for each place along an axis.
struct Parameters {
  SharedArray<float> scales;
  SharedArray<float> zero_points;
  std::int64_t axis = 0;
  std::size_t rank = 0;

  /// They are inputs `first` and `first + 1`, for a tensor of this shape.
  Parameters(Call& call, std::size_t first, const Shape& shape, std::int64_t given_axis)
      : scales(call.floats(first)), rank(shape.size()) {
    if (call.integer("block_size", 0) != 0) unsupported("in blocks");
    zero_points = call.has(first + 1) ? call.floats(first + 1) : std::vector<float>(scales.size());
    if (zero_points.size() == 1) zero_points = std::vector(scales.size(), zero_points[0]);
    check_count("zero points", zero_points.size(), std::ssize(scales));
    if (scales.size() != 1) {
      axis = resolve_axis(given_axis, rank);
      check_count("scales", scales.size(), shape[axis]);
    }
    for (const float scale : scales) {
      if (!std::isfinite(scale) || scale < 0) malformed("has the scale {}", scale);
    }
  }

  /// `numbers`, shaped to broadcast along the axis.
  ValueId spread(Call& call, const SharedArray<float>& numbers) const {
    Shape shape(numbers.size() == 1 ? 0 : rank - axis, 1);
    if (!shape.empty()) shape[0] = std::ssize(numbers);
    return call.value(Symbol::of({shape, numbers}));
  }
};

Clip code_range(ElementType type) {
  switch (type) {
    case ElementType::u8:
      return {0, 255};
    case ElementType::i8:
      return {-128, 127};
    case ElementType::u16:
      return {0, 65535};
    case ElementType::i16:
      return {-32768, 32767};
    default:
      unsupported("codes that are not 8-bit or 16-bit integers");
  }
}

/// A copy of `x` that carries the encoding. simplify() moves the encoding to `x` itself.
ValueId encode(Call& call, ValueId x, const Coding& coding) {
  Context& context = call.context();
  Graph& graph = context.builder.graph();
  const Shape shape = graph.shape(x);
  // Quantisers delete a ReLU or ReLU6 whose work the saturation of the codes does.
  const bool rectifies = coding.zero_point == coding.lowest;
  const bool is_input = std::ranges::count(graph.inputs, x) != 0;
  const ValueId y = rectifies && !is_input && !context.never_negative.contains(x)
                        ? call.add(Clip{0, (coding.highest - coding.lowest) * coding.scale}, {x})
                        : call.add(Reshape{shape}, {x});
  if (rectifies) context.never_negative.insert(y);
  call.reserve({shape.size() > 1 ? shape[1] : 1}, sizeof(float));
  graph.values[y].encoding = {coding.highest - coding.lowest > 255 ? 16 : 8,
                              static_cast<std::int32_t>(coding.zero_point - coding.lowest),
                              std::vector(shape.size() > 1 ? shape[1] : 1, coding.scale)};
  return y;
}

Symbol quantise(Call& call, const Symbol& real, const Parameters& how, ElementType type) {
  const Clip range = code_range(type);
  for (const float zero : how.zero_points) {
    if (!(zero >= range.low && zero <= range.high)) malformed("has the zero point {}", zero);
  }
  const ValueId x = call.value(real);
  if (!real.constant && how.scales.size() == 1 && how.scales[0] > 0) {
    const Coding coding{how.scales[0], how.zero_points[0], range.low, range.high};
    return {.type = type, .id = encode(call, x, coding), .coding = coding};
  }
  const ValueId steps =
      call.add(Unary::Kind::round, call.add(Binary::Kind::div, x, how.spread(call, how.scales)));
  const ValueId codes = call.add(Add{}, {steps, how.spread(call, how.zero_points)});
  return call.symbol(call.add(range, {codes}), type);
}

Symbol dequantise(Call& call, const Symbol& codes, const Parameters& how) {
  if (codes.coding && how.scales.size() == 1 && codes.coding->scale == how.scales[0] &&
      codes.coding->zero_point == how.zero_points[0]) {
    return {.id = codes.id};
  }
  ValueId x = call.value(codes);
  if (std::ranges::any_of(how.zero_points, [](float zero) { return zero != 0; })) {
    x = call.add(Binary::Kind::sub, x, how.spread(call, how.zero_points));
  }
  Symbol real =
      call.symbol(call.add(Binary::Kind::mul, x, how.spread(call, how.scales)), ElementType::f32);
  if (real.constant && std::ranges::count(how.scales, 0.0F) == 0) {
    real.scales = how.scales;
    real.scale_axis = how.axis;
  }
  return real;
}

/// Inputs `first` to `first + 2` are codes, their scale and their zero point.
Symbol dequantise_input(Call& call, std::size_t first, std::int64_t axis = 1) {
  return dequantise(call, call.input(first), Parameters(call, first + 1, call.shape(first), axis));
}

void quantize_linear(Call& call) {
  call.ignore({"saturate", "precision"});
  const std::int64_t named_type = call.integer("output_dtype", 0);
  ElementType type = call.has(2) ? call.input(2).type : ElementType::u8;
  if (named_type != 0) type = element_type(named_type).value_or(ElementType::f32);
  const Parameters how(call, 1, call.shape(0), call.integer("axis", 1));
  call.give(quantise(call, call.input(0), how, type));
}

void dequantize_linear(Call& call) {
  call.ignore({"output_dtype"});
  call.give(dequantise_input(call, 0, call.integer("axis", 1)));
}

/// Imports the float operator `type` on `reals`, and quantises its result with the scale and zero
/// point that are inputs `first` and `first + 1`, if there is a scale.
void run_in_float(Call& call, std::string_view type, Call::Inputs reals, std::size_t first) {
  if (call.flag("channels_last")) unsupported("channels_last");
  std::optional<Parameters> how;
  if (call.has(first)) how.emplace(call, first, Shape{}, 0);
  const ElementType code_type = call.input(call.has(first + 1) ? first + 1 : 0).type;
  call.replace_inputs(std::move(reals));
  find_handler(type)(call);
  const Symbol real = call.take_results().at(0);
  call.give(how ? quantise(call, real, *how, code_type) : real);
}

/// An integer bias counts in steps of the input's scale times the weights'.
std::optional<Symbol> dequantise_bias(Call& call, std::size_t bias, float factor = 1) {
  if (!call.has(bias)) return {};
  const SharedArray<float> weight_scales = call.floats(4);
  std::vector<float> scales(weight_scales.begin(), weight_scales.end());
  const float input_scale = call.scalar(1);
  for (float& scale : scales) scale *= input_scale * factor;
  const Symbol steps = Symbol::of({{std::ssize(scales)}, SharedArray(scales)});
  return call.symbol(call.add(Binary::Kind::mul, call.value(bias), call.value(steps)),
                     ElementType::f32);
}

void quantised_conv(Call& call) {
  run_in_float(call, "Conv",
               {dequantise_input(call, 0), dequantise_input(call, 3, 0), dequantise_bias(call, 8)},
               6);
}

void quantised_mat_mul(Call& call) {
  run_in_float(call, "MatMul", {dequantise_input(call, 0, -2), dequantise_input(call, 3, -1)}, 6);
}

void quantised_gemm(Call& call) {
  run_in_float(call, "Gemm",
               {dequantise_input(call, 0), dequantise_input(call, 3, call.flag("transB") ? 0 : 1),
                dequantise_bias(call, 6, call.real("alpha", 1))},
               7);
}

/// ONNX Runtime's QLinearX takes three inputs for each of X's, and then two for the result.
template <std::size_t kInputs>
void runtime_operator(Call& call) {
  Call::Inputs reals;
  for (std::size_t i = 0; i < kInputs; ++i) reals.emplace_back(dequantise_input(call, 3 * i));
  const std::string_view type = call.operation().type;
  run_in_float(call, type.substr(std::string_view("com.microsoft.QLinear").size()), reals,
               3 * kInputs);
}

void quantised_concat(Call& call) {
  Call::Inputs reals;
  for (std::size_t i = 2; i < call.count(); i += 3) reals.emplace_back(dequantise_input(call, i));
  run_in_float(call, "Concat", reals, 0);
}

}  // namespace

Handlers quantised_handlers() {
  return {{"DequantizeLinear", dequantize_linear},
          {"QLinearConv", quantised_conv},
          {"QLinearMatMul", quantised_mat_mul},
          {"QuantizeLinear", quantize_linear},
          {"com.microsoft.DequantizeLinear", dequantize_linear},
          {"com.microsoft.QGemm", quantised_gemm},
          {"com.microsoft.QLinearAdd", runtime_operator<2>},
          {"com.microsoft.QLinearAveragePool", runtime_operator<1>},
          {"com.microsoft.QLinearConcat", quantised_concat},
          {"com.microsoft.QLinearGlobalAveragePool", runtime_operator<1>},
          {"com.microsoft.QLinearLeakyRelu", runtime_operator<1>},
          {"com.microsoft.QLinearMul", runtime_operator<2>},
          {"com.microsoft.QLinearSigmoid", runtime_operator<1>},
          {"com.microsoft.QLinearSoftmax", runtime_operator<1>},
          {"com.microsoft.QuantizeLinear", quantize_linear}};
}

}  // namespace ferry::import::onnx
