#include "tasks/classify.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/assert.h"
#include "tasks/output.h"

namespace ferry::tasks {

std::optional<Scores> scores_of(const Graph& graph, ValueId output, Task task) {
  if (task != Task::automatic && task != Task::classify && task != Task::multilabel) return {};
  const Shape& shape = graph.shape(output);
  if (without_ones(shape).size() > 1 || holds_indexes(graph, output) ||
      holds_selection(graph, output))
    return {};
  const bool multilabel = task == Task::multilabel;
  return Scores{.classes = std::max<std::int64_t>(element_count(shape), multilabel ? 1 : 2),
                .probabilities = holds_probabilities(graph, output),
                .multilabel = multilabel,
                .coding = coding_of(graph, output)};
}

Predictions Scores::best(std::span<const float> values, std::int64_t top) const {
  FERRY_ASSERT(top >= 1 && (std::ssize(values) == classes || values.size() == 1));
  if (coding != Coding{}) {
    std::vector<float> reals(values.begin(), values.end());
    for (float& value : reals) value = coding.real(value);
    return Scores{classes, probabilities, multilabel}.best(reals, top);
  }
  if (std::ssize(values) < classes) {
    const std::array both = {probabilities ? 1 - values[0] : 0, values[0]};
    return best(both, top);
  }
  if (!std::ranges::all_of(values, [](float value) { return value < HUGE_VALF; })) {
    fail(ErrorCode::invalid_data, "the model's output holds NaN or infinity");
  }

  // A heap with the worst of those kept in front.
  const auto better = [](const Prediction& a, const Prediction& b) {
    return a.score > b.score || (a.score == b.score && a.index < b.index);
  };
  Predictions kept;
  kept.reserve(std::min(top, classes));
  for (std::int64_t index = 0; index < classes; ++index) {
    if (std::ssize(kept) == top) {
      if (values[index] <= kept.front().score) continue;
      std::ranges::pop_heap(kept, better);
      kept.pop_back();
    }
    kept.push_back({.index = index, .score = values[index]});
    std::ranges::push_heap(kept, better);
  }
  std::ranges::sort_heap(kept, better);
  if (probabilities) return kept;
  if (multilabel) {
    for (Prediction& one : kept) one.score = 1 / (1 + std::exp(-one.score));
    return kept;
  }

  const float largest = kept.front().score;
  double sum = 0;
  for (const float value : values) sum += std::exp(value - largest);
  for (Prediction& one : kept) one.score = static_cast<float>(std::exp(one.score - largest) / sum);
  return kept;
}

double Scores::agreement(std::span<const float> values, std::span<const float> reference) const {
  if (!multilabel) return best(values, 1).front().index == best(reference, 1).front().index ? 1 : 0;
  const auto applies = [this](float score) {
    return coding.real(score) > (probabilities ? 0.5F : 0.F);
  };
  return std::ranges::equal(values, reference, {}, applies, applies) ? 1 : 0;
}

double Scores::divergence(std::span<const float> values, std::span<const float> reference) const {
  const auto term = [](double expected, double got) {
    constexpr double kSmallest = 1e-12;
    return expected > kSmallest ? expected * std::log(expected / std::max(got, kSmallest)) : 0;
  };
  std::vector<double> probability(classes);
  for (const Prediction& one : best(values, classes)) probability[one.index] = one.score;
  double sum = 0;
  for (const Prediction& one : best(reference, classes)) {
    sum += term(one.score, probability[one.index]);
    if (multilabel) sum += term(1 - one.score, 1 - probability[one.index]);
  }
  return std::max(sum, 0.0);
}

void Tally::add(const Predictions& top, std::int64_t truth) {
  const auto found = std::ranges::find(top, truth, &Prediction::index);
  ++images;
  top1 += found == top.begin() ? 1 : 0;
  top5 += found != top.end() ? 1 : 0;
}

}  // namespace ferry::tasks
