#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <variant>
#include <vector>

#include "ferry/future.h"
#include "ferry/image.h"
#include "ferry/options.h"

namespace ferry {

namespace detail {
struct Session;
}

/// Floats in C order, laid out as in the source model. The first dimension is the batch.
struct Tensor {
  std::vector<std::int64_t> shape;
  std::vector<float> values;
};

/// One of a model's inputs or outputs, for a batch of one.
struct TensorInfo {
  std::string name;
  std::vector<std::int64_t> shape;
};

/// A batch of any size, or one picture, which goes through the model's preprocessing.
using Input = std::variant<Tensor, Image>;

/// Where one layer runs.
struct LayerInfo {
  std::string name;
  std::string op;  ///< As ONNX calls it.
  bool on_device = false;
  std::string reason;  ///< Why it runs on the host.
};

/// A network, ready to run on a device. Copies share it, and any number of threads may call it at
/// once: their requests are batched together.
class FERRY_API Model {
 public:
  /// `name` is a named model, a Hugging Face id or folder, or an ONNX, TensorFlow, Caffe, Darknet
  /// or .ferry file.
  explicit Model(const std::string& name, const Options& options = {});

  // There is no move, so that no Model is ever empty.
  Model(const Model&) = default;
  Model& operator=(const Model&) = default;

  [[nodiscard]] const std::vector<TensorInfo>& inputs() const;
  [[nodiscard]] const std::vector<TensorInfo>& outputs() const;
  /// May be empty.
  [[nodiscard]] const std::vector<std::string>& labels() const;
  /// As the options or the model's file have it, and `automatic` if neither says.
  [[nodiscard]] Task task() const;
  [[nodiscard]] std::vector<LayerInfo> layers() const;
  /// "emu", "rtl", "xrt", "opencl" or "cpu".
  [[nodiscard]] const std::string& device() const;

  /// Takes one Input for each of inputs(), and gives one Tensor for each of outputs().
  [[nodiscard]] std::vector<Tensor> run(const std::vector<Input>& inputs) const;

  /// Queues a request, first waiting for room. It keeps what it needs: borrowed pixels are copied.
  [[nodiscard]] Future<std::vector<Tensor>> submit(std::vector<Input> inputs) const;

  /// As submit(), but gives nothing if the queue is full.
  [[nodiscard]] std::optional<Future<std::vector<Tensor>>> try_submit(
      std::vector<Input> inputs) const;

 private:
  friend class Classifier;
  friend class Detector;
  friend class Embedder;
  friend struct detail::Access;
  explicit Model(std::shared_ptr<detail::Session> session) : session_(std::move(session)) {}

  std::shared_ptr<detail::Session> session_;
};

}  // namespace ferry
