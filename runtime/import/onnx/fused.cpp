// The operators that ONNX Runtime's optimiser fuses, taken apart again.

#include <algorithm>

#include "import/onnx/call.h"

namespace ferry::import::onnx {
namespace {

ValueId activate(Call& call, ValueId x, const std::vector<float>& parameters) {
  const std::string name = call.text("activation", "");
  const auto parameter = [&](std::size_t i) {
    if (i >= parameters.size()) malformed("lacks a parameter of its {}", name);
    return parameters[i];
  };
  if (name.empty()) return x;
  if (name == "Relu") return call.add(Relu{}, {x});
  if (name == "LeakyRelu") return call.add(LeakyRelu{parameter(0)}, {x});
  if (name == "Clip") return call.add(Clip{parameter(0), parameter(1)}, {x});
  if (name == "Elu") return call.add(Unary{Unary::Kind::elu, parameter(0)}, {x});
  if (name == "HardSigmoid")
    return call.add(Unary{Unary::Kind::hard_sigmoid, parameter(0), parameter(1)}, {x});
  if (name == "Sigmoid" || name == "Tanh" || name == "Softplus" || name == "Softsign" ||
      name == "HardSwish") {
    return call.value(call.import_as(name, {call.symbol(x, ElementType::f32)}));
  }
  unsupported("the activation {}", name);
}

void fused_conv(Call& call) {
  ValueId y = call.value(call.import_as("Conv", call.inputs()));
  if (call.has(3)) y = call.add(Add{}, {y, call.value(3)});
  call.give(activate(
      call, y, call.find<std::vector<float>>("activation_params").value_or(std::vector<float>())));
}

void fused_gemm(Call& call) {
  const ValueId y = call.value(call.import_as("Gemm", call.inputs()));
  const std::string name = call.text("activation", "");
  const float usual_alpha = name == "LeakyRelu" ? 0.01F : name == "HardSigmoid" ? 0.2F : 1;
  call.give(activate(
      call, y, {call.real("activation_alpha", usual_alpha), call.real("activation_beta", 0.5F)}));
}

void fused_mat_mul(Call& call) {
  if (call.flag("transBatchA") || call.flag("transBatchB")) unsupported("transposing its batch");
  const auto operand = [&](std::size_t i, std::string_view transposes) {
    Shape order = all_axes(call.shape(i).size());
    if (!call.flag(transposes) || order.size() < 2) return call.input(i);
    std::swap(order.back(), order[order.size() - 2]);
    return call.rearrange(Transpose{order}, {call.input(i)});
  };
  const ValueId y =
      call.value(call.import_as("MatMul", {operand(0, "transA"), operand(1, "transB")}));
  const float alpha = call.real("alpha", 1);
  call.give(alpha == 1 ? y : call.add(Binary::Kind::mul, y, call.number(alpha)));
}

}  // namespace

Handlers fused_handlers() {
  return {{"com.microsoft.FusedConv", fused_conv},
          {"com.microsoft.FusedGemm", fused_gemm},
          {"com.microsoft.FusedMatMul", fused_mat_mul}};
}

}  // namespace ferry::import::onnx
