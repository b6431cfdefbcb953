#pragma once

#include <array>
#include <cstddef>
#include <cstdint>

#include "graph/graph.h"

namespace ferry::inline graph {

/// Consecutive elements of a broadcast result, and where they lie in each of its two operands.
struct BroadcastRun {
  std::int64_t start = 0;
  std::int64_t count = 1;
  std::array<std::int64_t, 2> operand_starts{};
  std::array<std::int64_t, 2> operand_steps{};  // 1, or 0 where an element is repeated.
};

/// Calls `visit(BroadcastRun)` over all of `shape`, in order, in runs as long as they can be.
/// `a` and `b` must broadcast to `shape`, which check_shape() must accept.
template <class Visit>
void for_each_run(const Shape& shape, const Shape& a, const Shape& b, Visit visit) {
  struct Axis {
    std::int64_t size = 1;
    std::array<std::int64_t, 2> steps{};
    std::int64_t position = 0;
  };
  // From the innermost outward, with neighbours merged if they broadcast alike.
  std::array<Axis, kMaxRank> axes;
  std::size_t rank = 0;
  std::array<std::int64_t, 2> strides{1, 1};
  for (std::size_t back = 1; back <= shape.size(); ++back) {
    Axis axis{shape[shape.size() - back]};
    if (axis.size == 1) continue;
    bool merges = rank > 0;
    for (const int side : {0, 1}) {
      const Shape& operand = side == 0 ? a : b;
      const bool moves = back <= operand.size() && operand[operand.size() - back] != 1;
      axis.steps[side] = moves ? strides[side] : 0;
      if (moves) strides[side] *= axis.size;
      merges = merges && moves == (axes[rank - 1].steps[side] != 0);
    }
    if (merges) {
      axes[rank - 1].size *= axis.size;
    } else {
      axes[rank++] = axis;
    }
  }

  BroadcastRun run{.count = axes[0].size, .operand_steps = axes[0].steps};
  for (const std::int64_t total = element_count(shape); run.start < total; run.start += run.count) {
    visit(run);
    for (std::size_t i = 1; i < rank; ++i) {
      Axis& axis = axes[i];
      const std::int64_t move = axis.position + 1 < axis.size ? 1 : -axis.position;
      axis.position += move;
      for (const int side : {0, 1}) run.operand_starts[side] += move * axis.steps[side];
      if (move == 1) break;
    }
  }
}

/// Calls `visit(index, index in a, index in b)` for each element of `shape`, in order.
template <class Visit>
void for_each_element(const Shape& shape, const Shape& a, const Shape& b, Visit visit) {
  for_each_run(shape, a, b, [&](const BroadcastRun& run) {
    for (std::int64_t i = 0; i < run.count; ++i) {
      visit(run.start + i, run.operand_starts[0] + i * run.operand_steps[0],
            run.operand_starts[1] + i * run.operand_steps[1]);
    }
  });
}

}  // namespace ferry::inline graph
