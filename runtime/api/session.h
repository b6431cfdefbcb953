#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "base/access.h"
#include "data/labels.h"
#include "execute/executor.h"
#include "ferry/model.h"
#include "graph/network.h"
#include "load/extras.h"
#include "tasks/classify.h"
#include "tasks/detect.h"

// The public classes are thin handles. A Model and its copies share one Session, which owns the
// running network. A Future owns a Claim, which keeps that Session open until the request has
// ended.

namespace ferry::detail {

/// An open model.
struct Session {
  Session(Network network, data::Labels class_labels, execute::Setup setup);

  [[nodiscard]] const Graph& graph() const { return *executor.plan().graph; }

  /// Throws, with the reason, if input number `input` cannot take pictures.
  [[nodiscard]] const execute::PictureInput& picture_input(std::size_t input) const;

  const std::string device;
  const std::optional<Preprocessing> preprocessing;
  const data::Labels labels;
  const Task task;
  const std::vector<TensorInfo> inputs;
  const std::vector<TensorInfo> outputs;
  const std::optional<tasks::Scores> scores;     // Of the only output.
  const std::optional<tasks::BoxDecoder> boxes;  // Of a detector.
  const std::vector<std::variant<execute::PictureInput, Error>> pictures;
  execute::Executor executor;  // After all that its workers use.
  /// What `boxes` reads through. It needs the executor's plan, and only requests use it.
  const std::optional<execute::SparseOutputs> sparse_outputs;
};

/// A hold on a request. Destroying it withdraws the request and waits for what is running.
struct Claim {
  explicit Claim(std::shared_ptr<Session> owner) : session(std::move(owner)) {}
  ~Claim();
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  std::shared_ptr<Session> session;
  std::shared_ptr<execute::Ticket> ticket;
  std::atomic<bool> redeemed = false;
};

}  // namespace ferry::detail

namespace ferry::api {

/// Loads `name` and starts it on `setup`'s device. Errors name the model.
std::shared_ptr<detail::Session> open_session(const std::string& name, const Options& options,
                                              const load::Extras& extras, execute::Setup setup);

inline Model model_of(std::shared_ptr<detail::Session> session) {
  return detail::Access::make<Model>(std::move(session));
}

template <class T>
Future<T> future_of(std::unique_ptr<detail::Claim> claim, std::shared_ptr<T> result) {
  return detail::Access::make<Future<T>>(std::move(claim), std::move(result));
}

/// Gives a claim for each request, or none if they were declined.
std::vector<std::unique_ptr<detail::Claim>> submit(const std::shared_ptr<detail::Session>& session,
                                                   std::vector<execute::Request> requests,
                                                   execute::WhenFull when_full);

std::vector<LayerInfo> layers_of(const Graph& graph, bool has_device);

}  // namespace ferry::api
