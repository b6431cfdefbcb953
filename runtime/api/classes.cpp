#include "api/classes.h"

#include <algorithm>
#include <cmath>
#include <limits>

#include "base/fail.h"
#include "engine/picture.h"

namespace ferry::api {
namespace {

/// The node that computes a value's elements, looking past those that only move them.
const Node* origin_of(const Graph& graph, ValueId value) {
  for (auto node = graph.nodes.rbegin(); node != graph.nodes.rend(); ++node) {
    if (node->output != value) continue;
    if (!node->as<Reshape>() && !node->as<Transpose>() && !node->as<Slice>()) return &*node;
    value = node->inputs.front();
  }
  return nullptr;
}

bool gives_probabilities(const Node* node) {
  const Unary* unary = node ? node->as<Unary>() : nullptr;
  return (node && node->as<Softmax>()) || (unary && unary->kind == Unary::Kind::sigmoid);
}

Shape without_ones(Shape shape) {
  std::erase(shape, 1);
  return shape;
}

/// A map of the picture's size shows its own layout. Any other is taken to have the input's.
bool has_channels_last(const Shape& map, const engine::PictureLayout& input) {
  const auto picture_at = [&](std::size_t axis) {
    return map[axis] == input.size.height && map[axis + 1] == input.size.width;
  };
  return picture_at(1) != picture_at(2) ? picture_at(1) : input.channels_last;
}

}  // namespace

bool holds_indexes(const Graph& graph, ValueId output) {
  const Node* origin = origin_of(graph, output);
  return origin && origin->as<ArgMax>();
}

std::optional<Scores> scores_of(const Graph& graph, ValueId output) {
  const Shape& shape = graph.values[output].shape;
  if (without_ones(shape).size() > 1 || holds_indexes(graph, output)) return std::nullopt;
  return Scores{std::max<std::int64_t>(element_count(shape), 2),
                gives_probabilities(origin_of(graph, output))};
}

Predictions Scores::best(std::span<const float> values, std::int64_t top) const {
  if (values.size() == 1) {
    const std::array both = {probabilities ? 1 - values[0] : 0, values[0]};
    return best(both, top);
  }
  if (!std::ranges::all_of(values, [](float value) { return value < HUGE_VALF; })) {
    fail(ErrorCode::invalid_data, "the model's output holds NaN or infinity");
  }

  // A heap with the worst of those kept in front.
  const auto better = [](const Prediction& a, const Prediction& b) {
    return a.score > b.score || (a.score == b.score && a.index < b.index);
  };
  Predictions kept;
  kept.reserve(std::min(top, classes));
  for (std::int64_t index = 0; index < classes; ++index) {
    if (std::ssize(kept) == top) {
      if (values[index] <= kept.front().score) continue;
      std::ranges::pop_heap(kept, better);
      kept.pop_back();
    }
    kept.push_back({.index = index, .score = values[index]});
    std::ranges::push_heap(kept, better);
  }
  std::ranges::sort_heap(kept, better);
  if (probabilities) return kept;

  const float largest = kept.front().score;
  double sum = 0;
  for (const float value : values) sum += std::exp(value - largest);
  for (Prediction& one : kept) one.score = static_cast<float>(std::exp(one.score - largest) / sum);
  return kept;
}

std::optional<ClassMap> class_map_of(const Graph& graph, ValueId output) {
  Shape shape = graph.values[output].shape;
  if (without_ones(shape).size() < 2 || shape.front() != 1) return std::nullopt;
  const Node* origin = origin_of(graph, output);

  ClassMap map{.threshold = gives_probabilities(origin) ? 0.5F : 0.0F};
  const auto input = engine::picture_layout(graph, graph.inputs.front());
  if (const ArgMax* arg_max = origin ? origin->as<ArgMax>() : nullptr) {
    map.form = ClassMap::Form::indexes;
    map.classes = graph.values[origin->inputs.front()].shape[arg_max->axis];
    shape = without_ones(shape);
  } else if (shape.size() != 4) {
    return std::nullopt;
  } else if (input && has_channels_last(shape, *input)) {
    map.form = ClassMap::Form::channels_last;
    map.classes = std::max<std::int64_t>(shape[3], 2);
    shape = {shape[1], shape[2]};
  } else {
    map.classes = std::max<std::int64_t>(shape[1], 2);
    shape = {shape[2], shape[3]};
  }
  if (shape.size() != 2 || map.classes > std::numeric_limits<std::uint16_t>::max() ||
      std::max(shape[0], shape[1]) > std::numeric_limits<int>::max()) {
    return std::nullopt;
  }
  map.height = static_cast<int>(shape[0]);
  map.width = static_cast<int>(shape[1]);
  return map;
}

Mask ClassMap::mask(std::span<const float> values) const {
  const auto pixels = static_cast<std::size_t>(height) * width;
  const std::size_t channels = values.size() / pixels;
  const std::size_t pixel_step = form == Form::channels_last ? channels : 1;
  const std::size_t channel_step = form == Form::channels_last ? 1 : pixels;

  Mask result{height, width, std::vector<std::uint16_t>(pixels)};
  for (std::size_t pixel = 0; pixel < pixels; ++pixel) {
    const std::span<const float> scores = values.subspan(pixel * pixel_step);
    std::uint16_t& best = result.classes[pixel];
    if (form == Form::indexes) {
      best = static_cast<std::uint16_t>(scores[0]);
    } else if (channels == 1) {
      best = scores[0] > threshold ? 1 : 0;
    }
    for (std::size_t channel = 1; channel < channels; ++channel) {
      if (scores[channel * channel_step] > scores[best * channel_step]) best = channel;
    }
  }
  return result;
}

std::int64_t class_count(const Graph& graph) {
  for (const ValueId output : graph.outputs) {
    if (const auto scores = scores_of(graph, output)) return scores->classes;
    if (const auto map = class_map_of(graph, output)) return map->classes;
  }
  return 0;
}

}  // namespace ferry::api
