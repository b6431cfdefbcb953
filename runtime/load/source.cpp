#include "load/source.h"

#include <algorithm>

#include "base/assert.h"
#include "base/input_file.h"
#include "base/option_names.h"
#include "base/text.h"
#include "cache/checksum.h"
#include "import/formats.h"
#include "import/huggingface/config.h"
#include "load/head.h"
#include "place/placement.h"
#include "store/model_file.h"

namespace ferry::load {
namespace {

namespace fs = std::filesystem;

/// Whether Ferry can rebuild the architecture does not depend on the input's size.
void check_architecture(const fs::path& folder) {
  import::read_model_config(folder, Shape{1, 3, 224, 224});
}

std::vector<std::pair<fs::path, std::string>> stamps_of(const fs::path& model,
                                                        const fs::path& weights) {
  std::vector<fs::path> files = children(model);
  std::erase_if(files, [](const fs::path& file) {
    return file.extension() != ".safetensors" && !file.native().ends_with("config.json");
  });
  files.insert(files.end(), {model, weights});
  std::vector<std::pair<fs::path, std::string>> stamps;
  stamps.reserve(files.size());
  for (const fs::path& file : files) stamps.emplace_back(file, cache::file_stamp(file));
  return stamps;
}

}  // namespace

Source::Source(std::string name, const Options& options, std::uint64_t memory_limit,
               const cache::Cache* cache)
    : name_(std::move(name)),
      cache_(cache),
      files_(hub::locate_model(name_, {.network = options.network,
                                       .cache = cache,
                                       .progress = options.progress,
                                       .check_configuration = check_architecture})),
      import_options_{.input_shapes = options.input_shapes,
                      .inputs = options.input_nodes,
                      .outputs = options.output_nodes,
                      .weights = options.weights,
                      .random_weights = options.random_weights,
                      .memory_limit = memory_limit,
                      .head = options.head},
      stamps_(stamps_of(files_.path, options.weights)) {}

void Source::use_edition(Edition edition) {
  FERRY_ASSERT(!network_);
  edition_ = import_options_.edition = edition;
}

const Network& Source::network() {
  if (!network_) {
    Network network = read();
    network =
        with_context(name_, [&] { return with_head(std::move(network), import_options_.head); });
    check_unchanged();
    network_ = std::move(network);
  }
  return *network_;
}

void Source::check_unchanged() const {
  for (const auto& [file, stamp] : stamps_) {
    if (cache::file_stamp(file) != stamp) fail_changed(file);
  }
}

/// Reading a file takes its size in memory, before any plan can be made.
void Source::check_weights_fit() const {
  // Up to this size it is quick, and the plan's refusal is the better one: it names the layer.
  constexpr std::uint64_t kAlwaysRead = std::uint64_t{64} << 20;
  const fs::path file = weights_file();
  std::error_code unreadable;
  const std::uint64_t size = fs::file_size(file, unreadable);
  if (unreadable || size <= std::max(import_options_.memory_limit, kAlwaysRead)) return;
  fail(ErrorCode::limit_exceeded, "{}: needs {} to be read, but the limit is {}\nraise {}",
       file.string(), format_bytes(size), format_bytes(import_options_.memory_limit),
       option("max_memory"));
}

fs::path Source::weights_file() const {
  return is_model_file() || files_.path.extension() == ".ferry"
             ? files_.path
             : import::weights_file(files_.path, import_options_);
}

Network Source::read() const {
  check_weights_fit();
  const import::ImportOptions& given = import_options_;
  if (!is_model_file() && files_.path.extension() != ".ferry") {
    return import::import_model(files_.path, given);
  }
  if (!given.input_shapes.empty() || !given.inputs.empty() || !given.outputs.empty() ||
      !given.weights.empty() || given.random_weights) {
    fail(ErrorCode::invalid_argument,
         "{}: a .ferry file's shapes, nodes and weights are fixed\ncompile its source again",
         name_);
  }
  Network stored = store::read_model_file(files_.path);
  if (edition_ && !place::uses_device(stored.graph)) stored.graph.edition = *edition_;
  return stored;
}

bool Source::is_onnx() const {
  return !is_model_file() && import::recognise(files_.path).format == import::Format::onnx;
}

bool Source::is_model_file() const { return store::is_model_file(files_.path); }

bool Source::is_compiled() { return is_model_file() && place::uses_device(network().graph); }

const std::string& Source::weights_sha256() {
  if (files_.weights_sha256.empty()) {
    files_.weights_sha256 = cache::file_sha256(weights_file(), cache_);
    check_unchanged();
  }
  return files_.weights_sha256;
}

}  // namespace ferry::load
