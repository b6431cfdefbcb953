#pragma once

#include <chrono>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "ferry/preprocessing.h"
#include "ferry/task.h"

namespace ferry {

/// The width of activations on the device.
enum class Precision {
  automatic,  ///< 16 bits for the layers that need them, and 8 for the rest.
  int8,
  int16,
};

/// How to open a model. A number that is 0 leaves the choice to Ferry.
struct Options {
  /// auto, emu, rtl, xrt[:N], opencl[:N] or cpu. Only `auto` falls back, from a card to `emu`.
  std::string device = "auto";
  /// A name, such as "u250", or an xclbin file.
  std::string overlay = {};
  /// The most cores that work for this model at a time.
  int threads = 0;
  /// The most samples in one job.
  int batch = 0;
  /// How many samples may wait before submit() blocks and try_submit() declines.
  int queue = 0;
  /// Bytes that the model's weights and tensors may take. The default is what is available.
  std::uint64_t max_memory = 0;
  /// How long the device may take over one job.
  std::chrono::duration<double> timeout = {};

  /// What a float model is quantised with: a folder of images, a .npy batch or a saved table.
  std::filesystem::path calibrate = {};
  Precision precision = Precision::automatic;
  /// The model's own, a preset ("torchvision", "caffe", "tf", "unit" or "none"), or any other.
  std::variant<std::monostate, std::string, Preprocessing> preprocessing = {};
  /// A label file, or a folder whose subfolders are the classes.
  std::filesystem::path labels = {};

  /// By input name, with the batch dimension. The empty name stands for a model's only input.
  std::map<std::string, std::vector<std::int64_t>> input_shapes = {};
  /// Nodes at which to cut the model, in place of its own inputs and outputs.
  std::vector<std::string> input_nodes = {};
  std::vector<std::string> output_nodes = {};
  /// For a Caffe or Darknet description: its weights, or seeded random ones.
  std::filesystem::path weights = {};
  bool random_weights = false;

  /// Whether a model may be downloaded.
  bool network = true;
  /// Whether any cache may be read or written. Without one, a model must be a file or a folder.
  bool cache = true;

  /// These two are called only while the model opens, and by one thread at a time. `total` is 0 if
  /// unknown. A note is a line for the user, such as why `auto` chose the emulator.
  std::function<void(std::string_view task, std::uint64_t done, std::uint64_t total)> progress = {};
  std::function<void(std::string_view note)> note = {};

  /// What the outputs mean. It counts over what the model's file says.
  Task task = Task::automatic;
  /// Layers whose outputs get 16 bits, whatever the precision.
  std::vector<std::string> widen = {};
  /// Makes the model a detector. It counts over what the model's file says.
  Head head = Head::automatic;
};

}  // namespace ferry
