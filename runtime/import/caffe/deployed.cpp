#include <algorithm>
#include <map>

#include "import/caffe/description.h"

namespace ferry::import::caffe {
namespace {

/// What a data layer says of its first result, with 0 for a size that only its database knows.
text::Dimensions picture_shape(const text::Layer& layer) {
  text::Picture picture;
  for (const text::Picture* part : {&layer.data_param(), &layer.image_data_param(),
                                    &layer.memory_data_param(), &layer.transform_param()}) {
    picture.MergeFrom(*part);
  }
  const auto side = [&](std::uint32_t stored, std::uint32_t resized) {
    return picture.crop_size() != 0 ? picture.crop_size() : std::max(stored, resized);
  };
  const std::uint32_t height = side(picture.height(), picture.new_height());
  // A crop of a database's pictures is taken to be in colour. If not, the weights will say so.
  const std::uint32_t colours = picture.is_color() && !picture.force_gray() ? 3 : 1;

  text::Dimensions shape;
  if (height == 0) return shape;
  shape.add_dim(1);
  shape.add_dim(picture.has_channels() ? picture.channels() : colours);
  shape.add_dim(height);
  shape.add_dim(side(picture.width(), picture.new_width()));
  return shape;
}

void become(Layer& layer, const std::string& type) {
  layer.fields.set_type(type);
  layer.unknown_fields.clear();
}

void become_input(Layer& layer) {
  auto& shapes = *layer.fields.mutable_input_param()->mutable_shape();
  shapes.Clear();
  *shapes.Add() = picture_shape(layer.fields);
  while (shapes.size() < layer.fields.top_size()) shapes.Add();
  become(layer, "Input");
}

/// Of the first bottom: the others are labels.
void become_prediction(Layer& layer, const std::string& type, const std::string& top) {
  layer.fields.clear_top();
  layer.fields.add_top(top);
  layer.fields.mutable_bottom()->DeleteSubrange(1, layer.fields.bottom_size() - 1);
  become(layer, type);
}

bool scores_classes(const Layer& layer) {
  return layer.type() == "SoftmaxWithLoss" && layer.fields.bottom_size() > 1;
}

float loss_weight(const Layer& layer) {
  return layer.fields.loss_weight().empty() ? 1 : layer.fields.loss_weight(0);
}

/// A classifier is auxiliary if another, of the same labels, counts for more.
void silence_auxiliary_classifiers(std::vector<Layer>& layers) {
  std::map<std::string, float> heaviest;
  for (const Layer& layer : layers) {
    if (!scores_classes(layer)) continue;
    float& weight = heaviest[layer.fields.bottom(1)];
    weight = std::max(weight, loss_weight(layer));
  }
  for (Layer& layer : layers) {
    if (!scores_classes(layer) || loss_weight(layer) >= heaviest[layer.fields.bottom(1)]) continue;
    layer.fields.clear_top();
    become(layer, "Silence");
  }
}

}  // namespace

std::vector<Layer> deployed(std::vector<Layer> layers) {
  std::erase_if(layers, [](const Layer& layer) {
    return layer.type() == "Accuracy" || layer.type() == "HDF5Output";
  });
  silence_auxiliary_classifiers(layers);

  const bool one_classifier = std::ranges::count_if(layers, scores_classes) == 1;
  for (Layer& layer : layers) {
    if (layer.fields.bottom().empty()) {
      // A Python layer that reads nothing is somebody's own data layer.
      if (layer.type().ends_with("Data") || layer.type() == "Python") become_input(layer);
      continue;
    }
    const std::string scores = layer.fields.bottom(0);
    if (scores_classes(layer)) {
      become_prediction(layer, "Softmax", one_classifier ? "prob" : scores + "/prob");
    } else if (layer.type() == "SigmoidCrossEntropyLoss") {
      become_prediction(layer, "Sigmoid", scores + "/prob");
    } else if (layer.type().ends_with("Loss")) {
      become_prediction(layer, "Split", scores);
    }
  }
  return layers;
}

}  // namespace ferry::import::caffe
