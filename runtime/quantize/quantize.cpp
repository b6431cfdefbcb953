#include "quantize/quantize.h"

#include <algorithm>

#include "base/assert.h"
#include "base/fail.h"
#include "base/option_names.h"
#include "place/layers.h"
#include "place/rewrite.h"
#include "quantize/filters.h"
#include "quantize/imported.h"

namespace ferry::quantize {
namespace {

/// Leaves an encoding, from `encode`, on just the values that layers store.
template <class Encoder>
void encode_stored_values(Graph& graph, const Encoder& encode) {
  const std::set<ValueId> stored = place::stored_values(place::find_layers(graph));
  for (ValueId id = 0; id < graph.values.size(); ++id) {
    graph.values[id].encoding = stored.contains(id) ? std::optional(encode(id)) : std::nullopt;
  }
}

void check_count(const Value& value, std::size_t count) {
  if (static_cast<std::int64_t>(count) == value.shape[1]) return;
  fail(ErrorCode::invalid_data,
       "\"{}\" has {} channels, but {} in the calibration\ncalibrate this model again", value.name,
       value.shape[1], count);
}

Encoding calibrated_encoding(const Value& value, const Calibration& calibration,
                             const std::optional<Encoding>& imported) {
  if (const auto entry = calibration.encodings.find(value.name);
      entry != calibration.encodings.end()) {
    check_count(value, entry->second.scales.size());
    return entry->second;
  }
  if (imported) return *imported;
  fail(ErrorCode::invalid_data,
       "neither the model nor its calibration gives a scale for \"{}\"\n"
       "give {} a folder of typical images",
       value.name, option("calibrate"));
}

void correct_bias(Filters& filters, const Value& result, const Calibration& calibration) {
  const auto entry = calibration.bias_corrections.find(result.name);
  if (entry == calibration.bias_corrections.end()) return;
  check_count(result, entry->second.size());
  std::vector<float> bias = entry->second;
  for (std::size_t channel = 0; channel < bias.size(); ++channel) {
    bias[channel] += filters.bias[channel];
  }
  filters.bias = std::move(bias);
}

}  // namespace

Graph quantize(const Graph& graph, const Calibration& calibration, ThreadPool& pool) {
  FERRY_ASSERT(calibration.encodings.empty() || calibration.edition == graph.edition);
  Graph result = place::prepare_for_device(graph);
  const std::vector<std::optional<Encoding>> imported = imported_encodings(result);
  if (!calibration.encodings.empty()) {
    for (Value& value : result.values) value.encoding.reset();
  }
  encode_stored_values(result, [&](ValueId id) {
    return calibrated_encoding(result.values[id], calibration, imported[id]);
  });

  for (Node& node : result.nodes) {
    Filters* filters = filters_of(node.op);
    if (filters == nullptr) continue;
    if (node.placement == Placement::host) {
      filters->scales = {};
      continue;
    }
    with_context(fmt::format("layer \"{}\"", node.name), [&] {
      *filters = round_filters(*filters, *result.values[node.inputs[0]].encoding, pool);
    });
    correct_bias(*filters, result.values[node.output], calibration);
  }
  return drop_idle_quantisers(std::move(result));
}

Graph outline(const Graph& graph, ActivationWidth width) {
  Graph result = place::prepare_for_device(graph);
  encode_stored_values(result, [&](ValueId id) {
    return Encoding{width == ActivationWidth::wide ? 16 : 8, 0,
                    std::vector<float>(result.values[id].shape[1], 1)};
  });
  return result;
}

Graph dequantize(const Graph& graph) {
  Graph result = graph;
  for (Node& node : result.nodes) {
    Filters* filters = filters_of(node.op);
    if (filters != nullptr && !filters->integers.empty()) {
      const Value& input = graph.values[node.inputs[0]];
      if (!input.encoding) fail(ErrorCode::invalid_data, "\"{}\" has no encoding", input.name);
      *filters = restore_filters(*filters, *input.encoding);
    }
    node.placement = Placement::host;
  }
  for (Value& value : result.values) value.encoding.reset();
  return result;
}

}  // namespace ferry::quantize
