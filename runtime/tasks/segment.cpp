#include "tasks/segment.h"

#include <algorithm>
#include <limits>

#include "graph/picture_layout.h"
#include "tasks/output.h"

namespace ferry::tasks {
namespace {

/// A map of the picture's size shows its own layout, and so does a scaled picture of one channel.
/// Any other is taken to have the input's.
bool has_channels_last(const Shape& map, const PictureLayout& input) {
  const auto picture_at = [&](std::size_t axis) {
    return map[axis] == input.height && map[axis + 1] == input.width;
  };
  if (picture_at(1) != picture_at(2)) return picture_at(1);
  const auto grey_at = [&](std::size_t axis, std::size_t channels) {
    return map[channels] == 1 && map[axis] * input.width == map[axis + 1] * input.height;
  };
  return grey_at(1, 3) != grey_at(2, 1) ? grey_at(1, 3) : input.channels_last;
}

}  // namespace

std::optional<ClassMap> class_map_of(const Graph& graph, ValueId output, Task task) {
  if (task != Task::automatic && task != Task::segment) return std::nullopt;
  Shape shape = graph.values[output].shape;
  if (without_ones(shape).size() < 2 || shape.front() != 1) return std::nullopt;
  const Node* origin = origin_of(graph, output);

  const Coding coding = coding_of(graph, output);
  const float border = holds_probabilities(graph, output) ? 0.5F : 0.0F;
  ClassMap map{.threshold = border / coding.scale + coding.zero_point};
  const auto input = picture_layout(graph, graph.inputs.front());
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

image::Mask ClassMap::mask(std::span<const float> values) const {
  const auto pixels = static_cast<std::size_t>(height) * width;
  const std::size_t channels = values.size() / pixels;
  const std::size_t pixel_step = form == Form::channels_last ? channels : 1;
  const std::size_t channel_step = form == Form::channels_last ? 1 : pixels;

  image::Mask result{height, width, std::vector<std::uint16_t>(pixels)};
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

double ClassMap::agreement(std::span<const float> values, std::span<const float> reference) const {
  const image::Mask ours = mask(values);
  const image::Mask theirs = mask(reference);
  double same = 0;
  for (std::size_t i = 0; i < ours.classes.size(); ++i) {
    same += ours.classes[i] == theirs.classes[i] ? 1 : 0;
  }
  return same / static_cast<double>(ours.classes.size());
}

}  // namespace ferry::tasks
