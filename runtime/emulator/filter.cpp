#include "emulator/filter.h"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <iterator>
#include <limits>
#include <utility>

#include "emulator/pairing.h"
#include "emulator/stream.h"

namespace ferry::emulator {
namespace {

using Terms = std::vector<Term>;

constexpr std::int64_t kTermWeights = kQuad * kLanes;

Terms joined(const Terms& a, const Terms& b) {
  Terms both;
  std::ranges::set_union(a, b, std::back_inserter(both));
  return both;
}

/// What one pass over a plane's weights shows.
struct Survey {
  Channels channels;
  Terms terms;

  [[nodiscard]] std::int64_t largest_magnitude() const {
    return std::ranges::max(channels, {}, &Channel::weight_magnitude).weight_magnitude;
  }
};

/// Of the rows of weights in a plane.
class Totals {
 public:
  /// False if they are all 0.
  template <std::size_t kRows>
  bool add(const std::array<WeightRow, kRows>& rows) {
    int any = 0;
    for (std::int64_t lane = 0; lane < kLanes; ++lane) {
      std::int16_t total = 0, magnitude = 0;
      for (const WeightRow& row : rows) {
        total = static_cast<std::int16_t>(total + row[lane]);
        magnitude = static_cast<std::int16_t>(magnitude + std::abs(row[lane]));
      }
      totals_[lane] += total;
      magnitudes_[lane] += magnitude;
      any |= magnitude;
    }
    return any != 0;
  }

  void copy_to(Channels& channels) const {
    for (std::int64_t lane = 0; lane < kLanes; ++lane) {
      channels[lane].weight_total = totals_[lane];
      channels[lane].weight_magnitude = magnitudes_[lane];
    }
  }

 private:
  std::array<std::int32_t, kLanes> totals_{}, magnitudes_{};
};

/// F(4, 3)'s weight transform times 24, but for the last row. It grows a weight 144-fold at most.
template <class Row>
std::array<Row, kTileInputs> transformed(const Row& a, const Row& b, const Row& c) {
  constexpr std::int16_t kFactors[kTileInputs][3] = {{6, 0, 0}, {-4, -4, -4}, {-4, 4, -4},
                                                     {1, 2, 4}, {1, -2, 4},   {0, 0, 6}};
  std::array<Row, kTileInputs> rows;
  for (std::int64_t i = 0; i < kTileInputs; ++i) {
    const auto& [p, q, r] = kFactors[i];
    for (std::size_t k = 0; k < a.size(); ++k) {
      rows[i][k] = static_cast<std::int16_t>(p * a[k] + q * b[k] + r * c[k]);
    }
  }
  return rows;
}

/// Writes a quad's rows as [step][lane][kDepth].
template <int kDepth, class Weight>
void interleave(const std::array<WeightRow, kQuad>& rows, Weight* __restrict to) {
  for (int step = 0; step < kQuad / kDepth; ++step, to += kLanes * kDepth) {
    for (std::int64_t lane = 0; lane < kLanes; ++lane) {
#pragma GCC unroll 4
      for (int i = 0; i < kDepth; ++i)
        to[lane * kDepth + i] = Weight{rows[step * kDepth + i][lane]};
    }
  }
}

class Packer {
 public:
  Packer(const isa::Compute& op, const isa::EngineShape& shape,
         std::span<const std::uint8_t> constants, const Products& products, ThreadPool& pool)
      : op_(op),
        shape_(shape),
        constants_(constants),
        products_(products),
        pool_(pool),
        taps_(op.y.taps * op.x.taps),
        first_plane_(op.first_lane / kLanes),
        surveys_(divide_up(op.first_lane + op.channels, kLanes) - first_plane_) {
    filter_.reads.resize(isa::Blocks(op, shape).input_words * shape.lanes / kLanes);
    pool.for_each(std::ssize(surveys_),
                  [&](std::int64_t i) { surveys_[i] = survey(first_plane_ + i); });
  }

  Filter pack(const Allowance& for_winograd) && {
    switch (isa::reduction_of(op_)) {
      case isa::Reduction::weighted_sum:
        if (!try_winograd(for_winograd)) pack_convolution();
        break;
      case isa::Reduction::own_weighted_sum:
        pack_depthwise();
        break;
      case isa::Reduction::sum:
        add_lanewise_panels(Method::sum_pool);
        break;
      case isa::Reduction::largest:
        add_lanewise_panels(Method::max_pool);
        break;
    }
    const bool takes_codes = filter_.method == Method::quiet ||
                             (filter_.method == Method::bytes && !products_.signed_bytes);
    filter_.finishers.reserve(surveys_.size());
    for (const Survey& plane : surveys_) {
      filter_.finishers.emplace_back(op_, plane.channels, takes_codes ? 0 : origin_of(op_.input));
    }
    return std::move(filter_);
  }

 private:
  [[nodiscard]] PlaneStream stream_of(std::int64_t plane) const {
    return {op_, shape_, constants_, plane};
  }

  [[nodiscard]] std::array<WeightRow, kQuad> quad_of(const PlaneStream& stream, Term term) const {
    const std::uint32_t pixel = term / kPlaneQuads, taps = taps_;
    return stream.convolution_quad(pixel % taps,
                                   pixel / taps * kLanes + term % kPlaneQuads * kQuad);
  }

  [[nodiscard]] Survey survey(std::int64_t plane) const {
    const PlaneStream stream = stream_of(plane);
    Survey result{stream.channels()};
    Totals totals;
    if (op_.opcode == isa::Opcode::convolve) {
      const std::int64_t end = stream.end_input() / kQuad * taps_;
      for (auto term = static_cast<Term>(stream.first_input() / kQuad * taps_); term < end;
           ++term) {
        if (totals.add(quad_of(stream, term))) result.terms.push_back(term);
      }
    } else {
      WeightRow ones;
      ones.fill(1);
      for (std::int64_t tap = 0; tap < (op_.opcode == isa::Opcode::max_pool ? 1 : taps_); ++tap) {
        totals.add<1>({isa::has_weights(op_) ? stream.depthwise_row(tap) : ones});
      }
    }
    totals.copy_to(result.channels);
    return result;
  }

  [[nodiscard]] bool may_pass_32_bits(const Survey& plane) const {
    return op_.input.wide && isa::has_weights(op_) &&
           plane.largest_magnitude() * kWideOrigin > std::numeric_limits<std::int32_t>::max();
  }

  void add_lanewise_panels(Method method) {
    filter_.method = method;
    for (std::int64_t plane = first_plane_; const Survey& survey : surveys_) {
      filter_.reads[plane] = true;
      filter_.panels.push_back({.first_plane = plane++, .in_pieces = may_pass_32_bits(survey)});
    }
  }

  void pack_depthwise() {
    add_lanewise_panels(Method::depthwise);
    const std::int64_t count = round_up(taps_, 2) * kLanes;
    auto* next = filter_.weights.take<std::int16_t>(count * std::ssize(surveys_));
    for (Panel& panel : filter_.panels) {
      panel.weights = next;
      const PlaneStream stream = stream_of(panel.first_plane);
      for (std::int64_t tap = 0; tap < round_up(taps_, 2); ++tap) {
        next = std::ranges::copy(tap < taps_ ? stream.depthwise_row(tap) : WeightRow{}, next).out;
      }
    }
  }

  /// `terms` are in order, and count `taps` to a plane.
  void note_inputs(Panel& panel, const Terms& terms, std::int64_t taps) {
    const auto per_plane = static_cast<Term>(taps * kPlaneQuads);
    for (const Term term : terms) filter_.reads[term / per_plane] = true;
    if (terms.empty()) return;
    panel.first_input = terms.front() / per_plane;
    panel.end_input = terms.back() / per_plane + 1;
  }

  /// Planes share a panel while that adds few terms to any of them.
  std::vector<Terms> add_convolution_panels() {
    std::vector<Terms> all;
    for (auto next = surveys_.begin(); next != surveys_.end();) {
      Panel panel{.first_plane = first_plane_ + (next - surveys_.begin()), .planes = 0};
      Terms& terms = all.emplace_back();
      for (std::size_t needed = 0; next != surveys_.end() && panel.planes < products_.widest_panel;
           ++next, ++panel.planes) {
        Terms more = panel.planes > 0 ? joined(terms, next->terms) : next->terms;
        needed += next->terms.size();
        if (2 * more.size() * (panel.planes + 1) > 3 * needed) break;
        terms = std::move(more);
        panel.in_pieces |= may_pass_32_bits(*next);
      }
      // Its terms follow its weights, so that one prefetch brings both.
      panel.bytes = round_up<std::int64_t>(
          std::ssize(terms) * (panel.planes * kTermWeights + std::int64_t{sizeof(Term)}),
          sizeof(Sums));
      note_inputs(panel, terms, taps_);
      filter_.panels.push_back(panel);
    }
    return all;
  }

  [[nodiscard]] Method convolution_method() const {
    if (op_.input.wide) return Method::shorts;
    if (products_.of_bytes != nullptr) return Method::bytes;
    // The padding is the input's zero. Unless that is low, half of the codes are loud. And
    // short sums gain less than it costs to look for those.
    const bool may_be_quiet = (op_.pad_code & 0xff) <= kLargestQuietCode / 4 && taps_ <= 49 &&
                              surveys_.front().terms.size() >= 12;
    return products_.quiet != nullptr && may_be_quiet ? Method::quiet : Method::shorts;
  }

  void pack_convolution() {
    filter_.method = convolution_method();
    const std::vector<Terms> terms = add_convolution_panels();
    std::vector<std::int64_t> starts{0};
    for (const Panel& panel : filter_.panels) starts.push_back(starts.back() + panel.bytes);
    auto* weights = filter_.weights.take<std::int8_t>(starts.back());
    pool_.for_each(std::ssize(terms), [&](std::int64_t i) {
      pack_panel(filter_.panels[i], terms[i], weights + starts[i]);
    });
  }

  void pack_panel(Panel& panel, const Terms& terms, std::int8_t* weights) const {
    const std::int64_t term_bytes = panel.planes * kTermWeights;
    for (std::int64_t plane = 0; plane < panel.planes; ++plane) {
      const PlaneStream stream = stream_of(panel.first_plane + plane);
      for (std::int8_t* to = weights + plane * kTermWeights; const Term term : terms) {
        interleave<kQuad>(quad_of(stream, term), std::exchange(to, to + term_bytes));
      }
    }
    const std::span stored(reinterpret_cast<Term*>(weights + std::ssize(terms) * term_bytes),
                           terms.size());
    std::ranges::copy(terms, stored.begin());
    panel.weights = weights;
    panel.terms = stored;
    if (filter_.method == Method::quiet) panel.paired = pair_terms(stored, weights);
  }

  /// It makes 2.25 products an output, but of every quad that any tap or plane uses.
  bool try_winograd(const Allowance& allowance) {
    if (!allowance) return false;
    std::vector<bool> used(filter_.reads.size() * kPlaneQuads);
    std::int64_t direct_terms = 0;
    for (const Survey& plane : surveys_) {
      if (plane.largest_magnitude() * kNarrowOrigin >= 1 << (31 - kWinogradShift)) return false;
      for (const Term term : plane.terms) {
        used[term / (9 * kPlaneQuads) * kPlaneQuads + term % kPlaneQuads] = true;
      }
      direct_terms += std::ssize(plane.terms);
    }
    Terms terms;
    for (Term quad = 0; quad < std::ssize(used); ++quad) {
      if (used[quad]) terms.push_back(quad);
    }
    constexpr std::int64_t kTransformTerms = 3;  // What the transforms cost, beside the products.
    const std::int64_t planes = std::ssize(surveys_);
    const std::int64_t count = std::ssize(terms) * kTermWeights;
    if (3 * (std::ssize(terms) + kTransformTerms) * planes > direct_terms ||
        !allowance(planes * kTileProducts * count * std::int64_t{sizeof(std::int16_t)})) {
      return false;
    }

    filter_.method = Method::winograd;
    auto* weights = filter_.weights.take<std::int16_t>(planes * kTileProducts * count);
    filter_.shared_terms = std::move(terms);
    Panel panel{.terms = filter_.shared_terms, .bytes = count * std::int64_t{sizeof *weights}};
    note_inputs(panel, filter_.shared_terms, 1);
    for (std::int64_t plane = 0; plane < planes; ++plane) {
      panel.first_plane = first_plane_ + plane;
      panel.weights = weights + plane * kTileProducts * count;
      filter_.panels.push_back(panel);
    }
    pool_.for_each(planes, [&](std::int64_t plane) {
      const std::int64_t first = plane - plane % kWinogradPanels;
      pack_winograd(filter_.panels[plane],
                    weights + (first * kTileProducts + plane - first) * count,
                    std::min(kWinogradPanels, planes - first) * count);
    });
    return true;
  }

  void pack_winograd(const Panel& panel, std::int16_t* to, std::int64_t product_stride) const {
    using Quad = std::array<std::int16_t, kTermWeights>;
    const PlaneStream stream = stream_of(panel.first_plane);
    for (const Term term : panel.terms) {
      std::array<Quad, 9> taps;
      for (std::int64_t tap = 0; tap < 9; ++tap) {
        interleave<2>(stream.convolution_quad(tap, term * kQuad), taps[tap].data());
      }
      const std::array rows = {transformed(taps[0], taps[1], taps[2]),
                               transformed(taps[3], taps[4], taps[5]),
                               transformed(taps[6], taps[7], taps[8])};
      for (std::int64_t x = 0; x < kTileInputs; ++x) {
        const auto column = transformed(rows[0][x], rows[1][x], rows[2][x]);
        for (std::int64_t y = 0; y < kTileInputs; ++y) {
          std::memcpy(to + (y * kTileInputs + x) * product_stride, &column[y], sizeof(Quad));
        }
      }
      to += kTermWeights;
    }
  }

  const isa::Compute& op_;
  const isa::EngineShape& shape_;
  std::span<const std::uint8_t> constants_;
  const Products& products_;
  ThreadPool& pool_;
  std::int64_t taps_;
  std::int64_t first_plane_;
  std::vector<Survey> surveys_;
  Filter filter_;
};

}  // namespace

Filter pack_filter(const isa::Compute& op, const isa::EngineShape& shape,
                   std::span<const std::uint8_t> constants, const Products& products,
                   const Allowance& for_winograd, ThreadPool& pool) {
  return Packer(op, shape, constants, products, pool).pack(for_winograd);
}

isa::Compute without_geometry(isa::Compute op) {
  op.after = {};
  op.images = op.table_slot = 0;
  op.paired = false;
  for (isa::View* view : {&op.input, &op.output, &op.residual}) *view = {.wide = view->wide};
  for (isa::Axis* axis : {&op.y, &op.x}) *axis = {.taps = axis->taps};
  return op;
}

}  // namespace ferry::emulator
