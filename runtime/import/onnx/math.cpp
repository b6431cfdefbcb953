// Activations, arithmetic, reductions, normalisation and dense layers.

#include <algorithm>
#include <cmath>
#include <functional>
#include <numbers>

#include "graph/affine.h"
#include "graph/shapes.h"
#include "import/onnx/call.h"

namespace ferry::import::onnx {
namespace {

using Function = Unary::Kind;
using Arithmetic = Binary::Kind;

void apply(Call& call, Operator op) { call.give(call.add(std::move(op), {call.value(0)})); }

ValueId times(Call& call, ValueId x, float factor) {
  return factor == 1 ? x : call.add(Arithmetic::mul, x, call.number(factor));
}

ValueId plus(Call& call, ValueId x, float term) { return call.add(Add{}, {x, call.number(term)}); }

template <Function kKind>
void unary(Call& call) {
  apply(call, Unary{kKind});
}

void clip(Call& call) {
  if (clip_codes(call)) return;
  const Clip open;
  const float low = call.has(1) ? call.scalar(1) : call.real("min", open.low);
  const float high = call.has(2) ? call.scalar(2) : call.real("max", open.high);
  apply(call, Clip{std::min(low, high), high});
}

void prelu(Call& call) {
  const Shape in = call.shape(0);
  Shape slopes = call.shape(1);
  if (call.opset() < 7 && slopes.size() == 1 && in.size() > 2) slopes.resize(in.size() - 1, 1);
  if (broadcast(in, slopes) != in)
    malformed("has {} slopes for {}", shape_text(slopes), shape_text(in));
  slopes.insert(slopes.begin(), in.size() - slopes.size(), 1);
  if (call.input(1).constant) {
    if (element_count(slopes) == 1) return apply(call, LeakyRelu{call.scalar(1)});
    if (in.size() > 1 && element_count(slopes) == slopes[1])
      return apply(call, PRelu{call.floats(1)});
  }
  const ValueId x = call.value(0);
  const ValueId below = call.add(Arithmetic::mul, call.add(Clip{.high = 0}, {x}), call.value(1));
  call.give(call.add(Add{}, {call.add(Relu{}, {x}), below}));
}

void selu(Call& call) {
  const ValueId elu =
      call.add(Unary{Function::elu, call.real("alpha", 1.67326319F)}, {call.value(0)});
  call.give(times(call, elu, call.real("gamma", 1.05070102F)));
}

void celu(Call& call) {
  const float alpha = call.real("alpha", 1);
  if (!(alpha > 0)) unsupported("the alpha {}", alpha);
  call.give(times(call, call.add(Unary{Function::elu, 1}, {times(call, call.value(0), 1 / alpha)}),
                  alpha));
}

void softsign(Call& call) {
  const ValueId x = call.value(0);
  call.give(call.add(Arithmetic::div, x, plus(call, call.add(Function::abs, x), 1)));
}

void give_gelu(Call& call, ValueId x, bool by_tanh) {
  ValueId step = 0;  // From -1 to 1.
  if (by_tanh) {
    const ValueId square = call.add(Arithmetic::mul, x, x);
    const ValueId cubic =
        call.add(Arithmetic::mul, x, plus(call, times(call, square, 0.044715F), 1));
    step = call.add(Function::tanh, times(call, cubic, std::sqrt(2 / std::numbers::pi_v<float>)));
  } else {
    step = call.add(Function::erf, times(call, x, 1 / std::numbers::sqrt2_v<float>));
  }
  call.give(call.add(Arithmetic::mul, x, times(call, plus(call, step, 1), 0.5F)));
}

void gelu(Call& call) {
  give_gelu(call, call.value(0), call.text("approximate", "none") == "tanh");
}

/// ONNX Runtime's forms may add a bias first.
template <bool kByTanh>
void biased_gelu(Call& call) {
  const ValueId x = call.value(0);
  give_gelu(call, call.has(1) ? call.add(Add{}, {x, call.value(1)}) : x, kByTanh);
}

void mish(Call& call) {
  const ValueId x = call.value(0);
  call.give(
      call.add(Arithmetic::mul, x, call.add(Function::tanh, call.add(Function::softplus, x))));
}

void swish(Call& call, float usual_alpha) {
  const ValueId x = call.value(0);
  const ValueId gate = call.add(Function::sigmoid, times(call, x, call.real("alpha", usual_alpha)));
  call.give(call.add(Arithmetic::mul, x, gate));
}

/// Folds all the inputs with one operator.
ValueId combine(Call& call, const Operator& op) {
  call.ignore({"broadcast"});  // Before opset 7. It is NumPy's, unless there is an axis too.
  ValueId result = call.value(0);
  for (std::size_t i = 1; i < call.count(); ++i) result = call.add(op, {result, call.value(i)});
  return result;
}

void sum(Call& call) {
  if (!fold_integers(call)) call.give(combine(call, Add{}));
}

void mean(Call& call) {
  call.give(times(call, combine(call, Add{}), 1 / static_cast<float>(call.count())));
}

template <Arithmetic kKind>
void binary(Call& call) {
  if (fold_integers(call)) return;
  const ValueId result = combine(call, Binary{kKind});
  const bool truncates = kKind == Arithmetic::div && !is_real(call.input(0).type);
  call.give(truncates ? call.add(Function::trunc, result) : result);
}

Reduce reduction(Call& call, Reduce::Kind kind) {
  const std::size_t rank = call.shape(0).size();
  Shape axes = resolve_axes(call.list("axes", 1).value_or(Shape{}), rank);
  if (!call.flag("noop_with_empty_axes") && axes.empty()) axes = all_axes(rank);
  std::ranges::sort(axes);
  return {kind, axes, call.flag("keepdims", true)};
}

template <Reduce::Kind kKind>
void reduce(Call& call) {
  if (kKind == Reduce::Kind::mean && !is_real(call.input(0).type)) unsupported("on integers");
  apply(call, reduction(call, kKind));
}

void reduce_l2(Call& call) {
  const ValueId x = call.value(0);
  const ValueId squares = call.add(Arithmetic::mul, x, x);
  call.give(call.add(Function::sqrt, call.add(reduction(call, Reduce::Kind::sum), {squares})));
}

void cumulative_sum(Call& call) {
  const Shape axis = call.integers(1);
  check_count("axes", axis.size(), 1);
  apply(call, CumSum{resolve_axis(axis[0], call.shape(0).size()), call.flag("exclusive"),
                     call.flag("reverse")});
}

void arg_extreme(Call& call) {
  const ArgMax op{resolve_axis(call.integer("axis", 0), call.shape(0).size()),
                  call.flag("keepdims", true), call.flag("select_last_index")};
  ValueId x = call.value(0);
  if (call.operation().type == "ArgMin") x = call.add(Function::neg, x);
  call.give(call.symbol(call.add(op, {x}), ElementType::i64));
}

template <class Op>
void softmax(Call& call) {
  // Before opset 13, it ran over the axis and all later ones together.
  const bool joins_axes = call.integer("opset", call.opset()) < 13;
  const Shape in = call.shape(0);
  const std::int64_t axis = resolve_axis(call.integer("axis", joins_axes ? 1 : -1), in.size());
  const AxisSplit split = split_at(in, axis);
  if (!joins_axes || split.inner == 1) return apply(call, Op{axis});
  const ValueId rows = call.add(Reshape{{split.outer, split.size * split.inner}}, {call.value(0)});
  call.give(call.add(Reshape{in}, {call.add(Op{1}, {rows})}));
}

struct Standardised {
  ValueId result;
  ValueId mean;
  ValueId inverse_deviation;
};

/// To a mean of 0 and a variance of 1, over all axes that `is_reduced`.
Standardised standardise(Call& call, ValueId x,
                         const std::function<bool(std::int64_t)>& is_reduced) {
  Reduce average{Reduce::Kind::mean, all_axes(call.graph().shape(x).size())};
  std::erase_if(average.axes, std::not_fn(is_reduced));
  const ValueId middle = call.add(average, {x});
  const ValueId centred = call.add(Arithmetic::sub, x, middle);
  const ValueId variance = call.add(average, {call.add(Arithmetic::mul, centred, centred)});
  const ValueId deviation =
      call.add(Function::sqrt, plus(call, variance, call.real("epsilon", 1e-5F)));
  const ValueId inverse = call.add(Function::reciprocal, deviation);
  return {call.add(Arithmetic::mul, centred, inverse), middle, inverse};
}

void batch_norm(Call& call) {
  call.ignore({"momentum", "is_test"});
  if (call.flag("training_mode")) {
    // On constants, this is how timm standardises a convolution's weights.
    if (!call.input(0).constant) unsupported("in training mode");
    const ValueId standard =
        standardise(call, call.value(0), [](std::int64_t axis) { return axis != 1; }).result;
    return call.give(call.add(BatchNormalization{call.floats(1), call.floats(2)}, {standard}));
  }
  if (!call.flag("spatial", true) && call.shape(1).size() != 1) unsupported("with spatial = 0");
  apply(call,
        batch_normalization(call.floats(1).span(), call.floats(2).span(), call.floats(3).span(),
                            call.floats(4).span(), call.real("epsilon", 1e-5F)));
}

bool is_within_channel(std::int64_t axis) { return axis >= 2; }

void group_norm(Call& call) {
  call.ignore({"stash_type"});
  const Shape in = call.shape(0);
  const auto groups = call.required<std::int64_t>("num_groups");
  check_shape(in);
  if (in.size() < 2 || groups < 1 || in[1] % groups != 0) {
    malformed("cannot divide {} into {} groups", shape_text(in), groups);
  }
  const ValueId grouped =
      call.add(Reshape{{in[0], groups, element_count(in) / in[0] / groups}}, {call.value(0)});
  const ValueId standard = standardise(call, grouped, is_within_channel).result;
  const BatchNormalization affine{call.floats(1), call.floats(2)};
  // Before opset 21, it had a scale for each group, and not for each channel.
  call.give(std::ssize(affine.scale) == in[1]
                ? call.add(affine, {call.add(Reshape{in}, {standard})})
                : call.add(Reshape{in}, {call.add(affine, {standard})}));
}

void instance_norm(Call& call) {
  const ValueId standard = standardise(call, call.value(0), is_within_channel).result;
  call.give(call.add(BatchNormalization{call.floats(1), call.floats(2)}, {standard}));
}

void layer_norm(Call& call) {
  call.ignore({"stash_type"});
  const std::int64_t axis = resolve_axis(call.integer("axis", -1), call.shape(0).size());
  const Standardised standard =
      standardise(call, call.value(0), [axis](std::int64_t each) { return each >= axis; });
  const ValueId y = call.add(Arithmetic::mul, standard.result, call.value(1));
  call.give(call.has(2) ? call.add(Add{}, {y, call.value(2)}) : y);
  call.give(standard.mean);
  call.give(standard.inverse_deviation);
}

void lrn(Call& call) {
  const Lrn usual;
  apply(call, Lrn{call.required<std::int64_t>("size"), call.real("alpha", usual.alpha),
                  call.real("beta", usual.beta), call.real("bias", usual.bias)});
}

void gemm(Call& call) {
  call.ignore({"broadcast"});
  if (call.shape(0).size() != 2 || call.shape(1).size() != 2) {
    malformed("needs matrices, but is given {} and {}", shape_text(call.shape(0)),
              shape_text(call.shape(1)));
  }
  const auto matrix = [&](std::size_t i, std::string_view transposes) {
    return call.flag(transposes) ? call.add(Transpose{{1, 0}}, {call.value(i)}) : call.value(i);
  };
  const ValueId a = matrix(0, "transA");
  ValueId y = call.flag("transB") && call.input(1).constant
                  ? call.add(Gemm{call.shape(1)[0], call.floats(1)}, {a})
                  : call.add(MatMul{}, {a, matrix(1, "transB")});
  y = times(call, y, call.real("alpha", 1));
  const float beta = call.real("beta", 1);
  call.give(call.has(2) && beta != 0 ? call.add(Add{}, {y, times(call, call.value(2), beta)}) : y);
}

void mat_mul(Call& call) {
  // A vector counts as a row on the left and a column on the right, and the result loses that axis.
  const Shape left = call.shape(0);
  const Shape right = call.shape(1);
  const ValueId a =
      call.value(left.size() == 1 ? call.reshape(call.input(0), {1, left[0]}) : call.input(0));
  const ValueId b =
      call.value(right.size() == 1 ? call.reshape(call.input(1), {right[0], 1}) : call.input(1));
  const ValueId product = call.add(MatMul{}, {a, b});
  Shape shape = call.context().builder.shape(product);
  if (left.size() == 1) shape.erase(shape.end() - 2);
  if (right.size() == 1) shape.pop_back();
  call.give(left.size() == 1 || right.size() == 1 ? call.add(Reshape{shape}, {product}) : product);
}

}  // namespace

Handlers math_handlers() {
  return {
      {"Abs", unary<Function::abs>},
      {"Add", sum},
      {"ArgMax", arg_extreme},
      {"ArgMin", arg_extreme},
      {"BatchNormalization", batch_norm},
      {"Ceil", unary<Function::ceil>},
      {"Celu", celu},
      {"Clip", clip},
      {"Cos", unary<Function::cos>},
      {"CumSum", cumulative_sum},
      {"Div", binary<Arithmetic::div>},
      {"Elu",
       [](Call& call) {
         apply(call, Unary{Function::elu, call.real("alpha", 1)});
       }},
      {"Erf", unary<Function::erf>},
      {"Erfc", unary<Function::erfc>},  // Not in ONNX, but tf2onnx writes it.
      {"Exp", unary<Function::exp>},
      {"Floor", unary<Function::floor>},
      {"Gelu", gelu},
      {"Gemm", gemm},
      {"GroupNormalization", group_norm},
      {"HardSigmoid",
       [](Call& call) {
         apply(call,
               Unary{Function::hard_sigmoid, call.real("alpha", 0.2F), call.real("beta", 0.5F)});
       }},
      {"HardSwish", unary<Function::hard_swish>},
      {"InstanceNormalization", instance_norm},
      {"LRN", lrn},
      {"LayerNormalization", layer_norm},
      {"LeakyRelu", [](Call& call) { apply(call, LeakyRelu{call.real("alpha", 0.01F)}); }},
      {"Log", unary<Function::log>},
      {"LogSoftmax", softmax<LogSoftmax>},
      {"MatMul", mat_mul},
      {"Max", binary<Arithmetic::max>},
      {"Mean", mean},
      {"Min", binary<Arithmetic::min>},
      {"Mish", mish},
      {"Mul", binary<Arithmetic::mul>},
      {"Neg", unary<Function::neg>},
      {"PRelu", prelu},
      {"Pow", binary<Arithmetic::pow>},
      {"Reciprocal", unary<Function::reciprocal>},
      {"ReduceL2", reduce_l2},
      {"ReduceMax", reduce<Reduce::Kind::max>},
      {"ReduceMean", reduce<Reduce::Kind::mean>},
      {"ReduceMin", reduce<Reduce::Kind::min>},
      {"ReduceSum", reduce<Reduce::Kind::sum>},
      {"Relu", [](Call& call) { apply(call, Relu{}); }},
      {"Round", unary<Function::round>},
      {"Selu", selu},
      {"Sigmoid", unary<Function::sigmoid>},
      {"Sign", unary<Function::sign>},
      {"Sin", unary<Function::sin>},
      {"Softmax", softmax<Softmax>},
      {"Softplus", unary<Function::softplus>},
      {"Softsign", softsign},
      {"Sqrt", unary<Function::sqrt>},
      {"Sub", binary<Arithmetic::sub>},
      {"Sum", sum},
      {"Swish", [](Call& call) { swish(call, 1); }},
      {"Tanh", unary<Function::tanh>},
      {"com.microsoft.BiasGelu", biased_gelu<false>},
      {"com.microsoft.FastGelu", biased_gelu<true>},
      {"com.microsoft.Gelu", biased_gelu<false>},
      {"com.microsoft.QuickGelu", [](Call& call) { swish(call, 1.702F); }},
  };
}

}  // namespace ferry::import::onnx
