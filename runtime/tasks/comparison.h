#pragma once

#include <cstddef>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "tasks/meaning.h"

namespace ferry::tasks {

/// Judges one output of a quantised model against float's, as what it means.
class Comparison {
 public:
  explicit Comparison(const Meaning& meaning);

  void add(std::span<const float> values, std::span<const float> reference);

  // Means over the samples, for the tasks that have them.
  [[nodiscard]] std::optional<double> agreement() const;
  [[nodiscard]] std::optional<double> divergence() const;
  [[nodiscard]] std::optional<double> cosine() const;

  /// What is wrong, such as "its outputs are 37.3% off", if the output is too far from float's.
  [[nodiscard]] std::optional<std::string> complaint() const;

  [[nodiscard]] const Meaning& meaning() const { return meaning_; }

 private:
  [[nodiscard]] std::optional<double> mean_if(bool wanted, double sum) const;
  [[nodiscard]] std::optional<std::string> complaint_of_error() const;

  Meaning meaning_;
  std::size_t samples_ = 0;
  double agreement_ = 0;
  double divergence_ = 0;
  Difference whole_;
  std::vector<Difference> by_channel_;
};

}  // namespace ferry::tasks
