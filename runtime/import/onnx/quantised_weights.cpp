// Models whose weights alone have scales. Some quantise each activation at run time, by its own
// range, which the device cannot do. They all become float models with the dequantised weights.

#include <algorithm>

#include "base/integers.h"
#include "graph/shapes.h"
#include "import/onnx/call.h"

namespace ferry::import::onnx {
namespace {

Symbol real_symbol(const Call& call, ValueId id) { return call.symbol(id, ElementType::f32); }

/// Whether the node's codes only go into products, whose results its scale then multiplies.
bool only_feeds_products(const Call& call) {
  const std::vector<std::string>& outputs = call.operation().outputs;
  const auto [first, end] = call.context().readers.equal_range(outputs.at(0));
  return first != end && call.is_needed(1) && std::all_of(first, end, [](const auto& reader) {
           const std::string& type = reader.second->type;
           return type == "ConvInteger" || type == "MatMulInteger" ||
                  type == "com.microsoft.MatMulIntegerToFloat";
         });
}

void dynamic_quantize_linear(Call& call) {
  using Kind = Binary::Kind;
  const ValueId x = call.value(0);
  if (only_feeds_products(call)) {
    // The reals are their own codes, at a scale of 1 and a zero point of 0.
    for (const ValueId result : {x, call.number(1), call.number(0)}) call.give(result);
    return;
  }
  const Shape axes = all_axes(call.shape(0).size());
  const ValueId low =
      call.add(Clip{.high = 0}, {call.add(Reduce{Reduce::Kind::min, axes, false}, {x})});
  const ValueId high = call.add(Relu{}, {call.add(Reduce{Reduce::Kind::max, axes, false}, {x})});
  const ValueId span = call.add(Kind::sub, high, low);
  const ValueId is_empty = call.add(Kind::equal, span, call.number(0));
  const ValueId scale = call.add(Kind::div, call.add(Add{}, {span, is_empty}), call.number(255));
  const auto steps = [&](ValueId real) {
    return call.add(Unary::Kind::round, call.add(Kind::div, real, scale));
  };
  const ValueId zero = call.add(Unary::Kind::abs, steps(low));
  call.give(
      call.symbol(call.add(Clip{0, 255}, {call.add(Add{}, {steps(x), zero})}), ElementType::u8));
  call.give(scale);
  call.give(call.symbol(zero, ElementType::u8));
}

/// Input `codes` less input `zero`, which may be a list along the axis `from_end` before the last.
Symbol centred(Call& call, std::size_t codes, std::size_t zero, std::size_t from_end = 0) {
  const ValueId x = call.value(codes);
  if (!call.has(zero) ||
      (call.input(zero).constant && call.constant(zero).size() == 1 && call.scalar(zero) == 0)) {
    return real_symbol(call, x);
  }
  Shape shape = call.shape(zero);
  if (shape.size() == 1) shape.resize(1 + from_end, 1);
  return real_symbol(
      call, call.add(Binary::Kind::sub, x, call.value(call.reshape(call.input(zero), shape))));
}

void give_integers(Call& call, Symbol sums) {
  sums.type = ElementType::i32;
  call.give(std::move(sums));
}

void conv_integer(Call& call) {
  const std::size_t rank = std::max<std::size_t>(call.shape(1).size(), 1);
  give_integers(call, call.import_as("Conv", {centred(call, 0, 2), centred(call, 1, 3, rank - 1)}));
}

void mat_mul_integer(Call& call) {
  give_integers(call, call.import_as("MatMul", {centred(call, 0, 2, 1), centred(call, 1, 3)}));
}

/// Gives a times b, times the inputs `scales`, plus input `bias`.
void give_scaled_product(Call& call, const Symbol& a, const Symbol& b,
                         const std::vector<std::size_t>& scales, std::size_t bias) {
  ValueId y = call.value(call.import_as("MatMul", {a, b}));
  for (const std::size_t scale : scales) y = call.add(Binary::Kind::mul, y, call.value(scale));
  call.give(real_symbol(call, call.has(bias) ? call.add(Add{}, {y, call.value(bias)}) : y));
}

void dynamic_mat_mul(Call& call) {
  give_scaled_product(call, call.input(0), centred(call, 1, 3), {2}, 4);
}

void mat_mul_to_float(Call& call) {
  const Symbol a = centred(call, 0, 4, 1);
  give_scaled_product(call, a, centred(call, 1, 5), {2, 3}, 6);
}

/// Its weights are transposed, and their scales and zero points follow an LSTM's inputs.
void dynamic_lstm(Call& call) {
  constexpr std::size_t kLstmInputs = 8;
  Call::Inputs inputs = call.inputs();
  inputs.resize(kLstmInputs);
  for (const std::size_t weights : {1, 2}) {
    const auto by_gate = [&](std::size_t i) {
      Shape shape = call.shape(i);
      shape.resize(2, 1);
      return call.value(call.reshape(call.input(i), {shape[0], 1, shape[1]}));
    };
    const std::size_t scale = kLstmInputs + 2 * (weights - 1);
    const ValueId codes = call.value(weights);
    const ValueId steps = call.add(Binary::Kind::sub, codes, by_gate(scale + 1));
    const ValueId reals = call.add(Binary::Kind::mul, steps, by_gate(scale));
    inputs[weights] = real_symbol(call, call.add(Transpose{{0, 2, 1}}, {reals}));
  }
  call.replace_inputs(std::move(inputs));
  find_handler("LSTM")(call);
}

/// Rows of small integers, each row starting on a byte, and each byte filled from its low end.
class PackedRows {
 public:
  PackedRows(const Tensor& tensor, std::int64_t rows, std::int64_t columns, std::int64_t bits)
      : bytes_(tensor.bytes()), bits_(bits), pitch_(divide_up(checked_multiply(columns, bits), 8)) {
    check_count("bytes of packed integers", bytes_.size(), checked_multiply(rows, pitch_));
  }

  [[nodiscard]] float at(std::int64_t row, std::int64_t column) const {
    const std::int64_t bit = column * bits_;
    return static_cast<float>(bytes_[row * pitch_ + bit / 8] >> (bit % 8) & ((1 << bits_) - 1));
  }

 private:
  SharedBytes bytes_;
  std::int64_t bits_;
  std::int64_t pitch_;
};

/// A dense layer with a scale and zero point for each block of each output's weights.
void mat_mul_n_bits(Call& call) {
  call.ignore({"accuracy_level"});
  const auto outputs = call.required<std::int64_t>("N");
  const auto inputs = call.required<std::int64_t>("K");
  const auto block = call.required<std::int64_t>("block_size");
  const std::int64_t bits = call.integer("bits", 4);
  if (bits != 2 && bits != 4 && bits != 8) unsupported("{} bits", bits);
  if (call.has(4)) unsupported("blocks by index");
  check_shape({outputs, inputs});
  check_shape({block});
  const std::int64_t blocks = divide_up(inputs, block);
  const PackedRows codes(call.constant(1), outputs, blocks * block, bits);
  const SharedArray<float> scales = call.floats(2);
  check_count("scales", scales.size(), outputs * blocks);

  call.reserve({outputs, blocks}, sizeof(float));
  std::vector<float> zeros(scales.size(), static_cast<float>(1 << (bits - 1)));
  if (call.has(3) && is_real(call.input(3).type)) {
    const SharedArray<float> given = call.floats(3);
    check_count("zero points", given.size(), std::ssize(zeros));
    zeros.assign(given.begin(), given.end());
  } else if (call.has(3)) {
    const PackedRows given(call.constant(3), outputs, blocks, bits);
    for (std::int64_t i = 0; i < std::ssize(zeros); ++i)
      zeros[i] = given.at(i / blocks, i % blocks);
  }

  call.reserve({outputs, inputs}, sizeof(float));
  std::vector<float> weights(outputs * inputs);
  for (std::int64_t output = 0; output < outputs; ++output) {
    for (std::int64_t input = 0; input < inputs; ++input) {
      const std::int64_t own = output * blocks + input / block;
      weights[output * inputs + input] = (codes.at(output, input) - zeros[own]) * scales[own];
    }
  }
  const Gemm dense{outputs, std::move(weights),
                   call.has(5) ? call.floats(5) : SharedArray<float>()};
  call.give(call.add(dense, {call.value(0)}));
}

}  // namespace

Handlers quantised_weight_handlers() {
  return {{"ConvInteger", conv_integer},
          {"DynamicQuantizeLinear", dynamic_quantize_linear},
          {"MatMulInteger", mat_mul_integer},
          {"com.microsoft.DynamicQuantizeLSTM", dynamic_lstm},
          {"com.microsoft.DynamicQuantizeMatMul", dynamic_mat_mul},
          {"com.microsoft.MatMulIntegerToFloat", mat_mul_to_float},
          {"com.microsoft.MatMulNBits", mat_mul_n_bits}};
}

}  // namespace ferry::import::onnx
