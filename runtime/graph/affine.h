#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "graph/graph.h"

namespace ferry::inline graph {

/// Weights with more elements than this are never copied to fold or transpose them.
inline constexpr std::size_t kMostCopiedWeights = std::size_t{1} << 26;

/// One number is never repeated for more channels than this.
inline constexpr std::int64_t kMostSpreadChannels = 1 << 16;

/// x * scale + shift, with one pair for each place along an axis.
struct Affine {
  std::vector<float> scale;
  std::vector<float> shift;
};

/// The only input of the node that is not a constant, if there is just one.
std::optional<ValueId> variable_input(const Graph& graph, const Node& node);

/// What the node does to its variable input, if that is an Affine along `axis`.
std::optional<Affine> as_affine(const Graph& graph, const Node& node, std::int64_t axis);

/// Makes a Conv, ConvTranspose, Gemm or BatchNormalization apply `next` to its outputs. Returns
/// false, and changes nothing, for other operators and where large weights would be copied.
bool append_affine(Operator& op, const Affine& next);

/// A trained batch norm. Throws if the sizes differ, or a variance is not positive.
BatchNormalization batch_normalization(std::span<const float> gain, std::span<const float> bias,
                                       std::span<const float> mean, std::span<const float> variance,
                                       double epsilon);

/// A row-major matrix with `rows` rows, transposed.
std::vector<float> transposed(std::span<const float> matrix, std::int64_t rows);

}  // namespace ferry::inline graph
