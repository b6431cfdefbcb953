#include "api/loader.h"

#include <fmt/format.h>

#include <algorithm>
#include <mutex>

#include "api/classes.h"
#include "base/fail.h"
#include "engine/picture.h"
#include "hub/checksum.h"
#include "image/presets.h"
#include "quantize/quantize.h"
#include "quantize/table.h"
#include "store/model_file.h"

namespace ferry::api {
namespace {

namespace fs = std::filesystem;

bool uses_device(const Graph& graph) {
  return std::ranges::any_of(graph.nodes,
                             [](const Node& node) { return node.placement != Placement::host; });
}

bool carries_encodings(const Graph& graph) {
  return std::ranges::any_of(graph.values,
                             [](const Value& value) { return value.encoding.has_value(); });
}

/// For a model that came quantised, calibration only fills in the scales that it lacks.
void keep_imported_scales(const Graph& graph, Calibration& calibration) {
  if (carries_encodings(graph)) calibration.bias_corrections.clear();
  for (const Value& value : graph.values) {
    if (value.encoding) calibration.encodings.erase(value.name);
  }
}

/// Keeps each range. 65,535 is 255 times 257, so every 8-bit code has an exact 16-bit one.
void set_width(Calibration& calibration, int bits) {
  constexpr std::int32_t kRatio = 257;
  for (auto& [name, encoding] : calibration.encodings) {
    if (encoding.bits == bits) continue;
    const bool widen = bits == 16;
    encoding.bits = bits;
    encoding.zero_point =
        widen ? encoding.zero_point * kRatio : (encoding.zero_point + kRatio / 2) / kRatio;
    for (float& scale : encoding.scales) scale = widen ? scale / kRatio : scale * kRatio;
  }
}

Progress one_at_a_time(Progress progress) {
  if (!progress) return {};
  return [progress = std::move(progress), mutex = std::make_shared<std::mutex>()](
             std::string_view task, std::uint64_t done, std::uint64_t total) {
    const std::lock_guard lock(*mutex);
    progress(task, done, total);
  };
}

std::string describe(const ImportOptions& options) {
  std::string text = fmt::format("from {} to {}", fmt::join(options.inputs, "\n"),
                                 fmt::join(options.outputs, "\n"));
  for (const auto& [name, shape] : options.input_shapes) {
    text += fmt::format("\n{}={}", name, fmt::join(shape, "x"));
  }
  return text;
}

std::string describe(const Preprocessing& steps) {
  return fmt::format("{} {} {} {} {} {} {} {} {} {} {}", steps.resize_shorter, steps.resize_height,
                     steps.resize_width, steps.crop, steps.crop_rounds_down,
                     static_cast<int>(steps.interpolation), steps.antialias, steps.bgr, steps.scale,
                     fmt::join(steps.mean, ","), fmt::join(steps.deviation, ","));
}

}  // namespace

Loader::Loader(std::string name, Options options, Extras extras, engine::Setup setup)
    : name_(std::move(name)),
      options_(std::move(options)),
      extras_(std::move(extras)),
      setup_(std::move(setup)),
      import_options_{.input_shapes = options_.input_shapes,
                      .inputs = options_.input_nodes,
                      .outputs = options_.output_nodes,
                      .weights = options_.weights,
                      .random_weights = options_.random_weights,
                      .memory_limit = setup_.memory_limit} {
  options_.progress = one_at_a_time(std::move(options_.progress));
  if (options_.cache) cache_ = Cache::from_environment();
  local_ = locate_model(name_, {options_.network, cache(), options_.progress});
  if (!local_.note.empty() && options_.labels.empty()) note(local_.note);

  const fs::path& given = options_.calibrate;
  if (given.empty()) {
    if (extras_.sample_files.empty()) table_ = local_.calibration_table;
  } else if (std::error_code error; !fs::exists(given, error)) {
    fail(ErrorCode::not_found, "{}: there is no such file or folder to calibrate with",
         given.string());
  } else if (is_calibration_table(given)) {
    table_ = given;
  }
}

void Loader::note(std::string_view text) const {
  if (options_.note) options_.note(text);
}

const Network& Loader::source() {
  if (source_) return *source_;
  if (!is_model_file(local_.path) && local_.path.extension() != ".ferry") {
    return source_.emplace(import_model(local_.path, import_options_));
  }
  if (!options_.input_shapes.empty() || !options_.input_nodes.empty() ||
      !options_.output_nodes.empty() || !options_.weights.empty() || options_.random_weights) {
    fail(ErrorCode::invalid_argument,
         "{}: a .ferry file's shapes, nodes and weights are fixed\ncompile its source again",
         name_);
  }
  return source_.emplace(read_model_file(local_.path));
}

bool Loader::is_compiled() { return is_model_file(local_.path) && uses_device(source().graph); }

const std::string& Loader::weights_sha256() {
  if (local_.weights_sha256.empty()) {
    const bool compiled = is_model_file(local_.path);
    local_.weights_sha256 =
        file_sha256(compiled ? local_.path : weights_file(local_.path, import_options_), cache());
  }
  return local_.weights_sha256;
}

std::optional<Preprocessing> Loader::preprocessing_for(const Network& network) const {
  std::optional<Preprocessing> steps = network.preprocessing;
  if (const auto* given = std::get_if<Preprocessing>(&options_.preprocessing)) steps = *given;

  const auto* preset = std::get_if<std::string>(&options_.preprocessing);
  if (preset || (extras_.adjust && !steps)) {
    std::optional<engine::PictureLayout> layout;
    for (const ValueId input : network.graph.inputs) {
      if (!layout) layout = engine::picture_layout(network.graph, input);
    }
    // With no picture to take there is nothing to preprocess, and an image is refused anyway.
    if (!layout) return std::nullopt;
    steps =
        preprocessing_preset(preset ? *preset : "none", layout->size.height, layout->size.width);
  }
  if (extras_.adjust) extras_.adjust(*steps);
  return steps;
}

Network Loader::dressed(Network network) {
  network.preprocessing = preprocessing_for(network);
  if (!options_.labels.empty()) {
    labels_ = read_labels(options_.labels, class_count(network.graph));
  } else if (network.labels.empty() && local_.labels && options_.output_nodes.empty()) {
    labels_ = read_labels(*local_.labels, class_count(network.graph));
  } else {
    labels_ = {.names = network.labels};
  }
  network.labels = labels_.names;
  return network;
}

Network Loader::floating() {
  if (!is_compiled()) return dressed(source());
  return dressed({dequantize(source().graph), source().preprocessing, source().labels});
}

ActivationWidth Loader::width() const {
  if (options_.precision == Precision::automatic) return ActivationWidth::automatic;
  return options_.precision == Precision::int8 ? ActivationWidth::narrow : ActivationWidth::wide;
}

bool Loader::has_samples() const {
  return !table_ && (!options_.calibrate.empty() || !extras_.sample_files.empty());
}

SampleFiles Loader::sample_files() {
  const Graph& graph = source().graph;
  if (extras_.sample_files.empty() && graph.inputs.size() == 1) return {options_.calibrate};

  SampleFiles files;
  std::vector<std::string_view> names;
  for (const ValueId input : graph.inputs) {
    names.emplace_back(graph.values[input].name);
    const auto given = extras_.sample_files.find(graph.values[input].name);
    if (given != extras_.sample_files.end()) files.push_back(given->second);
  }
  if (files.size() != names.size() || files.size() != extras_.sample_files.size()) {
    fail(ErrorCode::invalid_argument,
         "{}: calibration needs samples for exactly these inputs: {}\n"
         "give `ferry compile` a --calibrate NAME=PATH for each",
         name_, fmt::join(names, ", "));
  }
  return files;
}

const SampleSet* Loader::samples() {
  if (!samples_ && has_samples()) {
    const Network network{source().graph, preprocessing_for(source())};
    samples_ = draw_samples(network, sample_files(), extras_.holdout, *setup_.pool,
                            [this](std::string_view text) { note(text); });
  }
  return samples_ ? &*samples_ : nullptr;
}

Calibration Loader::read_table() {
  CalibrationTable table = read_calibration_table(table_.value());
  if (table.weights_sha256 != weights_sha256()) {
    fail(ErrorCode::invalid_data,
         "{}: this table is for weights with SHA-256 {}, but those of {} have {}\n"
         "calibrate these weights with --calibrate FOLDER",
         table_.value().string(), table.weights_sha256, name_, weights_sha256());
  }
  if (options_.precision != Precision::automatic) {
    set_width(table.calibration, options_.precision == Precision::int8 ? 8 : 16);
  }
  return std::move(table.calibration);
}

Calibration Loader::find_calibration() {
  const Graph& graph = source().graph;
  if (!uses_device(outline(graph, width()))) return {};
  if (table_) return read_table();
  if (const SampleSet* set = samples()) {
    Calibration found = calibrate(graph, set->fitted, width(), *setup_.pool, options_.progress);
    keep_imported_scales(graph, found);
    return found;
  }
  if (carries_encodings(graph)) return {};
  if (!extras_.timing_only && !options_.random_weights) {
    fail(ErrorCode::invalid_argument,
         "{0}: a float model must be calibrated before it can run on the device\n"
         "run `ferry compile {0} --calibrate FOLDER{1} -o model.ferry` with typical images or a "
         ".npy batch, or use --device cpu",
         name_, preprocessing_for(source()) ? "" : " --preprocess PRESET");
  }
  // Noise cannot show which layers need widening.
  const bool wide = width() == ActivationWidth::wide;
  return calibrate(graph, noise_samples(graph), wide ? width() : ActivationWidth::narrow,
                   *setup_.pool, options_.progress);
}

const Calibration& Loader::calibration() {
  if (!calibration_) calibration_ = find_calibration();
  return *calibration_;
}

void Loader::check_fit() {
  const auto graph = std::make_shared<const Graph>(outline(source().graph, width()));
  with_context(name_, [&] { engine::prepare(graph, setup_); });
}

std::optional<fs::path> Loader::cache_entry() {
  if (!cache_ || options_.random_weights || is_model_file(local_.path)) return std::nullopt;
  if (extras_.afresh || (!table_ && !has_samples())) return std::nullopt;

  std::string key =
      fmt::format("{} {} {} {} {}\n", kImporterRevision, kQuantizerRevision, weights_sha256(),
                  static_cast<int>(options_.precision), describe(import_options_));
  const std::vector<fs::path> sources = source_files(local_.path, import_options_);
  for (std::size_t i = 1; i < sources.size(); ++i) key += file_sha256(sources[i], cache());
  if (table_) {
    key += file_sha256(*table_, cache());
  } else {
    key += fingerprint(sample_files());
    key += describe(preprocessing_for(source()).value_or(Preprocessing{}));
    if (extras_.holdout) key += fmt::format(" holdout {}", *extras_.holdout);
  }
  return cache_->path("models", fs::path(name_).stem().string() + ".ferry", key);
}

std::optional<Network> Loader::read_cached(const fs::path& entry) {
  if (std::error_code error; !fs::exists(entry, error)) return std::nullopt;
  try {
    return read_model_file(entry);
  } catch (const Error& error) {
    note(fmt::format("rebuilding a damaged cache entry: {}", error.what()));
    return std::nullopt;
  }
}

Network Loader::quantized() {
  if (is_compiled()) {
    if (!options_.calibrate.empty() || options_.precision != Precision::automatic) {
      note(fmt::format("{} is already quantised: --calibrate and --precision do nothing", name_));
    }
    return dressed(source());
  }

  // The cache's key costs a pass over the weights, which a model that is too large must not get.
  // Those with a shipped table are modest, and must start fast, so they are looked up first.
  const bool shipped = table_ && table_ == local_.calibration_table;
  if (!shipped) check_fit();
  const std::optional<fs::path> entry = cache_entry();
  if (auto cached = entry ? read_cached(*entry) : std::nullopt) return dressed(*std::move(cached));
  if (shipped) check_fit();

  dressed(source());  // So that a wrong label file is refused before the long work.
  const Calibration& scales = calibration();
  Network network{
      with_context(name_, [&] { return quantize(source().graph, scales, *setup_.pool); }),
      source().preprocessing, source().labels};
  if (entry) {
    const auto write = [&](const fs::path& path) { write_model_file(path, network); };
    if (const auto problem = cache()->store(*entry, write)) {
      note(fmt::format("not cached: {}", *problem));
    }
  }
  return dressed(std::move(network));
}

Network Loader::quantized_or_outlined() {
  if (table_ || has_samples() || is_compiled() || carries_encodings(source().graph)) {
    return quantized();
  }
  return dressed({outline(source().graph, width()), source().preprocessing, source().labels});
}

}  // namespace ferry::api
