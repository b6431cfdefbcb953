#include "load/metadata.h"

#include <fmt/format.h>

#include "base/fail.h"
#include "base/option_names.h"
#include "base/text.h"
#include "graph/picture_layout.h"
#include "image/presets.h"
#include "load/integer_input.h"
#include "tasks/box_layout.h"
#include "tasks/meaning.h"

namespace ferry::load {
namespace {

/// A file may leave out the background, which gives no boxes.
data::Labels read_box_labels(const Graph& graph, const BoxHead& head,
                             const std::filesystem::path& path) {
  const tasks::BoxLayout layout = tasks::lay_out_boxes(graph, head);
  data::Labels labels = data::read_labels(path, data::kAnyClasses);
  if (layout.classes == 0) return labels;
  if (std::ssize(labels.names) + 1 != layout.classes || layout.first_class != 1) {
    return data::read_labels(path, layout.classes);
  }
  labels.names.insert(labels.names.begin(), "background");
  labels.ids.clear();
  return labels;
}

/// An exact fit is better than one that drops or adds a row, whichever output comes first.
data::Labels read_labels_for(const Network& network, const std::filesystem::path& path) {
  if (network.head) return read_box_labels(network.graph, *network.head, path);
  std::vector<std::int64_t> counts;
  std::vector<std::string> described;
  for (const ValueId output : network.graph.outputs) {
    const std::int64_t classes = tasks::class_count(network, output);
    if (classes == 0) continue;
    counts.push_back(classes);
    described.push_back(fmt::format("\"{}\" ({})", network.graph.values[output].name, classes));
  }
  if (counts.size() < 2) return data::read_labels(path, counts.empty() ? 0 : counts.front());

  std::optional<data::Labels> adjusted;
  std::optional<Error> first_error;
  for (const std::int64_t classes : counts) {
    try {
      data::Labels labels = data::read_labels(path, classes);
      if (labels.fits_exactly) return labels;
      if (!adjusted) adjusted = std::move(labels);
    } catch (const Error& error) {
      if (!first_error) first_error = error;
    }
  }
  if (adjusted || !first_error) return adjusted.value_or(data::Labels{});
  fail(first_error->code(), "{}\nit fits none of the outputs {}; choose one with {}",
       first_line(first_error->what()), fmt::join(described, ", "), option("output_nodes"));
}

/// Release 0.1 took no preprocessing from an ONNX file, so its commands spell out all the values.
/// On top of the file's own they would scale the pixels twice. It had no head and no fit.
bool replaces_preprocessing(const Source& source, const Options& options, const Extras& extras) {
  return extras.adjusts_values && !extras.adjusts_fit && options.head == Head::automatic &&
         source.is_onnx();
}

}  // namespace

std::optional<Preprocessing> choose_preprocessing(const Source& source, const Network& network,
                                                  const Options& options, const Extras& extras) {
  std::optional<Preprocessing> steps = network.preprocessing;
  if (replaces_preprocessing(source, options, extras)) steps.reset();
  if (const auto* given = std::get_if<Preprocessing>(&options.preprocessing)) steps = *given;

  const auto* preset = std::get_if<std::string>(&options.preprocessing);
  if (preset || (extras.adjust && !steps)) {
    std::optional<PictureLayout> layout;
    for (const ValueId input : network.graph.inputs) {
      if (!layout) layout = picture_layout(network.graph, input);
    }
    // With no picture to take there is nothing to preprocess, and an image is refused anyway.
    if (!layout) return std::nullopt;
    steps = image::preprocessing_preset(preset ? *preset : "none", layout->height, layout->width);
  }
  if (extras.adjust && steps) extras.adjust(*steps);
  if (steps == network.preprocessing) return steps;
  for (const ValueId input : network.graph.inputs) {
    const std::optional<PictureLayout> layout = picture_layout(network.graph, input);
    if (steps && layout)
      return fit_to_integers(*steps, network.graph.values[input], layout->channels);
  }
  return steps;
}

data::Labels choose_labels(const Network& network, const Options& options,
                           const hub::LocalModel& files) {
  if (!options.labels.empty()) return read_labels_for(network, options.labels);
  const bool has_classes =
      network.head || tasks::class_count(network, network.graph.outputs.front()) > 0;
  if (network.labels.empty() && files.labels && options.output_nodes.empty() && has_classes) {
    return read_labels_for(network, *files.labels);
  }
  return {.names = network.labels};
}

}  // namespace ferry::load
