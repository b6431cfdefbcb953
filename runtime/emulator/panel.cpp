#include "emulator/panel.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "emulator/requants.h"
#include "isa/geometry.h"
#include "isa/program.h"

namespace ferry::emulator {
namespace {

/// One input lane's weights for each channel of a panel; 0 for lanes that are not output channels.
using Row = std::array<std::int8_t, kWidestPanel>;

bool is_zero(std::span<const Row> rows) {
  std::int8_t any = 0;
  for (const Row& row : rows) {
    for (const std::int8_t weight : row) any = static_cast<std::int8_t>(any | weight);
  }
  return any == 0;
}

class Packer {
 public:
  Packer(const isa::Compute& op, std::int64_t index, const isa::EngineShape& shape,
         std::span<const std::uint8_t> constants, const Kernels& kernels)
      : op_(op),
        shape_(shape),
        blocks_(op, shape),
        stream_(constants.subspan(op.weights * isa::kBeatBytes)),
        kernels_(kernels),
        start_((op.first_lane / kernels.panel + index) * kernels.panel),
        taps_(op.y.taps * op.x.taps) {
    const auto in_panel = [&](std::int64_t lane) {
      return static_cast<int>(std::clamp<std::int64_t>(lane - start_, 0, kernels.panel));
    };
    panel_.word = panel_.input_word = start_ / shape.lanes;
    panel_.lane = static_cast<int>(start_ % shape.lanes);
    panel_.first_lane = in_panel(op.first_lane);
    panel_.end_lane = in_panel(op.first_lane + op.channels);
  }

  Panel pack() && {
    const auto weigh_evenly = [&](std::int64_t terms) {
      totals_.fill(static_cast<std::int32_t>(terms));
      magnitudes_ = totals_;
    };
    switch (isa::reduction_of(op_)) {
      case isa::Reduction::sum:
        weigh_evenly(taps_);
        break;
      case isa::Reduction::largest:
        weigh_evenly(1);
        break;
      case isa::Reduction::own_weighted_sum:
        if (panel_.end_lane == 0) break;
        read_own_weights();
        add_up_rows();
        panel_.depthwise = true;
        pack_depthwise();
        break;
      case isa::Reduction::weighted_sum:
        if (panel_.end_lane == 0) break;
        read_rows();
        add_up_rows();
        panel_.depthwise = is_depthwise();
        panel_.depthwise ? pack_depthwise() : pack_dense();
    }
    std::array<isa::Requant, kWidestPanel> requants{};
    for (int c = panel_.first_lane; c < panel_.end_lane; ++c) {
      const std::int64_t column = (start_ + c) % shape_.columns;
      requants[c] = isa::decode_requant(
          stream_.subspan(block_of(c) * blocks_.bytes + column * isa::Requant::kBytes));
    }
    pack_requants(op_, requants, {totals_, magnitudes_}, kernels_.products, panel_);
    return std::move(panel_);
  }

 private:
  [[nodiscard]] std::int64_t block_of(int channel) const {
    return (start_ + channel) / shape_.columns - blocks_.first;
  }
  [[nodiscard]] std::int64_t first_word_of(std::int64_t block) const {
    return block / op_.group_blocks * op_.input_words;
  }

  /// Gathers the panel's blocks into rows_, as [tap][word][lane] over all words that any reads.
  void read_rows() {
    panel_.input_word = first_word_of(block_of(panel_.first_lane));
    depth_ = (first_word_of(block_of(panel_.end_lane - 1)) + op_.input_words - panel_.input_word) *
             shape_.lanes;
    rows_.resize(taps_ * depth_);

    const std::int64_t block_depth = op_.input_words * shape_.lanes;
    for (int channel = panel_.first_lane; channel < panel_.end_lane;) {
      const std::int64_t block = block_of(channel);
      const std::int64_t column = (start_ + channel) % shape_.columns;
      const std::int64_t count =
          std::min<std::int64_t>(shape_.columns - column, panel_.end_lane - channel);
      const std::uint8_t* from = &stream_[block * blocks_.bytes + blocks_.header_bytes + column];
      for (std::int64_t tap = 0; tap < taps_; ++tap) {
        Row* row = &rows_[tap * depth_ + (first_word_of(block) - panel_.input_word) * shape_.lanes];
        for (std::int64_t lane = 0; lane < block_depth; ++lane, from += shape_.columns) {
          std::memcpy(&row[lane][channel], from, count);
        }
      }
      channel += static_cast<int>(count);
    }
  }

  /// For `depthwise`, rows_ has one row a tap.
  void read_own_weights() {
    rows_.resize(taps_);
    for (std::int64_t tap = 0; tap < taps_; ++tap) {
      const std::int64_t offset =
          blocks_.header_bytes +
          isa::depthwise_offset(op_, shape_, tap / op_.x.taps, tap % op_.x.taps);
      for (int c = panel_.first_lane; c < panel_.end_lane; ++c) {
        rows_[tap][c] = static_cast<std::int8_t>(
            stream_[block_of(c) * blocks_.bytes + offset + (start_ + c) % shape_.columns]);
      }
    }
  }

  void add_up_rows() {
    // In 16 bits for as long as those last, which is twice as fast.
    for (std::size_t first = 0; first < rows_.size(); first += 256) {
      std::array<std::int16_t, kWidestPanel> totals{};
      std::array<std::int16_t, kWidestPanel> magnitudes{};
      for (Row& row :
           std::span(rows_).subspan(first, std::min<std::size_t>(256, rows_.size() - first))) {
        for (int c = 0; c < kWidestPanel; ++c) {
          const auto weight = std::max<std::int16_t>(row[c], -127);
          row[c] = static_cast<std::int8_t>(weight);
          totals[c] = static_cast<std::int16_t>(totals[c] + weight);
          magnitudes[c] = static_cast<std::int16_t>(magnitudes[c] + std::abs(weight));
        }
      }
      for (int c = 0; c < kWidestPanel; ++c) {
        totals_[c] += totals[c];
        magnitudes_[c] += magnitudes[c];
      }
    }
  }

  [[nodiscard]] std::int8_t own_weight(std::int64_t tap, int channel) const {
    if (op_.opcode == isa::Opcode::depthwise) return rows_[tap][channel];
    return rows_[tap * depth_ + panel_.lane + channel][channel];
  }

  [[nodiscard]] bool is_depthwise() const {
    for (int channel = 0; channel < kernels_.panel; ++channel) {
      std::int32_t own = 0;
      for (std::int64_t tap = 0; tap < taps_; ++tap) own += std::abs(own_weight(tap, channel));
      if (own != magnitudes_[channel]) return false;
    }
    return true;
  }

  std::int8_t* allocate_weights(std::int64_t vectors) {
    panel_.weights.resize(divide_up(vectors * kernels_.panel, std::int64_t{sizeof(Line)}));
    return reinterpret_cast<std::int8_t*>(panel_.weights.data());
  }

  void pack_depthwise() {
    std::int8_t* to = allocate_weights(taps_ * kPanelVectors);
    panel_.filter.weights = to;
    for (std::int64_t tap = 0; tap < taps_; ++tap) {
      for (int channel = 0; channel < kernels_.panel; ++channel, to += 4)
        *to = own_weight(tap, channel);
    }
  }

  [[nodiscard]] Segment segment_at(std::int64_t row) const {
    const auto narrow = [](std::int64_t value) { return static_cast<std::int32_t>(value); };
    return {narrow(row / depth_), narrow(row % depth_ / shape_.lanes), narrow(row % shape_.lanes),
            1};
  }

  /// Interleaves four rows' weights for `count` channels.
  static std::int8_t* write_quad(const Row* __restrict quad, int count,
                                 std::int8_t* __restrict to) {
    for (int channel = 0; channel < count; ++channel) {
      for (int i = 0; i < 4; ++i) *to++ = quad[i][channel];
    }
    return to;
  }

  /// Fills in what kernels whose pairs saturate must know of a segment that starts at `rows`.
  static void bound(const Row* rows, Segment& segment) {
    constexpr int kChannels = 32;
    constexpr int kVectorLanes = kChannels / kPanelVectors;
    // No code is negative, so a half's sum lies between those over its weights of either sign, and
    // by Cauchy and Schwarz each of those is at most the root of the two norms' product.
    std::int32_t norm = 1;
    for (int half = 0; half < 2; ++half) {
      std::array<std::int32_t, kChannels> positive{};
      std::array<std::int32_t, kChannels> negative{};
      for (int quad = 0; quad < segment.quads; ++quad) {
        const Row* pair = &rows[4 * quad + 2 * half];
        std::array<std::uint8_t, kChannels> saturates{};
        for (int c = 0; c < kChannels; ++c) {
          const auto squares = [a = pair[0][c], b = pair[1][c]](auto part) {
            return static_cast<std::int16_t>(part(a) * part(a) + part(b) * part(b));
          };
          positive[c] += squares([](std::int16_t w) { return std::max<std::int16_t>(w, 0); });
          negative[c] += squares([](std::int16_t w) { return std::min<std::int16_t>(w, 0); });
          // Two products of 255 pass 16 bits if their weights add up to more than 128.
          const auto sum = static_cast<std::int16_t>(pair[0][c] + pair[1][c]);
          saturates[c] = sum > 128 || sum < -128 ? 1 : 0;
        }
        const auto by_vector = std::bit_cast<std::array<std::uint64_t, kPanelVectors>>(saturates);
        static_assert(sizeof by_vector[0] == kVectorLanes);
        for (int v = 0; v < kPanelVectors; ++v) {
          segment.saturating |= (by_vector[v] != 0 ? 1U : 0U) << (quad * kPanelVectors + v);
        }
      }
      for (int c = 0; c < kChannels; ++c) norm = std::max({norm, positive[c], negative[c]});
    }
    segment.quiet_norm = 32767 * 32767 / norm;
  }

  void pack_dense() {
    const bool saturates = kernels_.products == Products::saturating_pairs;
    const std::int64_t longest = saturates ? kernels_.panel : shape_.lanes;
    std::vector<std::int64_t> quads;
    for (std::int64_t row = 0; row < std::ssize(rows_); row += 4) {
      if (is_zero({&rows_[row], 4})) continue;
      const bool continues = !quads.empty() && quads.back() == row - 4 && row % longest != 0;
      continues ? void(++panel_.segments.back().quads) : panel_.segments.push_back(segment_at(row));
      quads.push_back(row);
    }
    if (saturates) {
      for (Segment& it : panel_.segments) {
        bound(&rows_[it.tap * depth_ + it.word * shape_.lanes + it.lane], it);
      }
    }

    const int vector_lanes = kernels_.panel / kPanelVectors;
    const int vectors = divide_up(panel_.end_lane, vector_lanes);
    std::int8_t* to = allocate_weights(std::ssize(quads) * vectors);
    panel_.filter = {to, panel_.segments.data(), static_cast<std::int32_t>(panel_.segments.size()),
                     vectors};
    for (const std::int64_t row : quads) to = write_quad(&rows_[row], vectors * vector_lanes, to);
  }

  const isa::Compute& op_;
  const isa::EngineShape& shape_;
  isa::Blocks blocks_;
  std::span<const std::uint8_t> stream_;
  const Kernels& kernels_;
  std::int64_t start_;  // The panel's first lane, from the start of the first output word.
  std::int64_t taps_;
  std::int64_t depth_ = 0;
  std::vector<Row> rows_;
  std::array<std::int32_t, kWidestPanel> totals_{};  // Of each channel's weights.
  std::array<std::int32_t, kWidestPanel> magnitudes_{};
  Panel panel_;
};

}  // namespace

std::int64_t panel_count(const isa::Compute& op, const isa::EngineShape& shape,
                         const Kernels& kernels) {
  return round_up(op.first_lane + op.channels, shape.lanes) / kernels.panel -
         op.first_lane / kernels.panel;
}

Panel pack_panel(const isa::Compute& op, std::int64_t index, const isa::EngineShape& shape,
                 std::span<const std::uint8_t> constants, const Kernels& kernels) {
  return Packer(op, index, shape, constants, kernels).pack();
}

isa::Compute without_geometry(isa::Compute op) {
  op.after = {};
  op.images = op.table_slot = 0;
  for (isa::View* view : {&op.input, &op.output, &op.residual}) *view = {.wide = view->wide};
  for (isa::Axis* axis : {&op.y, &op.x}) *axis = {.taps = axis->taps};
  return op;
}

}  // namespace ferry::emulator
