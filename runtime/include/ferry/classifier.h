#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "ferry/model.h"

namespace ferry {

struct Prediction {
  std::int64_t index = 0;
  std::string label;  ///< The index, as text, if the model has no labels.
  float score = 0;    ///< A probability.
};

/// The likeliest classes, best first. Of two equal scores, the lower index comes first.
using Predictions = std::vector<Prediction>;

/// A Model that takes one picture and scores classes. Any number of threads may call it at once.
class FERRY_API Classifier {
 public:
  explicit Classifier(const std::string& name, const Options& options = {});
  explicit Classifier(const Model& model);

  [[nodiscard]] const Model& model() const { return model_; }

  [[nodiscard]] Predictions classify(const Image& image, int top = 5) const;

  /// In the order given. Throws the first image's error: use submit() to have the others' results.
  [[nodiscard]] std::vector<Predictions> classify(std::span<const Image> images, int top = 5) const;

  /// Queues a request, first waiting for room. It keeps what it needs: borrowed pixels are copied.
  [[nodiscard]] Future<Predictions> submit(const Image& image, int top = 5) const;

  /// Queues the images together, so that they share batches. Each succeeds or fails alone.
  [[nodiscard]] std::vector<Future<Predictions>> submit(std::span<const Image> images,
                                                        int top = 5) const;

  /// As submit(), but gives nothing if the queue is full.
  [[nodiscard]] std::optional<Future<Predictions>> try_submit(const Image& image,
                                                              int top = 5) const;

 private:
  Model model_;
};

}  // namespace ferry
