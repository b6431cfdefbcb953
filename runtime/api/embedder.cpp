#include "ferry/embedder.h"

#include "api/pictures.h"
#include "base/fail.h"
#include "base/option_names.h"

namespace ferry {
namespace {

api::PictureRequests<Embedding> embedding(const std::shared_ptr<detail::Session>& session) {
  return {session, api::values_request};
}

}  // namespace

Options api::to_embed(Options options) {
  if (options.task == Task::automatic) options.task = Task::embed;
  return options;
}

execute::Request api::values_request(const std::shared_ptr<std::vector<float>>& result) {
  return {.deliver = [result](std::int64_t /*sample*/, execute::Outputs outputs) {
    for (const auto output : outputs) result->insert(result->end(), output.begin(), output.end());
  }};
}

Embedder::Embedder(const std::string& name, Options options)
    : Embedder(Model(name, api::to_embed(std::move(options)))) {}

Embedder::Embedder(const Model& model) : model_(model) {
  const detail::Session& session = *model.session_;
  if (session.task != Task::embed) {
    fail(ErrorCode::invalid_argument, "the model's task is not to embed\nopen it with {}",
         option("task", "embed"));
  }
  if (session.inputs.size() != 1 || session.outputs.size() != 1) {
    fail(ErrorCode::invalid_argument,
         "an embedding takes one input and one output, but this model has {} and {}\n"
         "choose them with {} and {}",
         session.inputs.size(), session.outputs.size(), option("input_nodes"),
         option("output_nodes"));
  }
  static_cast<void>(session.picture_input(0));
}

Embedding Embedder::embed(const Image& image) const {
  return std::move(embed({&image, 1}).front());
}

std::vector<Embedding> Embedder::embed(std::span<const Image> images) const {
  return translate_errors([&] { return embedding(model_.session_).run(images); });
}

Future<Embedding> Embedder::submit(const Image& image) const {
  return std::move(submit({&image, 1}).front());
}

std::vector<Future<Embedding>> Embedder::submit(std::span<const Image> images) const {
  return translate_errors([&] { return embedding(model_.session_).submit(images); });
}

std::optional<Future<Embedding>> Embedder::try_submit(const Image& image) const {
  return translate_errors([&] { return embedding(model_.session_).try_submit(image); });
}

}  // namespace ferry
