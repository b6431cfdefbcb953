#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "ferry_caffe_text.pb.h"

namespace ferry::import::caffe {

struct Layer {
  text::Layer fields;
  int line = 0;
  /// Fields that we cannot place. Each may be a slip, or change what the layer computes.
  std::vector<std::string> unknown_fields;

  [[nodiscard]] const std::string& name() const { return fields.name(); }
  [[nodiscard]] const std::string& type() const { return fields.type(); }
};

/// The layers of the test phase, in today's spelling.
std::vector<Layer> parse_description(std::string_view text);

/// Rewrites a training description as its author would for deployment: data layers become Inputs,
/// a loss becomes the prediction that it scores, and auxiliary classifiers are silenced.
std::vector<Layer> deployed(std::vector<Layer> layers);

}  // namespace ferry::import::caffe
