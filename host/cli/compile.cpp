#include <algorithm>
#include <map>

#include "base/fail.h"
#include "base/file.h"
#include "base/text.h"
#include "cli/agreement.h"
#include "cli/commands.h"
#include "cli/console.h"
#include "cli/report.h"
#include "cli/running.h"
#include "quantize/table.h"
#include "store/model_file.h"

namespace ferry::cli {
namespace {

namespace fs = std::filesystem;

constexpr double kPoorAgreement = 0.9;
constexpr double kPoorError = 0.1;

using Truth = std::map<fs::path, std::int64_t>;

/// Sums over the samples that calibration did not see.
struct Check {
  std::size_t samples = 0;
  Difference outputs;
  std::optional<double> agreeing;  // Samples, or for masks their share of pixels.
  std::optional<double> divergence;
  std::int64_t labelled = 0;
  std::int64_t right = 0;
  std::int64_t right_in_float = 0;

  void add(const Graph& graph, const std::vector<Tensor>& got, const std::vector<Tensor>& expected,
           std::optional<std::int64_t> label) {
    ++samples;
    for (std::size_t i = 0; i < got.size(); ++i) outputs.add(got[i].values, expected[i].values);
    const std::vector<float>& values = got.front().values;
    const std::vector<float>& reference = expected.front().values;

    if (const auto map = api::class_map_of(graph, graph.outputs.front())) {
      const Mask ours = map->mask(values);
      const Mask theirs = map->mask(reference);
      double same = 0;
      for (std::size_t i = 0; i < ours.classes.size(); ++i) {
        same += ours.classes[i] == theirs.classes[i] ? 1 : 0;
      }
      agreeing = agreeing.value_or(0) + same / static_cast<double>(ours.classes.size());
    } else if (const auto scores = api::scores_of(graph, graph.outputs.front())) {
      const std::int64_t ours = scores->best(values, 1).front().index;
      const std::int64_t theirs = scores->best(reference, 1).front().index;
      agreeing = agreeing.value_or(0) + (ours == theirs ? 1 : 0);
      divergence = divergence.value_or(0) + cli::divergence(*scores, values, reference);
      labelled += label ? 1 : 0;
      right += label == ours ? 1 : 0;
      right_in_float += label == theirs ? 1 : 0;
    }
  }
};

/// Subfolders that are not the model's classes are no fault, since no one said that they were.
Truth find_truth(const Arguments& arguments, const Graph& graph, const Labels& labels) {
  const fs::path& folder = arguments.options.calibrate;
  const auto scores = api::scores_of(graph, graph.outputs.front());
  if (!scores || !fs::is_directory(folder)) {
    if (arguments.truth.empty()) return {};
    fail(ErrorCode::invalid_argument, "--truth needs a classifier, and a folder for --calibrate");
  }
  if (arguments.truth.empty() && list_subfolders(folder).empty()) return {};

  Truth truth;
  try {
    for (const LabelledImage& image : read_truth(arguments, folder, scores->classes, labels)) {
      truth.emplace(image.path, image.label);
    }
  } catch (const Error& error) {
    if (!arguments.truth.empty()) throw;
    tell(fmt::format("accuracy is not measured: {}", error.what()));
  }
  return truth;
}

Check check_against_float(api::Loader& loader, const Network& network, const api::SampleSet& set,
                          const Truth& truth) {
  engine::Setup on_host = loader.setup();
  on_host.device.reset();
  const Model reference =
      api::model_of(std::make_shared<detail::Session>(loader.floating(), Labels{}, on_host));
  const Model model =
      api::model_of(std::make_shared<detail::Session>(network, Labels{}, loader.setup()));

  Check check;
  for (std::size_t i = 0; i < set.held_out.count; ++i) {
    const std::vector<Input> inputs = inputs_of(model, set.held_out.read(i));
    const auto label =
        set.held_out_images.empty() ? truth.end() : truth.find(set.held_out_images[i]);
    check.add(network.graph, model.run(inputs), reference.run(inputs),
              label == truth.end() ? std::nullopt : std::optional(label->second));
    show_progress("checking against float", i + 1, set.held_out.count);
  }
  return check;
}

void add_check(const Check& check, Report& report) {
  const auto add = [&](const char* key, std::string_view name, const Datum& value) {
    report.fields.emplace_back(key, value);
    report.summary += fmt::format("  {:<24}{}\n", name, value.text);
  };
  const auto samples = static_cast<double>(check.samples);
  report.fields.emplace_back("held_out", check.samples);
  report.summary +=
      fmt::format("On {} that it was not fitted to:\n", counted(check.samples, "sample"));
  if (check.agreeing) {
    add("agreement", "agreement with float", Datum::fraction(*check.agreeing / samples));
  }
  if (check.divergence) add("kl_divergence", "mean KL divergence", *check.divergence / samples);
  add("output_error", "error of the outputs", Datum::fraction(check.outputs.relative()));
  if (check.labelled > 0) {
    const auto share = [&](std::int64_t right) {
      return Datum::fraction(static_cast<double>(right) / static_cast<double>(check.labelled));
    };
    add("top1", "top-1", share(check.right));
    add("float_top1", "top-1 in float", share(check.right_in_float));
  }
}

void warn_if_poor(const Check& check, const Arguments& arguments) {
  const double agreement = check.agreeing.value_or(0) / static_cast<double>(check.samples);
  if (check.agreeing ? agreement >= kPoorAgreement : check.outputs.relative() <= kPoorError) return;
  tell(fmt::format(
      "warning: the quantised model agrees poorly with float ({})\n"
      "check the preprocessing{}, or find the layer with `ferry compare`",
      check.agreeing ? fmt::format("on {:.1f}% of its answers", 100 * agreement)
                     : fmt::format("its outputs are {:.1f}% off", 100 * check.outputs.relative()),
      arguments.options.precision == Precision::int16 ? "" : ", try --precision int16"));
}

/// Before the long work, and before a slip of the finger can replace the source.
void check_target(const fs::path& target, const Arguments& arguments) {
  if (target.empty()) return;
  std::error_code missing;
  if (fs::equivalent(target, arguments.options.weights, missing) ||
      (fs::equivalent(target, arguments.model, missing) && !is_model_file(target))) {
    fail(ErrorCode::invalid_argument, "{}: this is the model itself\nwrite to another file",
         target.string());
  }
  const AtomicFile trial(target);
}

}  // namespace

Exit compile_command(const Arguments& arguments) {
  check_target(arguments.output, arguments);
  check_target(arguments.save_calibration, arguments);
  Options options = arguments.options;
  if (options.device == "cpu") options.device = "emu";
  api::Extras extras = arguments.extras;
  extras.afresh = true;
  api::Loader loader(arguments.model, options, extras, open_emulator_by_default(options));
  if (loader.is_compiled() && !arguments.save_calibration.empty()) {
    fail(ErrorCode::invalid_argument, "{}: a table is made from a float model", arguments.model);
  }

  const Network source = loader.floating();
  if (!loader.labels().note.empty()) tell(loader.labels().note);
  if (source.preprocessing && source.graph.inputs.size() == 1) {
    const engine::PictureInput fits(source.graph, source.graph.inputs[0], source.preprocessing);
  }
  const Truth truth = find_truth(arguments, source.graph, loader.labels());
  const Network network = loader.quantized();

  Report report;
  if (!arguments.save_calibration.empty()) {
    write_calibration_table(arguments.save_calibration,
                            {loader.weights_sha256(), loader.calibration()});
    report.fields.emplace_back("table", arguments.save_calibration);
    report.summary += fmt::format("Wrote {}\n", printable(arguments.save_calibration));
  }
  if (!arguments.output.empty()) {
    write_model_file(arguments.output, network);
    report.fields.emplace_back("file", arguments.output);
    report.summary += fmt::format("Wrote {}\n", printable(arguments.output));
  }
  const auto& nodes = network.graph.nodes;
  const auto on_host = std::ranges::count(nodes, Placement::host, &Node::placement);
  const auto wide = std::ranges::count_if(network.graph.values, [](const Value& value) {
    return value.encoding && value.encoding->bits == 16;
  });
  report.fields.insert(report.fields.end(), {{"device_layers", std::ssize(nodes) - on_host},
                                             {"host_layers", on_host},
                                             {"int16_maps", wide}});
  report.summary +=
      fmt::format("{} on the device and {} on the host; {} of 16 bits\n",
                  counted(nodes.size() - on_host, "layer"), on_host, counted(wide, "feature map"));

  const api::SampleSet* set = loader.is_compiled() ? nullptr : loader.samples();
  if (set) report.fields.emplace_back("fitted", set->fitted.count);
  if (!set || set->held_out.count == 0) {
    report.print(arguments.format);
    if (!arguments.extras.holdout) {
      tell("not checked against float: that takes --calibrate with five samples or more");
    }
    return Exit::done;
  }
  const Check check = check_against_float(loader, network, *set, truth);
  add_check(check, report);
  report.print(arguments.format);
  warn_if_poor(check, arguments);
  return Exit::done;
}

}  // namespace ferry::cli
