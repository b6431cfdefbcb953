#include "ferry/classifier.h"

#include "api/session.h"
#include "base/fail.h"
#include "base/option_names.h"

namespace ferry {
namespace {

using execute::WhenFull;

/// Pixels may be borrowed only by a call that outlasts its requests.
enum class Pixels { borrow, copy };

std::vector<Future<Predictions>> start(const std::shared_ptr<detail::Session>& session,
                                       std::span<const Image> images, int top, Pixels pixels,
                                       WhenFull when_full) {
  if (top < 1) fail(ErrorCode::invalid_argument, "top is {}, but must be at least 1", top);
  std::vector<execute::Request> requests;
  std::vector<std::shared_ptr<Predictions>> results;
  for (const Image& image : images) {
    const auto& result = results.emplace_back(std::make_shared<Predictions>());
    const auto deliver = [result, top, model = session.get()](std::int64_t /*sample*/,
                                                              execute::Outputs outputs) {
      *result = model->scores.value().best(outputs.front(), top);
      const std::vector<std::string>& names = model->labels.names;
      for (Prediction& one : *result) {
        one.label = one.index < std::ssize(names) ? names[one.index] : std::to_string(one.index);
      }
    };
    const execute::ImageSource picture{pixels == Pixels::copy ? image.owned() : image,
                                       &session->picture_input(0)};
    requests.push_back({.inputs = {picture}, .deliver = deliver});
  }

  std::vector<Future<Predictions>> futures;
  for (auto& claim : api::submit(session, std::move(requests), when_full)) {
    futures.push_back(api::future_of(std::move(claim), results[futures.size()]));
  }
  return futures;
}

}  // namespace

Classifier::Classifier(const std::string& name, const Options& options)
    : Classifier(Model(name, options)) {}

Classifier::Classifier(const Model& model) : model_(model) {
  const detail::Session& session = *model.session_;
  if (session.inputs.size() != 1 || session.outputs.size() != 1) {
    fail(ErrorCode::invalid_argument,
         "a classifier has one input and one output, but this model has {} and {}\n"
         "choose them with {} and {}, or run it as a plain model",
         session.inputs.size(), session.outputs.size(), option("input_nodes"),
         option("output_nodes"));
  }
  if (session.task != Task::automatic && !session.scores) {
    fail(ErrorCode::invalid_argument,
         "the model's task is not to classify\nif it is, say so with {}", option("task"));
  }
  if (!session.scores) {
    fail(ErrorCode::invalid_argument,
         "output \"{}\", of shape {}, is not a score for each class\n"
         "choose another with {}, or run it as a plain model",
         session.outputs[0].name, shape_text(session.outputs[0].shape), option("output_nodes"));
  }
  static_cast<void>(session.picture_input(0));
}

Predictions Classifier::classify(const Image& image, int top) const {
  return std::move(classify({&image, 1}, top).front());
}

std::vector<Predictions> Classifier::classify(std::span<const Image> images, int top) const {
  return translate_errors([&] {
    std::vector<Predictions> results;
    for (auto& future : start(model_.session_, images, top, Pixels::borrow, WhenFull::wait)) {
      results.push_back(future.get());
    }
    return results;
  });
}

Future<Predictions> Classifier::submit(const Image& image, int top) const {
  return std::move(submit({&image, 1}, top).front());
}

std::vector<Future<Predictions>> Classifier::submit(std::span<const Image> images, int top) const {
  return translate_errors(
      [&] { return start(model_.session_, images, top, Pixels::copy, WhenFull::wait); });
}

std::optional<Future<Predictions>> Classifier::try_submit(const Image& image, int top) const {
  return translate_errors([&]() -> std::optional<Future<Predictions>> {
    auto futures = start(model_.session_, {&image, 1}, top, Pixels::copy, WhenFull::decline);
    if (futures.empty()) return std::nullopt;
    return std::move(futures.front());
  });
}

}  // namespace ferry
