#include "load/source.h"

#include "base/assert.h"
#include "cache/checksum.h"
#include "place/placement.h"
#include "store/model_file.h"

namespace ferry::load {

Source::Source(std::string name, const Options& options, std::uint64_t memory_limit,
               const cache::Cache* cache)
    : name_(std::move(name)),
      cache_(cache),
      files_(hub::locate_model(name_, {options.network, cache, options.progress})),
      import_options_{.input_shapes = options.input_shapes,
                      .inputs = options.input_nodes,
                      .outputs = options.output_nodes,
                      .weights = options.weights,
                      .random_weights = options.random_weights,
                      .memory_limit = memory_limit} {}

void Source::use_edition(Edition edition) {
  FERRY_ASSERT(!network_);
  edition_ = import_options_.edition = edition;
}

const Network& Source::network() {
  if (!network_) network_ = read();
  return *network_;
}

Network Source::read() const {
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

bool Source::is_model_file() const { return store::is_model_file(files_.path); }

bool Source::is_compiled() { return is_model_file() && place::uses_device(network().graph); }

const std::string& Source::weights_sha256() {
  if (files_.weights_sha256.empty()) {
    files_.weights_sha256 = cache::file_sha256(
        is_model_file() ? files_.path : import::weights_file(files_.path, import_options_), cache_);
  }
  return files_.weights_sha256;
}

}  // namespace ferry::load
