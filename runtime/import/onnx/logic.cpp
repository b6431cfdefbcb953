// Comparisons and choices. A graph holds true as 1 and false as 0.

#include <cmath>

#include "import/onnx/call.h"

namespace ferry::import::onnx {
namespace {

void give_truth(Call& call, ValueId id) { call.give(call.symbol(id, ElementType::boolean)); }

template <Binary::Kind kKind, bool kSwapped = false>
void relation(Call& call) {
  if (fold_logic(call)) return;
  const ValueId a = call.value(kSwapped ? 1 : 0);
  give_truth(call, call.add(kKind, a, call.value(kSwapped ? 0 : 1)));
}

void logical_not(Call& call) {
  const ValueId x = call.value(0);
  give_truth(call, call.add(Binary::Kind::equal, x, call.number(0)));
}

void is_nan(Call& call) {
  const ValueId x = call.value(0);
  give_truth(call, call.add(Binary::Kind::not_equal, x, x));
}

void is_infinite(Call& call) {
  const bool negative = call.flag("detect_negative", true);
  const bool positive = call.flag("detect_positive", true);
  ValueId x = call.value(0);
  if (negative == positive) x = call.add(Unary::Kind::abs, x);
  give_truth(call,
             call.add(Binary::Kind::equal, x, call.number(positive ? HUGE_VALF : -HUGE_VALF)));
}

/// PyTorch writes where(x > 20, x, softplus(x)), lest a plain softplus overflow. Ours cannot.
bool guards_softplus(const Call& call, ValueId condition, ValueId x, ValueId otherwise) {
  constexpr float kLinearFrom = 16;  // Where softplus(x) rounds to x.
  const Node* test = call.maker(condition);
  const Node* softplus = call.maker(otherwise);
  if (test == nullptr || !test->is<Binary>() || test->as<Binary>()->kind != Binary::Kind::greater ||
      softplus == nullptr || !softplus->is<Unary>() ||
      softplus->as<Unary>()->kind != Unary::Kind::softplus) {
    return false;
  }
  const Value& threshold = call.graph().values[test->inputs[1]];
  return test->inputs[0] == x && softplus->inputs[0] == x && threshold.constant.size() == 1 &&
         threshold.constant[0] >= kLinearFrom &&
         call.graph().shape(condition) == call.graph().shape(x);
}

void where(Call& call) {
  if (fold_logic(call)) return;
  const ValueId condition = call.value(0);
  const ValueId chosen = call.value(1);
  const ValueId otherwise = call.value(2);
  const ValueId result = guards_softplus(call, condition, chosen, otherwise)
                             ? otherwise
                             : call.add(Where{}, {condition, chosen, otherwise});
  call.give(call.symbol(result, call.input(1).type));
}

}  // namespace

Handlers logic_handlers() {
  using Kind = Binary::Kind;
  return {{"And", relation<Kind::min>},
          {"Equal", relation<Kind::equal>},
          {"Greater", relation<Kind::greater>},
          {"GreaterOrEqual", relation<Kind::greater_or_equal>},
          {"IsInf", is_infinite},
          {"IsNaN", is_nan},
          {"Less", relation<Kind::greater, true>},
          {"LessOrEqual", relation<Kind::greater_or_equal, true>},
          {"Not", logical_not},
          {"Or", relation<Kind::max>},
          {"Where", where},
          {"Xor", relation<Kind::not_equal>}};
}

}  // namespace ferry::import::onnx
