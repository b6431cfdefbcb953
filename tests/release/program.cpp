// Uses every public name of release 0.1's C++ API, in each form that a user's program may have.
// Its argument is the folder recorded/. test_release_programs.py writes the other files it reads.

#include <ferry/classifier.h>
#include <ferry/error.h>
#include <ferry/ferry.h>
#include <ferry/future.h>
#include <ferry/image.h>
#include <ferry/model.h>
#include <ferry/options.h>
#include <ferry/preprocessing.h>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstdint>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <optional>
#include <source_location>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#ifndef FERRY_API
#error "FERRY_API is no longer defined"
#endif

namespace {

namespace fs = std::filesystem;
using namespace std::chrono_literals;
using Bytes = std::vector<std::uint8_t>;
using Shape = std::vector<std::int64_t>;
using Tensors = std::vector<ferry::Tensor>;
using ferry::ErrorCode;
using ferry::PixelFormat;

constexpr int kWidth = 37;  // Of picture.png.
constexpr int kHeight = 23;

template <class Enum, class... Rest>
constexpr bool count_from_zero(Enum first, Rest... rest) {
  int next = 0;
  return static_cast<int>(first) == 0 && ((static_cast<int>(rest) == ++next) && ...);
}

static_assert(count_from_zero(ErrorCode::invalid_argument, ErrorCode::not_found,
                              ErrorCode::invalid_data, ErrorCode::unsupported,
                              ErrorCode::limit_exceeded, ErrorCode::io,
                              ErrorCode::device_unavailable, ErrorCode::device_fault,
                              ErrorCode::timeout, ErrorCode::cancelled, ErrorCode::internal));
static_assert(count_from_zero(PixelFormat::rgb, PixelFormat::bgr, PixelFormat::rgba,
                              PixelFormat::bgra, PixelFormat::grey, PixelFormat::nv12));
static_assert(count_from_zero(ferry::Precision::automatic, ferry::Precision::int8,
                              ferry::Precision::int16));
static_assert(count_from_zero(ferry::Interpolation::nearest, ferry::Interpolation::bilinear,
                              ferry::Interpolation::bicubic));
static_assert(std::is_same_v<ferry::Predictions, std::vector<ferry::Prediction>>);
static_assert(std::is_convertible_v<ferry::Error*, std::runtime_error*>);
static_assert(std::is_constructible_v<ferry::Model, std::string>);
static_assert(std::is_constructible_v<ferry::Classifier, std::string>);

void check(bool holds, std::source_location where = std::source_location::current()) {
  if (!holds)
    throw std::logic_error("the check on line " + std::to_string(where.line()) + " failed");
}

template <class Call>
std::optional<ErrorCode> code_of(const Call& call) {
  try {
    call();
  } catch (const ferry::Error& error) {
    return error.code();
  }
  return std::nullopt;
}

template <class T>
std::vector<T> read(const fs::path& file) {
  std::vector<T> items(fs::file_size(file) / sizeof(T));
  std::ifstream(file, std::ios::binary)
      .read(reinterpret_cast<char*>(items.data()), std::ssize(items) * sizeof(T));
  return items;
}

/// The order of a dense layer's sums depends on the CPU.
bool close(const std::vector<float>& got, const std::vector<float>& expected) {
  return std::ranges::equal(
      got, expected, [](float a, float b) { return std::abs(a - b) <= 1e-5F * (1 + std::abs(b)); });
}

std::vector<float> logits(const ferry::Model& model, const ferry::Image& image) {
  return model.run({image}).at(0).values;
}

/// A structured binding compiles only while its struct has exactly these fields.
void use_results() {
  const ferry::Prediction prediction{2, "a", 0.5F};
  const auto& [index, label, score] = prediction;
  check(index == 2 && label == "a" && score == 0.5F);
  check(&index == &prediction.index && &label == &prediction.label && &score == &prediction.score);

  const auto [shape, values] = ferry::Tensor{.shape = {1, 2}, .values = {3, 4}};
  check(shape == Shape{1, 2} && values == std::vector<float>{3, 4});
  const auto [name, sizes] = ferry::TensorInfo{.name = "x", .shape = {1, 5}};
  check(name == "x" && sizes == Shape{1, 5});
  const auto [layer, op, on_device, reason] =
      ferry::LayerInfo{.name = "a", .op = "b", .on_device = true, .reason = "c"};
  check(layer == "a" && op == "b" && on_device && reason == "c");
  const auto [x, y, width, height] = ferry::Region{.x = 1, .y = 2, .width = 3, .height = 4};
  check(x == 1 && y == 2 && width == 3 && height == 4);

  const ferry::Error error(ErrorCode::io, "why");
  static_assert(noexcept(error.code()));
  check(error.code() == ErrorCode::io && std::string(error.what()) == "why");
}

/// Option structs may gain fields at their end only, so these lists keep their meaning.
void use_options_by_position() {
  const ferry::Preprocessing steps{
      1, 2, 3, 4, true, ferry::Interpolation::nearest, false, true, 5, {6, 7, 8}, {9, 10, 11}};
  check(steps == ferry::Preprocessing{.resize_shorter = 1,
                                      .resize_height = 2,
                                      .resize_width = 3,
                                      .crop = 4,
                                      .crop_rounds_down = true,
                                      .interpolation = ferry::Interpolation::nearest,
                                      .antialias = false,
                                      .bgr = true,
                                      .scale = 5,
                                      .mean = {6, 7, 8},
                                      .deviation = {9, 10, 11}});
  const ferry::Preprocessing plain{
      0, 0, 0, 0, false, ferry::Interpolation::bilinear, true, false, 1, {0, 0, 0}, {1, 1, 1}};
  check(plain == ferry::Preprocessing{} && plain != steps);

  const auto progress = [](std::string_view, std::uint64_t, std::uint64_t) {};
  const auto note = [](std::string_view) {};
  const ferry::Options all{"a",      "b",   1,
                           2,        3,     4,
                           5s,       "c",   ferry::Precision::int8,
                           steps,    "d",   {{"e", {6}}},
                           {"f"},    {"g"}, "h",
                           true,     false, true,
                           progress, note};
  check(all.device == "a" && all.overlay == "b" && all.threads == 1 && all.batch == 2);
  check(all.queue == 3 && all.max_memory == 4 && all.timeout == 5s && all.calibrate == "c");
  check(all.precision == ferry::Precision::int8 && all.labels == "d");
  check(std::get<ferry::Preprocessing>(all.preprocessing) == steps);
  check(all.input_shapes.at("e") == Shape{6} && all.weights == "h");
  check(all.input_nodes.at(0) == "f" && all.output_nodes.at(0) == "g");
  check(all.random_weights && !all.network && all.cache && all.progress && all.note);

  const ferry::Options usual;
  check(usual.device == "auto" && usual.precision == ferry::Precision::automatic);
  check(usual.network && usual.cache && !usual.random_weights);
  check(std::holds_alternative<std::monostate>(usual.preprocessing));
}

void use_model(const ferry::Model& model) {
  const std::vector<ferry::TensorInfo>& inputs = model.inputs();
  const std::vector<ferry::TensorInfo>& outputs = model.outputs();
  check(inputs.size() == 1 && inputs[0].name == "x" && inputs[0].shape == Shape{1, 3, 8, 8});
  check(outputs.size() == 1 && outputs[0].name == "logits" && outputs[0].shape == Shape{1, 4});
  const std::vector<std::string>& labels = model.labels();
  const std::string& device = model.device();
  check(labels.size() == 4 && labels[1] == "färja" && device == "emu");
  const std::vector<ferry::LayerInfo> layers = model.layers();
  check(layers.at(0).name == "stem" && layers[0].op == "Conv" && layers[0].on_device);
  check(!layers.back().on_device && !layers.back().reason.empty());

  const ferry::Input input = ferry::Tensor{{3, 3, 8, 8}, read<float>("x.f32")};
  check(std::get<ferry::Tensor>(input).shape[0] == 3 && !std::get_if<ferry::Image>(&input));
  const std::vector<float> expected = read<float>("logits.f32");
  const Tensors results = model.run({input});
  check(results.size() == 1 && results[0].shape == Shape{3, 4});
  check(close(results[0].values, expected));

  ferry::Model copy = model;
  copy = model;
  ferry::Future<Tensors> first = copy.submit({input});
  ferry::Future<Tensors> future = std::move(first);
  check(future.ready(120s) && future.ready() && !future.cancel());
  check(close(future.get().at(0).values, expected));

  // Whether it has started is a race, but get() must agree with what cancel() said.
  future = model.submit({input});
  const bool withdrawn = future.cancel();
  check(code_of([&] { future.get(); }) ==
        (withdrawn ? std::optional(ErrorCode::cancelled) : std::nullopt));

  std::optional<ferry::Future<Tensors>> tried = model.try_submit({input});
  check(tried && close(tried->get().at(0).values, expected));
  const ferry::Tensor wrong{{1, 2}, {0, 0}};
  check(code_of([&] { return model.run({wrong}); }) == ErrorCode::invalid_argument);
}

void use_files(const ferry::Model& model, const fs::path& file) {
  const Bytes bytes = read<std::uint8_t>(file);
  ferry::Image assigned = "missing.png";
  check(code_of([&] { return logits(model, assigned); }) == ErrorCode::not_found);
  assigned = ferry::Image::encoded(std::span<const std::uint8_t>(bytes)).owned();
  const std::vector<ferry::Image> images = {file,         file.string(),
                                            file.c_str(), ferry::Image::encoded(bytes),
                                            assigned,     ferry::Image::encoded(Bytes(bytes))};
  for (const ferry::Image& image : images) {
    check(close(logits(model, image), read<float>("picture.f32")));
  }
}

void use_frames(const ferry::Model& model) {
  const Bytes rgb = read<std::uint8_t>("picture.rgb");
  const std::vector<float> expected = read<float>("picture.f32");
  check(close(logits(model, ferry::Frame{rgb, kWidth, kHeight}), expected));

  // The picture lies one row down and two pixels in, on rows with bytes to spare.
  for (const PixelFormat format : {PixelFormat::bgr, PixelFormat::rgba, PixelFormat::bgra}) {
    const std::size_t depth = format == PixelFormat::bgr ? 3 : 4;
    const std::size_t stride = (kWidth + 2) * depth + 5;
    Bytes pixels(stride * (kHeight + 1));
    for (std::size_t i = 0; i < rgb.size(); ++i) {
      const std::size_t channel = format == PixelFormat::rgba ? i % 3 : 2 - i % 3;
      pixels[(i / 3 / kWidth + 1) * stride + (i / 3 % kWidth + 2) * depth + channel] = rgb[i];
    }
    const ferry::Region region{2, 1, kWidth, kHeight};
    const ferry::Image image =
        ferry::Frame{pixels, kWidth + 2, kHeight + 1, format, stride, region, {}};
    check(close(logits(model, image), expected) && close(logits(model, image.owned()), expected));
  }

  // White, in three spellings.
  const Bytes white(8 * 8 * 3, 255);
  const Bytes luma(8 * 8, 235);
  const Bytes chroma(8 * 4, 128);
  const std::vector<float> of_white = logits(model, ferry::Frame{white, 8, 8});
  check(close(logits(model, ferry::Frame{white, 8, 8, PixelFormat::grey}), of_white));
  const ferry::Frame video{.pixels = luma,
                           .width = 8,
                           .height = 8,
                           .format = PixelFormat::nv12,
                           .stride = 8,
                           .region = std::nullopt,
                           .chroma = chroma};
  check(close(logits(model, video), of_white) && !close(of_white, expected));
  check(code_of([&] {
          return ferry::Image(ferry::Frame{luma, 8, 8});
        }) == ErrorCode::invalid_argument);
}

void use_classifier(const ferry::Classifier& classifier, const ferry::Image& image) {
  const std::vector<float> values = read<float>("picture.f32");
  const auto best = std::ranges::max_element(values);
  float sum = 0;
  for (const float value : values) sum += std::exp(value - *best);
  const ferry::Model& model = classifier.model();
  const auto is_right = [&](const ferry::Predictions& top, std::size_t count) {
    return top.size() == count && top[0].index == best - values.begin() &&
           top[0].label == model.labels().at(top[0].index) && close({top[0].score}, {1 / sum});
  };

  // The default of five is more than this model's four classes.
  check(is_right(classifier.classify(image), 4) && is_right(classifier.classify(image, 2), 2));
  const std::vector<ferry::Image> images = {image, image};
  const std::vector<ferry::Predictions> all = classifier.classify(images);
  check(all.size() == 2 && is_right(all[1], 4) && is_right(classifier.classify(images, 1)[1], 1));

  ferry::Future<ferry::Predictions> one = classifier.submit(image);
  check(is_right(one.get(), 4) && is_right(classifier.submit(image, 3).get(), 3));
  std::vector<ferry::Future<ferry::Predictions>> many = classifier.submit(images);
  check(is_right(many.at(1).get(), 4) && is_right(classifier.submit(images, 2).at(1).get(), 2));
  std::optional<ferry::Future<ferry::Predictions>> tried = classifier.try_submit(image);
  check(tried && is_right(tried->get(), 4));
  check(is_right(classifier.try_submit(image, 1).value().get(), 1));
}

void use_source_options(const fs::path& recorded) {
  const std::string source = recorded / "classifier/source.onnx";
  const ferry::Preprocessing steps{.resize_shorter = 11,
                                   .crop = 8,
                                   .interpolation = ferry::Interpolation::bicubic,
                                   .bgr = true,
                                   .scale = 0.004F,
                                   .mean = {0.4F, 0.5F, 0.6F},
                                   .deviation = {0.15F, 0.2F, 0.25F}};
  const ferry::Model from_table(source, {.device = "emu",
                                         .calibrate = recorded / "classifier/auto.table",
                                         .preprocessing = steps,
                                         .labels = "labels.txt"});
  check(close(logits(from_table, recorded / "picture.png"), read<float>("picture.f32")));
  check(from_table.labels() == std::vector<std::string>{"a", "b", "c", "d"});

  int calls = 0;
  const auto progress = [&](std::string_view, std::uint64_t, std::uint64_t) { ++calls; };
  const ferry::Model fitted(source, {.device = "emu",
                                     .calibrate = "photos",
                                     .precision = ferry::Precision::int16,
                                     .preprocessing = "unit",
                                     .progress = progress});
  check(calls > 0 && logits(fitted, recorded / "picture.png").size() == 4);

  // The note says that the file is quantised already.
  std::string notes;
  const ferry::Model noted(recorded / "classifier/auto.ferry",
                           {.device = "emu",
                            .precision = ferry::Precision::int8,
                            .note = [&](std::string_view note) { notes += note; }});
  check(!notes.empty());

  const ferry::Model cut(source, {.device = "cpu",
                                  .input_shapes = {{"", {1, 6, 2, 3}}},
                                  .input_nodes = {"features"},
                                  .output_nodes = {"mix"}});
  check(cut.device() == "cpu" && cut.outputs().at(0).shape == Shape{1, 5, 2, 3});

  const std::string caffe = recorded / "caffe/source.prototxt";
  const ferry::Model stored(caffe,
                            {.device = "cpu", .weights = recorded / "caffe/source.caffemodel"});
  const ferry::Model seeded(caffe, {.device = "cpu", .random_weights = true});
  const ferry::Tensor x{{3, 3, 8, 8}, read<float>("x.f32")};
  check(!close(stored.run({x}).at(0).values, seeded.run({x}).at(0).values));
}

}  // namespace

int main(int argc, char** argv) try {
  check(argc == 2);
  const fs::path recorded = argv[1];
  const std::string file = recorded / "classifier/auto.ferry";
  const ferry::Options options{.device = "emu",
                               .overlay = "small",
                               .threads = 1,
                               .batch = 2,
                               .queue = 8,
                               .max_memory = 1 << 30,
                               .timeout = 60s,
                               .network = false,
                               .cache = false};
  const ferry::Model model(file, options);

  use_results();
  use_options_by_position();
  use_model(model);
  use_files(model, recorded / "picture.png");
  use_frames(model);
  use_classifier(ferry::Classifier(model), recorded / "picture.png");
  use_classifier(ferry::Classifier(file, options), recorded / "picture.png");
  use_source_options(recorded);
  std::cout << "done\n";
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
