#include <algorithm>
#include <cmath>

#include "base/integers.h"
#include "graph/broadcast.h"
#include "graph/shapes.h"
#include "import/tensorflow/step.h"

namespace ferry::import::tensorflow {
namespace {

using Function = double (*)(double, double);

/// Doubles hold every size exactly, and cannot overflow.
std::vector<double> doubles(const Step& step, std::size_t which) {
  const Tensor& tensor = step.constant(which);
  step.reserve(tensor.shape());
  const auto widen = [](const auto& all) { return std::vector<double>(all.begin(), all.end()); };
  return is_real(tensor.type()) ? widen(tensor.floats()) : widen(tensor.integers());
}

Operand constant_of(const Shape& shape, std::vector<double> elements, bool whole) {
  const Tensor real(ElementType::f64, shape, shared_bytes(SharedArray(std::move(elements))));
  return whole ? integers(shape, real.integers()) : Operand(real);
}

Operand fold(const Step& step, Function function, bool whole) {
  const std::vector<double> a = doubles(step, 0);
  const std::vector<double> b = doubles(step, 1);
  const Shape shape = broadcast(step.input(0).shape, step.input(1).shape);
  step.reserve(shape);
  std::vector<double> results(element_count(shape));
  if (!results.empty()) {
    for_each_element(shape, step.input(0).shape, step.input(1).shape,
                     [&](auto i, auto j, auto k) { results[i] = function(a[j], b[k]); });
  }
  return constant_of(shape, std::move(results), whole);
}

Translation division(Function function) {
  return [=](const Step& step) {
    if (std::ranges::count(doubles(step, 1), 0) != 0) fail(ErrorCode::invalid_data, "divides by 0");
    return fold(step, function, step.input(0).is_integer_constant());
  };
}

/// At run time it is the Binary of this kind, which may take the operands in the other order.
template <class Test, Binary::Kind kKind, bool kSwapped = false>
Results predicate(const Step& step) {
  if (!step.input(0).constant || !step.input(1).constant) {
    return step.emit.combine(Binary{kKind}, step.input(kSwapped ? 1 : 0),
                             step.input(kSwapped ? 0 : 1));
  }
  return fold(
      step, [](double a, double b) { return Test()(a, b) ? 1.0 : 0.0; }, true);
}

Results negation(const Step& step) {
  if (!step.input(0).constant)
    return step.emit.combine(Binary{Binary::Kind::equal}, step.input(0), scalar(0));
  Shape truths = step.integers(0);
  for (std::int64_t& truth : truths) truth = truth == 0 ? 1 : 0;
  return integers(step.input(0).shape, std::move(truths));
}

Results select_elements(const Step& step) {
  std::vector<Operand> operands{step.input(0), step.input(1), step.input(2)};
  const std::size_t rank =
      std::max({operands[0].shape.size(), operands[1].shape.size(), operands[2].shape.size()});
  if (step.node.op == "Select" && operands[0].rank() == 1) {  // It chooses whole rows.
    Shape rows = operands[0].shape;
    rows.resize(rank, 1);
    operands[0] = operands[0].reshaped(rows);
  }
  for (Operand& x : operands) x = x.widened(rank);
  return step.emit.apply(Where{}, operands, common_layout(operands, rank));
}

Results select(const Step& step) {
  if (!step.input(0).constant || !step.input(0).shape.empty()) return select_elements(step);
  const Operand& chosen = step.input(step.integer(0) != 0 ? 1 : 2);
  if (chosen.shape != broadcast(step.input(1).shape, step.input(2).shape)) {
    fail(ErrorCode::unsupported, "it broadcasts its choice");
  }
  return chosen;
}

Results range(const Step& step) {
  const auto only = [&](std::size_t which) {
    check_count("numbers in an input", step.constant(which).size(), 1);
    return doubles(step, which)[0];
  };
  const double start = only(0);
  const double delta = only(2);
  const double count = std::ceil((only(1) - start) / delta);
  if (!(count >= 0 && count <= static_cast<double>(kMaxElements))) {
    fail(ErrorCode::invalid_data, "has {} elements", count);
  }
  const Shape shape{static_cast<std::int64_t>(count)};
  step.reserve(shape);
  std::vector<double> elements(shape[0]);
  for (int i = 0; i < shape[0]; ++i) elements[i] = start + i * delta;
  return constant_of(shape, std::move(elements), step.input(0).is_integer_constant());
}

Operand filled(const Step& step, const Shape& shape, double element, bool whole) {
  step.reserve(shape);
  return constant_of(shape, std::vector<double>(element_count(shape), element), whole);
}

Results fill(const Step& step) {
  check_count("numbers to fill with", step.constant(1).size(), 1);
  return filled(step, step.integers(0), doubles(step, 1)[0], step.input(1).is_integer_constant());
}

Translation filled_like(double element) {
  return [=](const Step& step) {
    return filled(step, step.input(0).shape, element, step.input(0).is_integer_constant());
  };
}

Results product(const Step& step) {
  if (step.input(0).rank() != 1 || step.integers(1).size() != 1) {
    fail(ErrorCode::unsupported, "it is not over a list of constants");
  }
  double result = 1;
  for (const double factor : doubles(step, 0)) result *= factor;
  return constant_of(step.attributes.flag("keep_dims") ? Shape{1} : Shape{}, {result},
                     step.input(0).is_integer_constant());
}

Results cast(const Step& step) {
  const Operand& x = step.input(0);
  const std::optional<ElementType> from = step.attributes.type("SrcT");
  const std::optional<ElementType> to = step.attributes.type("DstT");
  if (!from || !to) fail(ErrorCode::unsupported, "it is not between real numbers");
  if (!x.constant) {
    // All that varies is a float here, whatever TensorFlow calls it.
    if (is_real(*to) || (!is_real(*from) && size_of(*to) >= sizeof(std::int32_t))) return x;
    if (to == ElementType::boolean)
      return step.emit.combine(Binary{Binary::Kind::not_equal}, x, scalar(0));
    if (is_real(*from)) return step.emit.map(Unary{Unary::Kind::trunc}, x);
    if (from == ElementType::boolean) return x;
    fail(ErrorCode::unsupported, "it would wrap");
  }
  if (is_real(*to)) return Operand(Tensor(x.shape, step.floats(0)));
  std::vector<double> elements = doubles(step, 0);
  for (double& element : elements) {
    if (to == ElementType::boolean) element = element != 0 ? 1 : 0;
  }
  return constant_of(x.shape, std::move(elements), true);
}

Results dequantize(const Step& step) {
  const Tensor& codes = step.constant(0);
  if (step.attributes.integer("axis", -1) != -1) fail(ErrorCode::unsupported, "along an axis");
  const ElementType type = codes.type();
  const bool is_signed = type != ElementType::u8 && type != ElementType::u16;
  const double steps = std::ldexp(1, static_cast<int>(8 * size_of(type))) - 1;
  const double lowest = is_signed ? -(steps + 1) / 2 : 0;
  const float low = step.number(1);
  const float high = step.number(2);

  auto scale = static_cast<float>((high - low) / steps);
  double offset = low - lowest * scale;
  const std::string_view mode = step.attributes.text("mode", "MIN_COMBINED");
  if (mode == "MIN_FIRST") {
    // TensorFlow's kernel moves the range so that 0 is exact, though its manual does not say so.
    if (scale != 0) offset = (std::round(low / scale) - lowest) * scale;
  } else if (mode == "SCALED") {
    const double least = lowest + (step.attributes.flag("narrow_range") ? 1 : 0);
    const double upward = high / (lowest + steps);
    scale = static_cast<float>(is_signed ? std::max(low / least, upward) : upward);
    offset = 0;
  } else if (mode != "MIN_COMBINED") {
    fail(ErrorCode::unsupported, "in the mode {}", mode);
  }
  std::vector<double> elements = doubles(step, 0);
  for (double& element : elements) element = element * scale + offset;
  return constant_of(codes.shape(), std::move(elements), false);
}

Results shapes(const Step& step) {
  Results results;
  for (const Operand& x : step.inputs) results.push_back(integers({x.rank()}, x.shape));
  return results;
}

}  // namespace

std::optional<Operand> fold_integers(const Step& step, Function function) {
  if (!step.input(0).is_integer_constant() || !step.input(1).is_integer_constant()) return {};
  return fold(step, function, true);
}

Translations constant_translations() {
  return {
      {"Const", [](const Step& s) { return Operand(s.attributes.value(s.emit.builder())); }},
      {"Shape", shapes},
      {"ShapeN", shapes},
      {"Rank", [](const Step& s) { return integers({}, {s.input(0).rank()}); }},
      {"Size", [](const Step& s) { return integers({}, {element_count(s.input(0).shape)}); }},
      {"Range", range},
      {"Fill", fill},
      {"ZerosLike", filled_like(0)},
      {"OnesLike", filled_like(1)},
      {"Prod", product},
      {"Cast", cast},
      {"Dequantize", dequantize},
      {"FloorDiv", division([](double a, double b) { return std::floor(a / b); })},
      {"FloorMod", division([](double a, double b) { return a - b * std::floor(a / b); })},
      {"Equal", predicate<std::equal_to<>, Binary::Kind::equal>},
      {"NotEqual", predicate<std::not_equal_to<>, Binary::Kind::not_equal>},
      {"Less", predicate<std::less<>, Binary::Kind::greater, true>},
      {"LessEqual", predicate<std::less_equal<>, Binary::Kind::greater_or_equal, true>},
      {"Greater", predicate<std::greater<>, Binary::Kind::greater>},
      {"GreaterEqual", predicate<std::greater_equal<>, Binary::Kind::greater_or_equal>},
      {"LogicalAnd", predicate<std::logical_and<>, Binary::Kind::min>},
      {"LogicalOr", predicate<std::logical_or<>, Binary::Kind::max>},
      {"LogicalNot", negation},
      {"Select", select},
      {"SelectV2", select},
  };
}

}  // namespace ferry::import::tensorflow
