#include <fmt/format.h>

#include <algorithm>
#include <map>

#include "api/pictures.h"
#include "base/fail.h"
#include "base/file.h"
#include "cli/commands.h"
#include "cli/report.h"
#include "cli/rows.h"
#include "cli/running.h"
#include "cli/targets.h"
#include "data/npy.h"
#include "graph/batch.h"
#include "graph/samples.h"
#include "load/samples.h"
#include "tasks/output.h"
#include "tasks/segment.h"

namespace ferry::cli {
namespace {

namespace fs = std::filesystem;

std::string list_names(const std::vector<TensorInfo>& tensors) {
  std::vector<std::string> names;
  names.reserve(tensors.size());
  for (const TensorInfo& tensor : tensors) {
    names.push_back(fmt::format("\"{}\" ({})", tensor.name, shape_text(tensor.shape)));
  }
  return fmt::format("{}", fmt::join(names, ", "));
}

/// For each tensor its file, or an empty path. Only a model's one tensor may go unnamed.
std::vector<fs::path> match_files(const std::vector<std::string>& given,
                                  const std::vector<TensorInfo>& tensors, std::string_view role) {
  std::vector<fs::path> files(tensors.size());
  for (const std::string& text : given) {
    const auto named = std::ranges::find_if(
        tensors, [&](const TensorInfo& tensor) { return text.starts_with(tensor.name + '='); });
    if (named != tensors.end() && files[named - tensors.begin()].empty()) {
      files[named - tensors.begin()] = text.substr(named->name.size() + 1);
    } else if (tensors.size() == 1 && given.size() == 1) {
      files[0] = text;
    } else {
      fail(ErrorCode::invalid_argument,
           "--{0} {1}: give each {0} once, as NAME=FILE\nthe model has {2}", role, text,
           list_names(tensors));
    }
  }
  return files;
}

Input read_input(const fs::path& path, const Value& value) {
  if (!load::is_array(path)) return Image(path);
  const data::NpyArray array = data::read_npy(path);
  with_context(path.string(), [&] { count_samples(value, array.shape, array.values.span()); });
  return Tensor{array.shape, {array.values.begin(), array.values.end()}};
}

void write_output(const fs::path& path, const detail::Session& session, ValueId output,
                  const Tensor& tensor) {
  const Graph& graph = session.graph();
  if (is_mask(path)) {
    const auto map = tasks::class_map_of(graph, output, session.task);
    if (!map || tensor.shape != graph.values[output].shape) {
      fail(ErrorCode::invalid_argument,
           "{}: output \"{}\", of shape {}, is not one picture's classes\nwrite it to a .npy file",
           path.string(), graph.values[output].name, shape_text(tensor.shape));
    }
    return image::write_mask(path, map->mask(tensor.values));
  }
  if (!tasks::holds_indexes(graph, output))
    return data::write_npy(path, tensor.shape, tensor.values);
  const std::vector<std::int64_t> indexes(tensor.values.begin(), tensor.values.end());
  data::write_npy(path, tensor.shape, indexes);
}

/// The pictures under `folder` are the batch. They are listed, since any may fail and be left out.
Exit run_folder(const Arguments& arguments, const SessionPointer& session, const fs::path& folder,
                const std::vector<fs::path>& targets) {
  const Graph& graph = session->graph();
  with_context(arguments.model, [&] { static_cast<void>(session->picture_input(0)); });
  std::map<std::size_t, data::NpyWriter> files;
  for (std::size_t i = 0; i < targets.size(); ++i) {
    if (targets[i].empty()) continue;
    if (is_mask(targets[i])) {
      fail(ErrorCode::invalid_argument,
           "{}: a mask is for one picture\nwrite a folder's outputs to a .npy file",
           targets[i].string());
    }
    files.try_emplace(i, targets[i], tasks::holds_indexes(graph, graph.outputs[i]));
  }

  const api::PictureRequests<std::vector<float>> requests{session, api::values_request};
  const auto submit = [&](std::span<const Image> images) { return requests.submit(images); };
  const auto append = [&](std::span<const float> values) {
    for (std::size_t i = 0; i < targets.size(); ++i) {
      const std::int64_t count = element_count(session->outputs[i].shape);
      if (files.contains(i)) files.at(i).append(values.first(count));
      values = values.subspan(count);
    }
  };
  const auto commit = [&](std::int64_t rows) {
    for (auto& [output, file] : files)
      file.commit(output_shape(graph, graph.outputs[output], rows));
  };
  return write_rows<std::vector<float>>(arguments, session, {folder.string()}, submit, append,
                                        commit);
}

}  // namespace

Exit run_command(const Arguments& arguments) {
  const SessionPointer session = open_session(arguments);
  const Graph& graph = session->graph();
  const std::vector<fs::path> sources = match_files(arguments.inputs, session->inputs, "input");
  const std::vector<fs::path> targets = match_files(arguments.outputs, session->outputs, "output");
  check_targets(arguments, targets);

  if (std::error_code missing; sources.size() == 1 && fs::is_directory(sources[0], missing)) {
    return run_folder(arguments, session, sources[0], targets);
  }

  std::vector<Input> inputs;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i].empty()) {
      fail(ErrorCode::invalid_argument, "no --input for \"{}\"\nthe model has {}",
           session->inputs[i].name, list_names(session->inputs));
    }
    inputs.push_back(read_input(sources[i], graph.values[graph.inputs[i]]));
  }
  const std::vector<Tensor> outputs = api::model_of(session).run(inputs);
  tell_picture_notes(*session);

  Report report{{{"device", session->device}}, "outputs", {{"name", "shape", "file"}}};
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    if (targets[i].empty()) continue;
    write_output(targets[i], *session, graph.outputs[i], outputs[i]);
    report.table.rows.push_back(
        {session->outputs[i].name, Datum::shape(outputs[i].shape), targets[i].string()});
  }
  write_trace(arguments, *session);
  // Text stays quiet, so that an output can be /dev/stdout.
  if (arguments.format != Format::text) report.print(arguments.format);
  return Exit::done;
}

}  // namespace ferry::cli
