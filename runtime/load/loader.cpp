#include "load/loader.h"

#include <mutex>
#include <set>
#include <utility>

#include "base/fail.h"
#include "base/option_names.h"
#include "load/features.h"
#include "load/head.h"
#include "load/metadata.h"
#include "load/model_cache.h"
#include "quantize/quantize.h"
#include "tasks/meaning.h"

namespace ferry::load {
namespace {

Progress one_at_a_time(Progress progress) {
  if (!progress) return {};
  return [progress = std::move(progress), mutex = std::make_shared<std::mutex>()](
             std::string_view task, std::uint64_t done, std::uint64_t total) {
    const std::lock_guard lock(*mutex);
    progress(task, done, total);
  };
}

/// Steps that run twice have the same to say twice.
auto once_each(std::function<void(std::string_view)> note) {
  return [note = std::move(note),
          given = std::make_shared<std::set<std::string>>()](std::string_view text) {
    if (note && given->emplace(text).second) note(text);
  };
}

Options with_safe_callbacks(Options options) {
  options.progress = one_at_a_time(std::move(options.progress));
  options.note = once_each(std::move(options.note));
  return options;
}

}  // namespace

Loader::Loader(std::string name, Options options, Extras extras, execute::Setup setup)
    : options_(with_safe_callbacks(std::move(options))),
      extras_(std::move(extras)),
      setup_(std::move(setup)),
      cache_(options_.cache ? std::optional(cache::Cache::from_environment()) : std::nullopt),
      source_(std::move(name), options_, setup_.memory_limit, cache_ ? &*cache_ : nullptr),
      policy_(source_, options_, extras_, setup_) {
  if (!source_.files().note.empty() && options_.labels.empty()) options_.note(source_.files().note);
}

Network Loader::with_metadata(Network network) {
  // A classifier that is asked to embed must first be known for one, by its own task and labels.
  const bool cuts = options_.task == Task::embed && options_.output_nodes.empty() && !network.head;
  if (options_.task != Task::automatic && !cuts) network.task = options_.task;
  if (network.head && network.head->skips_quantizer && !source_.is_model_file()) {
    options_.note(fmt::format("{}: {}", source_.name(), kSkippedQuantizerNote));
  }
  if (network.task != Task::detect) network.head.reset();
  with_context(source_.name(), [&] { tasks::check_task(network); });
  network.preprocessing = choose_preprocessing(source_, network, options_, extras_);
  labels_ = choose_labels(network, options_, source_.files());
  network.labels = labels_.names;
  if (!cuts) return network;

  labels_ = {};
  return with_context(source_.name(),
                      [&] { return for_embedding(std::move(network), options_.note); });
}

/// The source, with another graph.
Network Loader::with_graph(Graph graph) {
  const Network& source = source_.network();
  return {std::move(graph), source.preprocessing, source.labels, source.task, source.head};
}

void Loader::check_fit() {
  const auto graph =
      std::make_shared<const Graph>(quantize::outline(source_.network().graph, policy_.width()));
  with_context(source_.name(), [&] { execute::prepare(graph, setup_); });
}

Network Loader::floating() {
  if (!source_.is_compiled()) return with_metadata(source_.network());
  return with_metadata(with_graph(quantize::dequantize(source_.network().graph)));
}

Network Loader::quantized() {
  if (source_.is_compiled()) {
    if (!options_.calibrate.empty() || options_.precision != Precision::automatic ||
        !options_.widen.empty()) {
      options_.note(fmt::format("{} is already quantised: {}, {} and {} do nothing", source_.name(),
                                option("calibrate"), option("precision"), option("widen")));
    }
    return with_metadata(source_.network());
  }

  // The cache's key costs a pass over the weights, which a model that is too large must not get.
  // Those with a shipped table are modest, and must start fast, so they are looked up first.
  const bool shipped = policy_.table() && policy_.table() == source_.files().calibration_table;
  if (!shipped) check_fit();
  const auto entry =
      cache_ ? CachedModel::find(*cache_, source_, policy_, options_, extras_) : std::nullopt;
  if (auto cached = entry ? entry->read() : std::nullopt) return with_metadata(*std::move(cached));
  if (shipped) check_fit();

  with_metadata(source_.network());  // So that a wrong label file is refused before the long work.
  const quantize::Calibration& calibration = policy_.calibration();
  Network network = with_graph(with_context(source_.name(), [&] {
    return quantize::quantize(source_.network().graph, calibration, *setup_.pool);
  }));
  if (entry) {
    source_.check_unchanged();  // Or one model's entry might hold another's weights for good.
    entry->write(network);
  }
  return with_metadata(std::move(network));
}

Network Loader::quantized_or_outlined() {
  if (policy_.has_scales() || source_.is_compiled()) return quantized();
  policy_.note_unused_widening();
  return with_metadata(with_graph(quantize::outline(source_.network().graph, policy_.width())));
}

}  // namespace ferry::load
