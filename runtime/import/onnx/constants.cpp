// Constants, casts, and the arithmetic that exporters do on shapes, all of which is done now.

#include <algorithm>
#include <cmath>
#include <functional>

#include "base/integers.h"
#include "graph/broadcast.h"
#include "graph/shapes.h"
#include "import/onnx/call.h"

namespace ferry::import::onnx {
namespace {

using Integer = std::int64_t;

template <class T>
Symbol constant_of(ElementType type, Shape shape, std::vector<T> elements) {
  return {type, Tensor(std::move(shape), SharedArray<T>(std::move(elements)))};
}

template <class T>
std::vector<T> elements_of(const Tensor& tensor) {
  if constexpr (std::is_same_v<T, Integer>) {
    return tensor.integers();
  } else {
    const SharedArray<float> floats = tensor.floats();
    return {floats.begin(), floats.end()};
  }
}

/// Calls `use` with a float or an Integer: whichever holds `type` exactly.
template <class Use>
Symbol with_number(ElementType type, Use use) {
  return is_real(type) ? use(float{}) : use(Integer{});
}

/// function(a, b) on each pair of elements, broadcast.
template <class T, class Function>
Symbol pairwise(Call& call, ElementType type, const Tensor& a, const Tensor& b, Function function) {
  const Shape shape = broadcast(a.shape(), b.shape());
  call.reserve(shape, sizeof(T));
  const std::vector<T> left = elements_of<T>(a);
  const std::vector<T> right = elements_of<T>(b);
  std::vector<T> result(element_count(shape));
  for_each_element(shape, a.shape(), b.shape(), [&](Integer i, Integer l, Integer r) {
    result[i] = static_cast<T>(function(left[l], right[r]));
  });
  return constant_of(type, shape, std::move(result));
}

void constant(Call& call) {
  if (auto tensor = call.find<Tensor>("value")) return call.give(Symbol::of(*tensor));
  if (auto one = call.find<float>("value_float")) {
    return call.give(constant_of(ElementType::f32, {}, std::vector{*one}));
  }
  if (auto one = call.find<Integer>("value_int")) {
    return call.give(constant_of(ElementType::i64, {}, std::vector{*one}));
  }
  if (auto list = call.find<std::vector<float>>("value_floats")) {
    return call.give(constant_of(ElementType::f32, {std::ssize(*list)}, *list));
  }
  if (auto list = call.find<Shape>("value_ints")) {
    return call.give(constant_of(ElementType::i64, {std::ssize(*list)}, *list));
  }
  unsupported("strings or a sparse tensor");
}

void constant_of_shape(Call& call) {
  const Tensor fill =
      call.find<Tensor>("value").value_or(Tensor({}, SharedArray(std::vector{0.0F})));
  check_count("values", fill.size(), 1);
  const Shape shape = call.integers(0);
  call.give(with_number(fill.type(), [&]<class T>(T) {
    call.reserve(shape, sizeof(T));
    return constant_of(fill.type(), shape,
                       std::vector(element_count(shape), elements_of<T>(fill)[0]));
  }));
}

void shape_of(Call& call) {
  const Shape shape = call.shape(0);
  const Integer rank = std::ssize(shape);
  const auto place = [&](Integer axis) {
    return std::clamp<Integer>(axis < 0 ? axis + rank : axis, 0, rank);
  };
  const Integer start = place(call.integer("start", 0));
  const Integer end = std::max(start, place(call.integer("end", rank)));
  call.give(constant_of(ElementType::i64, {end - start},
                        Shape(shape.begin() + start, shape.begin() + end)));
}

void size_of_input(Call& call) {
  call.give(constant_of(ElementType::i64, {}, Shape{element_count(call.shape(0))}));
}

void range(Call& call) {
  call.ignore({"stash_type"});
  call.give(with_number(call.input(0).type, [&]<class T>(T) {
    const auto argument = [&](std::size_t i) {
      check_count("elements in a bound", call.constant(i).size(), 1);
      return static_cast<double>(elements_of<T>(call.constant(i))[0]);
    };
    const double start = argument(0);
    const double step = argument(2);
    const double steps = std::ceil((argument(1) - start) / step);
    if (!(steps <= kMaxElements) || std::max(std::abs(start), std::abs(argument(1))) > 0x1p53) {
      unsupported("from {} to {} in steps of {}", start, argument(1), step);
    }
    const Shape shape{static_cast<Integer>(std::max(steps, 0.0))};
    call.reserve(shape, sizeof(T));
    std::vector<T> elements(shape[0]);
    for (Integer i = 0; i < shape[0]; ++i)
      elements[i] = static_cast<T>(start + static_cast<double>(i) * step);
    return constant_of(call.input(0).type, shape, std::move(elements));
  }));
}

/// A cast between reals changes nothing: Ferry computes in float whatever the model's precision.
void cast_to(Call& call, ElementType type) {
  call.ignore({"saturate", "round_mode"});  // For 8-bit floats.
  Symbol result = call.input(0);
  if (type == result.type) return call.give(result);
  if (!result.constant) {
    ValueId x = call.value(0);
    if (type == ElementType::boolean) {
      x = call.add(Binary::Kind::not_equal, x, call.number(0));
    } else if (is_real(result.type) && !is_real(type)) {
      x = call.add(Unary::Kind::trunc, x);
    }
    return call.give(call.symbol(x, type));
  }
  if (type == ElementType::boolean) {
    const Tensor zero({}, SharedArray(std::vector{0.0F}));
    return call.give(pairwise<float>(call, type, *result.constant, zero, std::not_equal_to()));
  }
  if (!is_real(type)) {
    call.reserve(call.shape(0), sizeof(Integer));
    return call.give(constant_of(type, call.shape(0), call.integers(0)));
  }
  result.type = type;
  call.give(result);
}

void cast(Call& call) {
  const auto code = call.required<Integer>("to");
  const std::optional<ElementType> type = element_type(code);
  if (!type) unsupported("to ONNX type {}", code);
  cast_to(call, *type);
}

template <class Predicate>
void compare_constants(Call& call) {
  call.give(with_number(call.input(0).type, [&]<class T>(T) {
    return pairwise<T>(call, ElementType::boolean, call.constant(0), call.constant(1), Predicate());
  }));
}

void choose_constants(Call& call) {
  const ElementType type = call.input(1).type;
  call.give(with_number(type, [&]<class T>(T) {
    // Each side is zero where it is not chosen, so their sum is the choice.
    const auto masked = [&](std::size_t side, bool wanted) {
      const auto mask = [&](T condition, T value) {
        return (condition != 0) == wanted ? value : 0;
      };
      return pairwise<T>(call, type, call.constant(0), call.constant(side), mask).constant.value();
    };
    return pairwise<T>(call, type, masked(1, true), masked(2, false), std::plus());
  }));
}

void reduce_product(Call& call) {
  call.ignore({"noop_with_empty_axes"});
  if (is_real(call.input(0).type) || call.shape(0).size() != 1) unsupported("except on a shape");
  const bool named = !resolve_axes(call.list("axes", 1).value_or(Shape{}), 1).empty();
  if (!named && call.flag("noop_with_empty_axes")) return call.give(call.input(0));
  call.give(constant_of(call.input(0).type, call.flag("keepdims", true) ? Shape{1} : Shape{},
                        Shape{element_count(call.integers(0))}));
}

Integer negate(Integer a) { return checked_multiply(a, -1); }

Integer divide(Integer a, Integer b) {
  if (b == 0) malformed("divides by zero");
  return b == -1 ? negate(a) : a / b;
}

void modulo(Call& call) {
  if (is_real(call.input(0).type)) unsupported("on reals");
  const bool sign_of_divisor = !call.flag("fmod");
  if (!call.all_constant()) {
    const ValueId a = call.value(0);
    const ValueId b = call.value(1);
    const ValueId whole = call.add(sign_of_divisor ? Unary::Kind::floor : Unary::Kind::trunc,
                                   call.add(Binary::Kind::div, a, b));
    return call.give(call.add(Binary::Kind::sub, a, call.add(Binary::Kind::mul, whole, b)));
  }
  const auto remainder = [&](Integer a, Integer b) {
    const Integer rest = a - divide(a, b) * b;
    return sign_of_divisor && rest != 0 && (rest < 0) != (b < 0) ? rest + b : rest;
  };
  call.give(
      pairwise<Integer>(call, call.input(0).type, call.constant(0), call.constant(1), remainder));
}

}  // namespace

bool fold_integers(Call& call) {
  static const std::map<std::string_view, Integer (*)(Integer, Integer)> functions = {
      {"Add", checked_add<Integer>},
      {"Sub", [](Integer a, Integer b) { return checked_add(a, negate(b)); }},
      {"Mul", checked_multiply<Integer>},
      {"Div", divide},
      {"Max", [](Integer a, Integer b) { return std::max(a, b); }},
      {"Min", [](Integer a, Integer b) { return std::min(a, b); }}};
  const auto function = functions.find(call.operation().type);
  if (function == functions.end() || !call.all_constant() || is_real(call.input(0).type))
    return false;
  Symbol result = call.input(0);
  for (std::size_t i = 1; i < call.count(); ++i) {
    result = pairwise<Integer>(call, result.type, result.constant.value(), call.constant(i),
                               function->second);
  }
  call.give(result);
  return true;
}

bool fold_logic(Call& call) {
  static const Handlers folders = {{"And", compare_constants<std::logical_and<>>},
                                   {"Equal", compare_constants<std::equal_to<>>},
                                   {"Greater", compare_constants<std::greater<>>},
                                   {"GreaterOrEqual", compare_constants<std::greater_equal<>>},
                                   {"Less", compare_constants<std::less<>>},
                                   {"LessOrEqual", compare_constants<std::less_equal<>>},
                                   {"Or", compare_constants<std::logical_or<>>},
                                   {"Where", choose_constants}};
  const auto folder = folders.find(call.operation().type);
  if (folder == folders.end() || !call.all_constant()) return false;
  folder->second(call);
  return true;
}

Handlers constant_handlers() {
  return {{"Cast", cast},
          {"CastLike", [](Call& call) { cast_to(call, call.input(1).type); }},
          {"Constant", constant},
          {"ConstantOfShape", constant_of_shape},
          {"Mod", modulo},
          {"Range", range},
          {"ReduceProd", reduce_product},
          {"Shape", shape_of},
          {"Size", size_of_input}};
}

}  // namespace ferry::import::onnx
