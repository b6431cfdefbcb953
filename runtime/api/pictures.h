#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "api/session.h"

namespace ferry::api {

/// A detector's request, still without its input. The session must have boxes.
execute::Request box_request(const detail::Session& session, const tasks::Selection& selection,
                             const std::shared_ptr<Detections>& result);

/// A request for a picture's outputs, one after another, still without its input.
execute::Request values_request(const std::shared_ptr<std::vector<float>>& result);

/// With the task that an Embedder takes if it is given none.
Options to_embed(Options options);

/// What the classes that take pictures share: a request and a future for each.
template <class Result>
struct PictureRequests {
  const std::shared_ptr<detail::Session>& session;
  /// Gives a request, still without its input, that delivers into the result.
  std::function<execute::Request(const std::shared_ptr<Result>&)> request_for;

  [[nodiscard]] std::vector<Result> run(std::span<const Image> images) const {
    std::vector<Result> results;
    for (auto& future : start(images, Pixels::borrow, execute::WhenFull::wait)) {
      results.push_back(future.get());
    }
    return results;
  }

  [[nodiscard]] std::vector<Future<Result>> submit(std::span<const Image> images) const {
    return start(images, Pixels::copy, execute::WhenFull::wait);
  }

  [[nodiscard]] std::optional<Future<Result>> try_submit(const Image& image) const {
    auto futures = start({&image, 1}, Pixels::copy, execute::WhenFull::decline);
    if (futures.empty()) return std::nullopt;
    return std::move(futures.front());
  }

 private:
  /// Pixels may be borrowed only by a call that outlasts its requests.
  enum class Pixels { borrow, copy };

  [[nodiscard]] std::vector<Future<Result>> start(std::span<const Image> images, Pixels pixels,
                                                  execute::WhenFull when_full) const {
    std::vector<execute::Request> requests;
    std::vector<std::shared_ptr<Result>> results;
    for (const Image& image : images) {
      requests.push_back(request_for(results.emplace_back(std::make_shared<Result>())));
      requests.back().inputs = {execute::ImageSource{pixels == Pixels::copy ? image.owned() : image,
                                                     &session->picture_input(0)}};
    }
    std::vector<Future<Result>> futures;
    for (auto& claim : api::submit(session, std::move(requests), when_full)) {
      futures.push_back(future_of(std::move(claim), results[futures.size()]));
    }
    return futures;
  }
};

}  // namespace ferry::api
