#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "api/classes.h"
#include "api/loader.h"
#include "base/access.h"
#include "engine/engine.h"
#include "ferry/model.h"

// What the public classes are handles to.

namespace ferry::detail {

/// An open model.
struct Session {
  Session(Network network, Labels class_labels, engine::Setup setup);

  [[nodiscard]] const Graph& graph() const { return *engine.plan().graph; }

  /// Throws, with the reason, if input number `input` cannot take pictures.
  [[nodiscard]] const engine::PictureInput& picture_input(std::size_t input) const;

  const std::string device;
  const std::optional<Preprocessing> preprocessing;
  const Labels labels;
  const std::vector<TensorInfo> inputs;
  const std::vector<TensorInfo> outputs;
  const std::optional<api::Scores> scores;  // Of the only output.
  const std::vector<std::variant<engine::PictureInput, Error>> pictures;
  engine::Engine engine;  // Last, since its workers use the rest.
};

/// A hold on a request. Destroying it withdraws the request and waits for what is running.
struct Claim {
  explicit Claim(std::shared_ptr<Session> owner) : session(std::move(owner)) {}
  ~Claim();
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;

  std::shared_ptr<Session> session;
  std::shared_ptr<engine::Ticket> ticket;
  std::atomic<bool> redeemed = false;
};

}  // namespace ferry::detail

namespace ferry::api {

/// Runs the loader's model on the loader's device. Errors name the model.
std::shared_ptr<detail::Session> open_session(const std::string& name, const Options& options,
                                              const Extras& extras, engine::Setup setup);

inline Model model_of(std::shared_ptr<detail::Session> session) {
  return detail::Access::make<Model>(std::move(session));
}

template <class T>
Future<T> future_of(std::unique_ptr<detail::Claim> claim, std::shared_ptr<T> result) {
  return detail::Access::make<Future<T>>(std::move(claim), std::move(result));
}

/// Gives a claim for each request, or none if they were declined.
std::vector<std::unique_ptr<detail::Claim>> submit(const std::shared_ptr<detail::Session>& session,
                                                   std::vector<engine::Request> requests,
                                                   engine::WhenFull when_full);

std::vector<LayerInfo> layers_of(const Graph& graph, bool has_device);

}  // namespace ferry::api
