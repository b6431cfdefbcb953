#include "ferry/model.h"

#include <algorithm>
#include <tuple>

#include "api/session.h"
#include "base/fail.h"
#include "base/process.h"
#include "graph/batch.h"
#include "graph/samples.h"
#include "load/setup.h"

namespace ferry {
namespace {

using execute::WhenFull;
using Tensors = std::vector<Tensor>;

/// Borrows from `inputs`, which the request keeps alive only if `owner` does.
execute::Request request_for(const detail::Session& session, const std::vector<Input>& inputs,
                             const std::shared_ptr<const void>& owner) {
  const Graph& graph = session.graph();
  if (inputs.size() != graph.inputs.size()) {
    fail(ErrorCode::invalid_argument, "the model takes {} inputs, but was given {}",
         graph.inputs.size(), inputs.size());
  }
  execute::Request request;
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    std::int64_t samples = 1;
    if (const auto* tensor = std::get_if<Tensor>(&inputs[i])) {
      samples = count_samples(graph.values[graph.inputs[i]], tensor->shape, tensor->values);
      check_codes(graph.values[graph.inputs[i]], tensor->values);
      request.inputs.emplace_back(SharedArray<float>(owner, tensor->values));
    } else {
      request.inputs.emplace_back(
          execute::ImageSource{std::get<Image>(inputs[i]), &session.picture_input(i)});
    }
    if (i > 0 && samples != request.samples) {
      fail(ErrorCode::invalid_argument, "input \"{}\" has a batch of {}, but \"{}\" one of {}",
           session.inputs[0].name, request.samples, session.inputs[i].name, samples);
    }
    request.samples = samples;
  }
  return request;
}

std::shared_ptr<Tensors> allocate_outputs(const detail::Session& session, std::int64_t samples) {
  const Graph& graph = session.graph();
  auto outputs = std::make_shared<Tensors>();
  for (const TensorInfo& info : session.outputs) {
    Shape shape = output_shape(graph, graph.outputs[outputs->size()], samples);
    const auto elements = static_cast<std::uint64_t>(element_count(shape));
    if (elements > session.executor.setup().memory_limit / sizeof(float)) {
      fail(ErrorCode::limit_exceeded,
           "output \"{}\" of shape {} is larger than the memory limit\nrun fewer samples at a time",
           info.name, shape_text(shape));
    }
    // Samples may arrive in any order, but a lone one need not be cleared first.
    std::vector<float>& values = outputs->emplace_back(Tensor{std::move(shape)}).values;
    values.reserve(elements);
    if (samples > 1) values.resize(elements);
  }
  return outputs;
}

std::optional<Future<Tensors>> start(const std::shared_ptr<detail::Session>& session,
                                     execute::Request request, WhenFull when_full) {
  const auto results = allocate_outputs(*session, request.samples);
  request.deliver = [results](std::int64_t sample, execute::Outputs outputs) {
    for (std::size_t i = 0; i < outputs.size(); ++i) {
      std::vector<float>& values = (*results)[i].values;
      if (values.empty()) {
        values.assign(outputs[i].data(), outputs[i].data() + outputs[i].size());
      } else {
        std::copy_n(outputs[i].data(), outputs[i].size(), &values[sample * outputs[i].size()]);
      }
    }
  };
  auto claims = api::submit(session, {std::move(request)}, when_full);
  if (claims.empty()) return std::nullopt;
  return api::future_of(std::move(claims.front()), results);
}

std::optional<Future<Tensors>> start_owning(const std::shared_ptr<detail::Session>& session,
                                            std::vector<Input> inputs, WhenFull when_full) {
  return translate_errors([&] {
    for (Input& input : inputs) {
      if (auto* image = std::get_if<Image>(&input)) *image = image->owned();
    }
    const auto owned = std::make_shared<const std::vector<Input>>(std::move(inputs));
    return start(session, request_for(*session, *owned, owned), when_full);
  });
}

/// The same session, but a forked child that lets go of it leaves it as it is.
std::shared_ptr<detail::Session> closed_only_at_home(std::shared_ptr<detail::Session> session) {
  detail::Session* const address = session.get();
  auto owner = std::make_unique<std::shared_ptr<detail::Session>>(std::move(session));
  return {address, [owner = std::move(owner), home = HomeProcess()](auto* /*session*/) mutable {
            if (home.forked()) std::ignore = owner.release();
            owner.reset();
          }};
}

}  // namespace

Model::Model(const std::string& name, const Options& options)
    : session_(translate_errors([&] {
        return closed_only_at_home(api::open_session(name, options, {}, load::open_setup(options)));
      })) {}

const std::vector<TensorInfo>& Model::inputs() const { return session_->inputs; }
const std::vector<TensorInfo>& Model::outputs() const { return session_->outputs; }
const std::vector<std::string>& Model::labels() const { return session_->labels.names; }
Task Model::task() const { return session_->task; }
const std::string& Model::device() const { return session_->device; }

std::vector<LayerInfo> Model::layers() const {
  return translate_errors([&] { return api::layers_of(session_->graph(), device() != "cpu"); });
}

Tensors Model::run(const std::vector<Input>& inputs) const {
  return translate_errors([&] {
    return start(session_, request_for(*session_, inputs, nullptr), WhenFull::wait).value().get();
  });
}

Future<Tensors> Model::submit(std::vector<Input> inputs) const {
  return start_owning(session_, std::move(inputs), WhenFull::wait).value();
}

std::optional<Future<Tensors>> Model::try_submit(std::vector<Input> inputs) const {
  return start_owning(session_, std::move(inputs), WhenFull::decline);
}

}  // namespace ferry
