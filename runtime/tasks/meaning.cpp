#include "tasks/meaning.h"

#include <algorithm>

#include "base/fail.h"
#include "tasks/output.h"

namespace ferry::tasks {
namespace {

bool labels_fit(const Network& network, ValueId output) {
  return !network.labels.empty() && class_count(network, output) == std::ssize(network.labels);
}

}  // namespace

Meaning meaning_of(const Network& network, ValueId output) {
  const Graph& graph = network.graph;
  if (network.task == Task::embed) return {Embedding{}};

  const Node* origin = origin_of(graph, output);
  const bool presumed = network.task == Task::automatic && !labels_fit(network, output) &&
                        !holds_probabilities(graph, output) &&
                        !(origin != nullptr && origin->is<ArgMax, LogSoftmax>());
  const std::int64_t elements = element_count(graph.shape(output));
  if (const auto scores = scores_of(graph, output, network.task)) {
    // One bare number is far more often a measurement than a yes or no.
    if (!presumed || elements > 1) return {*scores, presumed};
  } else if (const auto map = class_map_of(graph, output, network.task)) {
    // Likewise, one or three bare channels are a picture.
    const std::int64_t channels = elements / map->height / map->width;
    if (!presumed || (channels != 1 && channels != 3)) return {*map, presumed};
  }
  return {values_of(graph, output)};
}

std::int64_t class_count(const Network& network, ValueId output) {
  if (const auto scores = scores_of(network.graph, output, network.task)) return scores->classes;
  if (const auto map = class_map_of(network.graph, output, network.task)) return map->classes;
  return 0;
}

std::size_t main_output(const Network& network) {
  const std::vector<ValueId>& outputs = network.graph.outputs;
  const auto found =
      std::ranges::find_if(outputs, [&](ValueId output) { return labels_fit(network, output); });
  return found == outputs.end() ? 0 : found - outputs.begin();
}

void check_task(const Network& network) {
  const bool by_pixel = network.task == Task::segment;
  if (!by_pixel && network.task != Task::classify && network.task != Task::multilabel) return;
  const Graph& graph = network.graph;
  const auto fits = [&](ValueId output) { return class_count(network, output) > 0; };
  if (std::ranges::any_of(graph.outputs, fits)) return;
  const Value& first = graph.values[graph.outputs.front()];
  fail(ErrorCode::invalid_argument,
       "the task needs an output with a score for each class{}, but \"{}\" has the shape {}",
       by_pixel ? " of each pixel" : "", first.name, shape_text(first.shape));
}

}  // namespace ferry::tasks
