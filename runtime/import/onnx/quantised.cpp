// Models that are quantised already. They become float graphs whose values carry their encodings.

#include <algorithm>
#include <cmath>

#include "base/integers.h"
#include "graph/shapes.h"
#include "import/onnx/call.h"

namespace ferry::import::onnx {
namespace {

/// A scale and zero point: for a whole tensor, for each place along an axis, or for blocks of
/// places.
struct Parameters {
  SharedArray<float> scales;
  SharedArray<float> zero_points;
  Shape shape;  // Of the scales, as they broadcast.
  std::int64_t axis = 0;
  std::int64_t block = 0;
  std::int64_t places = 0;  // Along the axis, if there are blocks.

  /// They are inputs `first` and `first + 1`, for a tensor of the shape `codes`.
  Parameters(Call& call, std::size_t first, const Shape& codes, std::int64_t given_axis)
      : scales(call.floats(first)), block(call.integer("block_size", 0)) {
    zero_points = call.has(first + 1) ? call.floats(first + 1) : std::vector<float>(scales.size());
    if (zero_points.size() == 1) zero_points = std::vector(scales.size(), zero_points[0]);
    check_count("zero points", zero_points.size(), std::ssize(scales));
    if (block < 0) malformed("has the block_size {}", block);
    if (scales.size() == 1) {
      block = 0;
    } else {
      axis = resolve_axis(given_axis, codes.size());
      places = codes[axis];
      shape = block > 0 ? codes : Shape(codes.size() - axis, 1);
      shape[block > 0 ? axis : 0] = block > 0 ? divide_up(places, block) : places;
      check_count("scales", scales.size(), element_count(shape));
    }
    for (const float scale : scales) {
      if (!std::isfinite(scale) || scale < 0) malformed("has the scale {}", scale);
    }
  }

  /// `numbers`, shaped to broadcast over the tensor.
  ValueId spread(Call& call, const SharedArray<float>& numbers) const {
    const ValueId given = call.value(Symbol::of({shape, numbers}));
    if (block == 0) return given;
    call.reserve({places}, sizeof(std::int64_t));
    Gather repeat{axis, Shape(places)};
    for (std::int64_t i = 0; i < places; ++i) repeat.indices[i] = i / block;
    return call.add(std::move(repeat), {given});
  }

  [[nodiscard]] bool has_one_zero_point() const {
    return !zero_points.empty() &&
           std::ranges::count(zero_points, zero_points[0]) == std::ssize(zero_points);
  }
};

ValueId with_encoding(Call& call, ValueId y, const Coding& coding) {
  const Shape shape = call.graph().shape(y);
  call.reserve({scale_count(shape)}, sizeof(float));
  call.graph().values[y].encoding = {coding.highest - coding.lowest > 255 ? 16 : 8,
                                     static_cast<std::int32_t>(coding.zero_point - coding.lowest),
                                     std::vector(scale_count(shape), coding.scale)};
  return y;
}

/// Edition::first leaves all saturation to the device, but for that of a ReLU or ReLU6.
ValueId encode_as_first_edition(Call& call, ValueId x, const Coding& coding) {
  Context& context = call.context();
  const bool rectifies = coding.zero_point == coding.lowest;
  const bool is_input = std::ranges::count(call.graph().inputs, x) != 0;
  const ValueId y = rectifies && !is_input && !context.never_negative.contains(x)
                        ? call.add(Clip{0, (coding.highest - coding.lowest) * coding.scale}, {x})
                        : call.add(Reshape{call.graph().shape(x)}, {x});
  if (rectifies) context.never_negative.insert(y);
  return with_encoding(call, y, coding);
}

/// Whether quantising its input and quantising its result come to the same.
bool only_moves_elements(const Node& node) {
  if (const auto* pad = node.as<Pad>()) return pad->value == 0;
  if (const auto* resize = node.as<Resize>()) return resize->kind == Resize::Kind::nearest;
  return node.is<Reshape, Transpose>();
}

/// The value whose elements `x` holds, and the operators between, last first.
std::pair<ValueId, std::vector<Operator>> before_moves(const Call& call, ValueId x) {
  constexpr std::size_t kMostMoves = 8;
  std::vector<Operator> moves;
  for (const Node* node = call.maker(x);
       node != nullptr && only_moves_elements(*node) && moves.size() < kMostMoves;
       node = call.maker(x)) {
    moves.push_back(node->op);
    x = node->inputs[0];
  }
  return {x, std::move(moves)};
}

/// `x`, saturated and rounded, as a value that carries the encoding.
ValueId encode(Call& call, ValueId x, const Coding& coding) {
  if (call.graph().edition == Edition::first) return encode_as_first_edition(call, x, coding);
  Context& context = call.context();
  const Clip quantiser{coding.real(coding.lowest), coding.real(coding.highest), coding.scale};
  if (const auto known = context.grids.find(x); known != context.grids.end()) {
    const Clip grid = known->second;
    if (grid.step == quantiser.step && grid.low >= quantiser.low && grid.high <= quantiser.high) {
      // simplify() moves the encoding to `x` itself.
      return with_encoding(call, call.add(Reshape{call.graph().shape(x)}, {x}), coding);
    }
  }

  // Before any moves, a quantiser can fuse with the layer before it, and they can still cancel or
  // fold.
  auto [source, moves] = before_moves(call, x);
  const auto earlier = context.quantised.find(source);
  const Clip* done =
      earlier != context.quantised.end() ? &context.grids.at(earlier->second) : nullptr;
  if (done == nullptr || done->step != quantiser.step || done->low != quantiser.low ||
      done->high != quantiser.high) {
    context.quantised[source] = with_encoding(call, call.add(quantiser, {source}), coding);
  }
  ValueId y = context.quantised[source];
  for (auto move = moves.rbegin(); move != moves.rend(); ++move) y = call.add(*move, {y});
  return y;
}

Symbol coded(Call& call, ValueId x, const Coding& coding, ElementType type) {
  return {.type = type, .id = encode(call, x, coding), .coding = coding};
}

/// `range` gives the lowest and highest codes.
Symbol quantise(Call& call, const Symbol& real, const Parameters& how, Coding range,
                ElementType type) {
  for (const float zero : how.zero_points) {
    if (!(zero >= range.lowest && zero <= range.highest)) malformed("has the zero point {}", zero);
  }
  const ValueId x = call.value(real);
  if (!real.constant && how.scales.size() == 1 && how.scales[0] > 0) {
    return coded(call, x, {how.scales[0], how.zero_points[0], range.lowest, range.highest}, type);
  }
  const ValueId steps = call.add(Binary::Kind::div, x, how.spread(call, how.scales));
  if (!real.constant && how.has_one_zero_point() && call.graph().edition >= Edition::second) {
    return coded(call, steps, {1, how.zero_points[0], range.lowest, range.highest}, type);
  }
  const ValueId whole = call.add(Unary::Kind::round, steps);
  const ValueId codes = call.add(Add{}, {whole, how.spread(call, how.zero_points)});
  return call.symbol(call.add(Clip{range.lowest, range.highest}, {codes}), type);
}

Symbol quantise(Call& call, const Symbol& real, const Parameters& how, ElementType type) {
  const std::optional<Coding> range = codes_of(type);
  if (!range) unsupported("codes that are not integers of 4, 8 or 16 bits");
  return quantise(call, real, how, *range, type);
}

/// Integers that no quantiser made, such as an input's, get their scale where they are dequantised.
ValueId encode_integers(Call& call, const Symbol& codes, const Parameters& how, ValueId real) {
  std::optional<Coding> coding = codes_of(codes.type);
  if (!coding || how.scales.size() != 1 || how.scales[0] == 0) return real;
  coding->scale = how.scales[0];
  coding->zero_point = how.zero_points[0];
  check_coding(*coding);
  Value& source = call.graph().values[before_moves(call, codes.id).first];
  if (source.coding) source.coding = coding;
  // An encoding would make a float model with an integer input pass for a quantised one.
  return call.context().has_quantisers ? encode(call, real, *coding) : real;
}

Symbol dequantise(Call& call, const Symbol& codes, const Parameters& how) {
  const bool is_current = call.graph().edition >= Edition::second;
  if (codes.coding && how.has_one_zero_point() && codes.coding->zero_point == how.zero_points[0]) {
    if (how.scales.size() == 1 && codes.coding->scale == how.scales[0]) return {.id = codes.id};
    if (is_current) {
      const ValueId ratio = call.add(Binary::Kind::div, how.spread(call, how.scales),
                                     call.number(codes.coding->scale));
      return {.id = call.add(Binary::Kind::mul, codes.id, ratio)};
    }
  }
  ValueId x = call.value(codes);
  if (std::ranges::any_of(how.zero_points, [](float zero) { return zero != 0; })) {
    x = call.add(Binary::Kind::sub, x, how.spread(call, how.zero_points));
  }
  Symbol real =
      call.symbol(call.add(Binary::Kind::mul, x, how.spread(call, how.scales)), ElementType::f32);
  if (!real.constant && is_current) real.id = encode_integers(call, codes, how, real.id);
  if (real.constant && how.block == 0 && std::ranges::count(how.scales, 0.0F) == 0) {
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
  const Symbol real = call.import_as(type, std::move(reals));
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

/// The axis, of `rank`, that scales of this shape lie along when they broadcast.
std::int64_t varying_axis(const Shape& shape, std::size_t rank) {
  const auto varies = [](std::int64_t size) { return size != 1; };
  if (std::ranges::count_if(shape, varies) > 1) unsupported("scales along several axes");
  return static_cast<std::int64_t>(rank) - (shape.end() - std::ranges::find_if(shape, varies));
}

/// QONNX's quantiser, which gives reals, and takes its number of bits as an input.
void qonnx_quant(Call& call) {
  const std::string rounding = call.text("rounding_mode", "ROUND");
  if (rounding != "ROUND" && rounding != "round" && rounding != "HALF_EVEN")
    unsupported("rounding by {}", rounding);
  const float bits = call.scalar(3);
  const bool is_signed = call.flag("signed", true);
  const float narrowing = call.flag("narrow") ? 1 : 0;
  if (!(bits >= (is_signed ? 2.0F : 1.0F) && bits <= 32) || bits != std::floor(bits))
    unsupported("{} bits", bits);
  const float count = std::exp2(bits);
  const Coding range{.lowest = is_signed ? narrowing - count / 2 : 0,
                     .highest = is_signed ? count / 2 - 1 : count - 1 - narrowing};

  const Shape shape = call.shape(0);
  const Parameters how(call, 1, shape, varying_axis(call.shape(1), shape.size()));
  for (const float zero : how.zero_points) {
    if (zero != std::floor(zero)) unsupported("a zero point that is not whole");
  }
  if (bits > 16 && !call.input(0).constant) unsupported("activations of {} bits", bits);
  call.give(dequantise(call, quantise(call, call.input(0), how, range, ElementType::i32), how));
}

void qonnx_bipolar_quant(Call& call) {
  const ValueId x = call.value(0);
  const ValueId scale = call.value(1);
  const ValueId is_positive = call.add(Binary::Kind::greater_or_equal, x, call.number(0));
  call.give(call.add(Where{}, {is_positive, scale, call.add(Unary::Kind::neg, scale)}));
}

}  // namespace

bool clip_codes(Call& call) {
  const Symbol& codes = call.input(0);
  if (!codes.coding || call.graph().edition == Edition::first || call.count() == 1) return false;
  Coding fewer = *codes.coding;
  if (call.has(1)) fewer.lowest = std::max(fewer.lowest, std::ceil(call.scalar(1)));
  if (call.has(2)) fewer.highest = std::min(fewer.highest, std::floor(call.scalar(2)));
  if (fewer.zero_point < fewer.lowest || fewer.zero_point > fewer.highest) return false;
  call.give(coded(call, codes.id, fewer, codes.type));
  return true;
}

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
          {"com.microsoft.QuantizeLinear", quantize_linear},
          {"finn.custom_op.general.Quant", qonnx_quant},
          {"onnx.brevitas.Quant", qonnx_quant},
          {"qonnx.custom_op.general.BipolarQuant", qonnx_bipolar_quant},
          {"qonnx.custom_op.general.IntQuant", qonnx_quant},
          {"qonnx.custom_op.general.Quant", qonnx_quant}};
}

}  // namespace ferry::import::onnx
