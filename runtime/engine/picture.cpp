#include "engine/picture.h"

#include "base/fail.h"

namespace ferry::engine {
namespace {

bool is_channel_count(std::int64_t count) { return count == 1 || count == 3; }

PictureLayout required_layout(const Graph& graph, ValueId input) {
  if (const auto layout = picture_layout(graph, input)) return *layout;
  const Value& value = graph.values[input];
  fail(ErrorCode::invalid_argument,
       "input \"{}\" has shape {}, which is not a picture of 1 or 3 channels\ngive it a tensor",
       value.name, shape_text(value.shape));
}

const Preprocessing& required_steps(const std::optional<Preprocessing>& steps) {
  if (!steps) {
    fail(ErrorCode::invalid_argument,
         "the model does not say how its pictures are preprocessed\n"
         "give the one it was trained with: --preprocess torchvision, caffe, tf, unit or none");
  }
  return *steps;
}

}  // namespace

std::optional<PictureLayout> picture_layout(const Graph& graph, ValueId input) {
  const Shape& shape = graph.values[input].shape;
  if (shape.size() == 3 && shape[0] == 1) return PictureLayout{{1, shape[1], shape[2]}};
  if (shape.size() != 4 || shape[0] != 1) return std::nullopt;
  if (is_channel_count(shape[1]) && !is_channels_last(graph, input)) {
    return PictureLayout{{shape[1], shape[2], shape[3]}};
  }
  if (is_channel_count(shape[3])) return PictureLayout{{shape[3], shape[1], shape[2]}, true};
  return std::nullopt;
}

PictureInput::PictureInput(const Graph& graph, ValueId input,
                           const std::optional<Preprocessing>& steps)
    : layout_(required_layout(graph, input)), preprocessor_(required_steps(steps), layout_.size) {}

void PictureInput::prepare(const Image& image, std::vector<std::uint8_t>& pixels,
                           std::span<float> values) const {
  if (!layout_.channels_last) return preprocessor_.prepare(image, values);
  pixels.resize(preprocessor_.elements());
  preprocessor_.prepare(image, pixels);
  const auto tables = preprocessor_.values();
  for (std::size_t i = 0; i < pixels.size();) {
    for (const auto& table : tables) {
      values[i] = table[pixels[i]];
      ++i;
    }
  }
}

}  // namespace ferry::engine
