#include "import/refusals.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <map>
#include <string_view>
#include <vector>

#include "base/option_names.h"

namespace ferry::import {
namespace {

constexpr std::size_t kMostCauses = 8;
constexpr std::size_t kMostNodesNamed = 3;

struct Remedy {
  std::array<std::string_view, 3> marks;  // Any of which a cause may hold.
  std::string_view advice;
};

constexpr std::array<Remedy, 7> kRemedies = {{
    {{"training mode"}, "export the model for inference, as after model.eval()"},
    {{"com.microsoft.", "com.ms."},
     "give the model as it was before ONNX Runtime optimised it, or save it at ORT_ENABLE_BASIC"},
    {{"qonnx.", "finn.", "brevitas."}, "export it from Brevitas with export_onnx_qcdq"},
    {{"org.pytorch.aten", "pkg.torch", "pkg.onnxscript"},
     "export it with ONNX's own operators, and inline its functions with onnx.inliner"},
    {{"Loop", "Scan", "If ("},
     "export it by tracing, at one input size, so that it has no control flow"},
    {{"NonMaxSuppression", "NonZero"},
     "export it without its post-processing, whose result has no fixed size"},
    {{"is not a constant"},
     "export it with fixed sizes and constant folding: shapes and weights cannot depend on an "
     "input"},
}};

}  // namespace

std::string describe_refusals(std::span<const Refusal> refusals) {
  std::map<std::string, std::vector<std::string_view>> nodes_by_cause;
  for (const auto& [node, op, reason] : refusals) {
    nodes_by_cause[reason.empty() ? op : fmt::format("{} ({})", op, reason)].emplace_back(node);
  }
  std::vector<std::string> causes;
  causes.reserve(nodes_by_cause.size());
  for (const auto& [cause, nodes] : nodes_by_cause) causes.push_back(cause);
  std::ranges::stable_sort(causes, std::greater(), [&](const std::string& cause) {
    return nodes_by_cause.at(cause).size();
  });

  std::string text = fmt::format("Ferry cannot run {} of its nodes:", refusals.size());
  for (const std::string& cause : std::span(causes).first(std::min(causes.size(), kMostCauses))) {
    const std::span<const std::string_view> nodes = nodes_by_cause.at(cause);
    const auto named = nodes.first(std::min(nodes.size(), kMostNodesNamed));
    text += fmt::format("\n  {}: \"{}\"", cause, fmt::join(named, "\", \""));
    if (named.size() < nodes.size())
      text += fmt::format(" and {} more", nodes.size() - named.size());
  }
  if (causes.size() > kMostCauses)
    text += fmt::format("\n  and {} other causes", causes.size() - kMostCauses);

  for (const Remedy& remedy : kRemedies) {
    const auto applies = [&](std::string_view cause) {
      return std::ranges::any_of(remedy.marks, [&](std::string_view mark) {
        return !mark.empty() && cause.find(mark) != std::string_view::npos;
      });
    };
    if (std::ranges::any_of(causes, applies)) text += fmt::format("\n{}", remedy.advice);
  }
  return text + fmt::format("\nif they lie at either end, cut them off with {} or {}",
                            option("input_nodes"), option("output_nodes"));
}

}  // namespace ferry::import
