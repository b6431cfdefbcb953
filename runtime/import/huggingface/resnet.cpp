#include "import/huggingface/resnet.h"

#include <algorithm>

#include "base/fail.h"
#include "base/file.h"
#include "graph/affine.h"
#include "graph/windows.h"
#include "import/builder.h"
#include "import/huggingface/config.h"
#include "import/huggingface/safetensors.h"

namespace ferry::import {
namespace {

/// The modules that hold a convolution and its batch norm.
struct Unit {
  std::string conv;
  std::string norm;
};

/// Builds the network that the tensors' names and shapes spell out, using up each as it goes.
class ResNet {
 public:
  ResNet(NamedTensors tensors, const ResNetConfig& config, Builder& builder)
      : tensors_(std::move(tensors)),
        config_(config),
        timm_(config.framework == ResNetConfig::Framework::timm),
        builder_(builder) {}

  void build() {
    const std::vector<Unit> stem = stem_units();
    const std::int64_t colours = filter_shape(stem[0])[1];
    ValueId x = builder_.add_input("input", Shape{1, colours, config_.height, config_.width});
    for (const Unit& unit : stem) x = relu(unit.conv, convolve(unit, x, &unit == &stem[0] ? 2 : 1));
    const Slide three{.size = 3, .stride = 2, .pad_before = 1, .pad_after = 1};
    x = builder_.add("maxpool", MaxPool{{three, three}}, {x});

    for (int stage = 0; has(unit_of(block_name(stage, 0), 0)); ++stage) {
      for (int index = 0; has(unit_of(block_name(stage, index), 0)); ++index) {
        const bool halves = index == 0 && (stage > 0 || config_.stride_in_first_stage);
        x = block(block_name(stage, index), x, halves ? 2 : 1);
      }
    }
    builder_.add_output("logits", classify(x));
    check_all_used();
  }

 private:
  static Unit transformers_unit(const std::string& module) {
    return {module + ".convolution", module + ".normalization"};
  }

  [[nodiscard]] std::vector<Unit> stem_units() const {
    if (!timm_) return {transformers_unit("resnet.embedder.embedder")};
    if (!has({"conv1.0"})) return {{"conv1", "bn1"}};
    return {{"conv1.0", "conv1.1"}, {"conv1.3", "conv1.4"}, {"conv1.6", "bn1"}};
  }

  [[nodiscard]] std::string block_name(int stage, int index) const {
    return timm_ ? fmt::format("layer{}.{}", stage + 1, index)
                 : fmt::format("resnet.encoder.stages.{}.layers.{}", stage, index);
  }

  [[nodiscard]] Unit unit_of(const std::string& block, int index) const {
    if (!timm_) return transformers_unit(fmt::format("{}.layer.{}", block, index));
    return {fmt::format("{}.conv{}", block, index + 1), fmt::format("{}.bn{}", block, index + 1)};
  }

  ValueId block(const std::string& name, ValueId input, std::int64_t stride) {
    const bool bottleneck = has(unit_of(name, 2));
    const int units = bottleneck ? 3 : 2;
    const int strided = bottleneck && !config_.stride_before_bottleneck ? 1 : 0;
    const ValueId skipped = shortcut(name, input, stride);
    ValueId x = input;
    for (int index = 0; index < units; ++index) {
      const Unit unit = unit_of(name, index);
      x = convolve(unit, x, index == strided ? stride : 1);
      if (index + 1 < units) x = relu(unit.conv, x);
    }
    return relu(name, builder_.add(name + ".add", Add{}, {x, skipped}));
  }

  ValueId shortcut(const std::string& block, ValueId x, std::int64_t stride) {
    const std::string module = block + ".downsample.";
    const Unit plain =
        timm_ ? Unit{module + "0", module + "1"} : transformers_unit(block + ".shortcut");
    if (has(plain)) return convolve(plain, x, stride);
    const Unit after_pool{module + "1", module + "2"};  // ResNet-D.
    if (!has(after_pool)) return x;
    const Shape in = builder_.shape(x);
    const Window window{pad_to_round_up({stride, stride}, in[2]),
                        pad_to_round_up({stride, stride}, in[3])};
    return convolve(after_pool, builder_.add(module + "0", AveragePool{window}, {x}), 1);
  }

  ValueId convolve(const Unit& unit, ValueId x, std::int64_t stride) {
    constexpr double kEpsilon = 1e-5;  // PyTorch's default, which both frameworks keep.
    const Shape shape = filter_shape(unit);
    const auto slide = [&](std::int64_t size) {
      return Slide{size, stride, 1, size / 2, size / 2};
    };
    const std::int64_t groups = std::max<std::int64_t>(builder_.shape(x)[1] / shape[1], 1);
    const Filters filters{shape[0], groups, take(unit.conv + ".weight")};
    x = builder_.add(unit.conv, Conv{{slide(shape[2]), slide(shape[3])}, filters}, {x});

    const auto gain = take(unit.norm + ".weight");
    const auto bias = take(unit.norm + ".bias");
    const auto mean = take(unit.norm + ".running_mean");
    const auto variance = take(unit.norm + ".running_var");
    tensors_.erase(unit.norm + ".num_batches_tracked");
    const BatchNormalization norm = with_context(unit.norm, [&] {
      return batch_normalization(gain.span(), bias.span(), mean.span(), variance.span(), kEpsilon);
    });
    return builder_.add(unit.norm, norm, {x});
  }

  ValueId relu(const std::string& after, ValueId x) {
    return builder_.add(after + ".relu", Relu{}, {x});
  }

  ValueId classify(ValueId x) {
    const Shape in = builder_.shape(x);
    x = builder_.add("global_pool", GlobalAveragePool{}, {x});
    x = builder_.add("flatten", Reshape{{in[0], in[1]}}, {x});
    const std::string name = timm_ ? "fc" : "classifier.1";
    const SharedArray<float> bias = take(name + ".bias");
    return builder_.add(name, Gemm{std::ssize(bias), take(name + ".weight"), bias}, {x});
  }

  [[nodiscard]] bool has(const Unit& unit) const {
    return tensors_.contains(unit.conv + ".weight");
  }

  [[nodiscard]] const Tensor& find(const std::string& name) const {
    const auto found = tensors_.find(name);
    if (found == tensors_.end()) fail(ErrorCode::invalid_data, "has no tensor \"{}\"", name);
    if (!is_real(found->second.type())) {
      fail(ErrorCode::unsupported, "tensor \"{}\" holds integers", name);
    }
    return found->second;
  }

  [[nodiscard]] Shape filter_shape(const Unit& unit) const {
    const Tensor& weights = find(unit.conv + ".weight");
    if (weights.shape().size() != 4 || weights.size() == 0) {
      fail(ErrorCode::invalid_data, "the filters of \"{}\" are {}", unit.conv,
           shape_text(weights.shape()));
    }
    return weights.shape();
  }

  SharedArray<float> take(const std::string& name) {
    SharedArray<float> elements = builder_.floats(name, find(name));
    tensors_.erase(name);
    return elements;
  }

  /// A tensor left over belongs to a layer that is missing here, so the answers would be wrong.
  void check_all_used() const {
    if (tensors_.empty()) return;
    fail(ErrorCode::unsupported,
         "has {} tensors that a plain ResNet does not, such as \"{}\"\n"
         "export it to ONNX with torch.onnx.export",
         tensors_.size(), tensors_.begin()->first);
  }

  NamedTensors tensors_;
  const ResNetConfig& config_;
  bool timm_;
  Builder& builder_;
};

std::optional<Shape> chosen_input(const ImportOptions& options) {
  if (options.input_shapes.empty()) return {};
  const Shape& shape = options.input_shapes.begin()->second;
  return shape.size() == 4 ? std::optional(shape) : std::nullopt;  // The builder refuses others.
}

}  // namespace

Network import_resnet(const std::filesystem::path& weights, const ImportOptions& options) {
  ResNetConfig config = read_resnet_config(weights.parent_path(), chosen_input(options));
  const SharedBytes file = read_whole_file(weights);
  return with_context(weights.string(), [&] {
    if (!options.inputs.empty() || !options.outputs.empty()) {
      fail(ErrorCode::invalid_argument, "holds only weights, so it has no nodes to cut at");
    }
    Builder builder(options);
    ResNet(parse_safetensors(file), config, builder).build();
    Network network{std::move(builder).finish(), config.preprocessing, std::move(config.labels),
                    config.task};
    const std::int64_t classes = network.graph.shape(network.graph.outputs[0]).back();
    if (!network.labels.empty() && std::ssize(network.labels) != classes) {
      fail(ErrorCode::invalid_data, "has {} classes, but {} has {} labels", classes, kConfigFile,
           network.labels.size());
    }
    return network;
  });
}

}  // namespace ferry::import
