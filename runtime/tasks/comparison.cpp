#include "tasks/comparison.h"

#include <fmt/core.h>

#include <algorithm>

#include "base/overloaded.h"

namespace ferry::tasks {
namespace {

constexpr double kPoorAgreement = 0.9;
constexpr double kPoorCosine = 0.98;
constexpr double kPoorError = 0.1;
/// Below this, the largest channels of a map that only might hold classes are merely close.
constexpr double kNegligibleError = 0.01;

}  // namespace

Comparison::Comparison(const Meaning& meaning) : meaning_(meaning) {
  if (const auto* values = std::get_if<Values>(&meaning.reading)) {
    by_channel_.resize(values->channels);
  }
}

void Comparison::add(std::span<const float> values, std::span<const float> reference) {
  ++samples_;
  whole_.add(values, reference);
  std::visit(Overloaded{[&](const Scores& scores) {
                          agreement_ += scores.agreement(values, reference);
                          divergence_ += scores.divergence(values, reference);
                        },
                        [&](const OneOf<ClassMap, Embedding> auto& task) {
                          agreement_ += task.agreement(values, reference);
                        },
                        [&](const Values& task) { task.add(values, reference, by_channel_); }},
             meaning_.reading);
}

std::optional<double> Comparison::mean_if(bool wanted, double sum) const {
  return wanted ? std::optional(sum / static_cast<double>(samples_)) : std::nullopt;
}

std::optional<double> Comparison::agreement() const {
  return mean_if(std::holds_alternative<Scores>(meaning_.reading) ||
                     std::holds_alternative<ClassMap>(meaning_.reading),
                 agreement_);
}

std::optional<double> Comparison::divergence() const {
  return mean_if(std::holds_alternative<Scores>(meaning_.reading), divergence_);
}

std::optional<double> Comparison::cosine() const {
  return mean_if(std::holds_alternative<Embedding>(meaning_.reading), agreement_);
}

std::optional<std::string> Comparison::complaint() const {
  if (const auto mean = cosine()) {
    if (*mean >= kPoorCosine) return std::nullopt;
    return fmt::format("the mean cosine is {:.3f}", *mean);
  }
  const auto share = agreement();
  if (!share) return complaint_of_error();
  const bool only_ties = meaning_.presumed && std::holds_alternative<ClassMap>(meaning_.reading) &&
                         whole_.relative() <= kNegligibleError;
  if (*share < kPoorAgreement && !only_ties) {
    return fmt::format("on {:.1f}% of its answers", 100 * *share);
  }
  return meaning_.presumed ? complaint_of_error() : std::nullopt;
}

std::optional<std::string> Comparison::complaint_of_error() const {
  if (!(whole_.relative() <= kPoorError)) {
    return fmt::format("its outputs are {:.1f}% off", 100 * whole_.relative());
  }
  const auto worst = std::ranges::max_element(by_channel_, {}, &Difference::relative);
  if (worst == by_channel_.end() || worst->relative() <= kPoorError) return std::nullopt;
  return fmt::format("channel {} is {:.1f}% off", worst - by_channel_.begin(),
                     100 * worst->relative());
}

}  // namespace ferry::tasks
