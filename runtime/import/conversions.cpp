#include "import/conversions.h"

#include <string>

#include "base/fail.h"

namespace ferry::import {
namespace fs = std::filesystem;
namespace {

/// As one word of a shell command.
std::string word(const fs::path& path) {
  std::string text = path.empty() ? "." : path.string();
  const std::string_view plain =
      "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./";
  if (text.find_first_not_of(plain) == std::string::npos) return text;
  std::string quoted = "'";
  for (const char c : text) quoted += c == '\'' ? std::string("'\\''") : std::string(1, c);
  return quoted + "'";
}

std::string python(std::string_view program, const fs::path& argument) {
  return fmt::format("python -c \"{}\" {}", program, word(argument));
}

std::string tf2onnx(std::string_view option, const fs::path& path) {
  return fmt::format("python -m tf2onnx.convert {} {} --output model.onnx", option, word(path));
}

/// Not through Keras's export(), which leaves augmentation layers switched on.
std::string freeze_keras(const fs::path& path) {
  return python(
      "import sys, keras, tensorflow as tf; "
      "from tensorflow.python.framework.convert_to_constants import "
      "convert_variables_to_constants_v2 as freeze; "
      "m = keras.saving.load_model(sys.argv[1], compile=False); "
      "specs = [tf.TensorSpec(i.shape, i.dtype, i.name) for i in m.inputs]; "
      "f = tf.function(lambda x: m(x, training=False), autograph=False); "
      "tf.io.write_graph(freeze(f.get_concrete_function(specs)).graph, '.', 'model.pb', False)",
      path);
}

std::string torch_export(std::string_view load, std::string_view options, const fs::path& path) {
  return python(fmt::format("import sys, torch; torch.onnx.export({}.eval(), "
                            "(torch.zeros(1, 3, 224, 224),), 'model.onnx'{})",
                            load, options),
                path);
}

/// Its default optimiser would install packages unasked, and Ferry folds constants anyway.
std::string paddle2onnx(const fs::path& path) {
  std::error_code ignored;
  fs::path program = fs::path(path).replace_extension(".json");
  if (!fs::exists(program, ignored)) program.replace_extension(".pdmodel");
  return fmt::format(
      "paddle2onnx --model_dir {} --model_filename {} --params_filename {} "
      "--optimize_tool None --save_file model.onnx",
      word(path.parent_path()), word(program.filename()),
      word(path.filename().replace_extension(".pdiparams")));
}

[[noreturn]] void advise(const fs::path& path, std::string_view what, std::string_view packages,
                         std::string_view command, std::string_view remark = {}) {
  fail(ErrorCode::unsupported,
       "{}: is {}, which Ferry does not read\nconvert it (pip install {}){}:\n  {}", path.string(),
       what, packages, remark, command);
}

/// For a runtime's own format, which its makers give no way back from.
[[noreturn]] void ask_for_source(const fs::path& path, std::string_view what) {
  fail(ErrorCode::unsupported,
       "{}: is {}, which Ferry does not read\n"
       "give the ONNX file that it was converted from, or export its source to ONNX",
       path.string(), what);
}

}  // namespace

void advise_conversion(const fs::path& path, Foreign kind) {
  constexpr std::string_view kTensorFlow = "tensorflow tf2onnx";
  constexpr std::string_view kTorch = "torch onnx onnxscript";
  std::error_code ignored;
  switch (kind) {
    case Foreign::saved_model:
      advise(path, "a TensorFlow SavedModel, not a frozen graph", kTensorFlow,
             tf2onnx("--saved-model", fs::is_directory(path, ignored) ? path : path.parent_path()));
    case Foreign::keras:
      advise(path, "a Keras model", "tensorflow", freeze_keras(path));
    case Foreign::keras_weights:
      fail(ErrorCode::unsupported,
           "{}: is an HDF5 file with no Keras model in it, perhaps only weights\n"
           "build the model in Keras, load the weights, and save it with model.save('model.keras')",
           path.string());
    case Foreign::tflite:
      advise(path, "a TFLite model", kTensorFlow, tf2onnx("--tflite", path));
    case Foreign::pytorch:
      advise(path, "a PyTorch checkpoint", kTorch,
             torch_export("torch.load(sys.argv[1], 'cpu', weights_only=False)", "", path),
             ", with its own input shape, if you trust the file; a state_dict must first be loaded "
             "into its model");
    case Foreign::torchscript:  // Newer releases no longer have it as torch.jit.load.
      advise(
          path, "a TorchScript model", kTorch,
          torch_export("torch.jit._serialization.load(sys.argv[1], 'cpu')", ", dynamo=False", path),
          ", with its own input shape");
    case Foreign::torch_export:
      advise(path, "a program from torch.export", kTorch,
             python("import sys, torch; "
                    "torch.onnx.export(torch.export.load(sys.argv[1]), (), 'model.onnx')",
                    path));
    case Foreign::transformers_pickle:
      advise(path, "a folder whose weights are a PyTorch pickle", "torch safetensors",
             python("import sys, torch, safetensors.torch as s; s.save_file(torch.load(sys.argv[1] "
                    "+ '/pytorch_model.bin', 'cpu'), sys.argv[1] + '/model.safetensors')",
                    path));
    case Foreign::paddle:
      advise(path, "a Paddle model", "paddlepaddle paddle2onnx packaging", paddle2onnx(path),
             path.extension() == ".pdparams" ? ", after exporting it with paddle.jit.save" : "");
    case Foreign::ort:
      ask_for_source(path, "a model in ONNX Runtime's .ort format");
    case Foreign::openvino:
      ask_for_source(path, "part of an OpenVINO IR model");
  }
  fail(ErrorCode::internal, "no advice for format {}", static_cast<int>(kind));
}

}  // namespace ferry::import
