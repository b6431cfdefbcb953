#include "compile/tables.h"

#include <algorithm>
#include <cmath>

#include "isa/geometry.h"

namespace ferry::compile {

static_assert(Lookup::kSegments == isa::kTableSegments &&
              Lookup::kOne == 1 << isa::kTableFractionBits &&
              Lookup::kReach * Lookup::kOne == isa::kTableReach);

double useful_reach(const Lookup& lookup, const Encoding& output, float scale, double unit) {
  if (!lookup.rises_below && !lookup.rises_above) return Lookup::kReach;
  const int steps = std::max(output.zero_point, output.largest_code() - output.zero_point);
  const double ends =
      std::max(std::abs(lookup.knots[0]), std::abs(lookup.knots[Lookup::kSegments]));
  // Past the table, the output moves from its last knot as far as the input does.
  const double beyond = steps * double{scale} / std::abs(lookup.gain) + ends / Lookup::kOne;
  return Lookup::kReach + beyond / unit;
}

ActivationTable table_for(const Lookup& lookup, const Encoding& output) {
  constexpr double kLargestReal = 1 << (23 - isa::kTableFractionBits);
  int shift = 0;
  while (shift < 30 &&
         useful_reach(lookup, output, std::ranges::max(output.scales), 1 << shift) > kLargestReal)
    ++shift;

  const auto knot = [&](std::int64_t index) {
    const std::int64_t middle = Lookup::kSegments / 2;
    const std::int64_t wanted = middle + (index - middle) * (std::int64_t{1} << shift);
    const std::int64_t nearest = std::clamp<std::int64_t>(wanted, 0, Lookup::kSegments);
    const bool rises = wanted < 0 ? lookup.rises_below : lookup.rises_above;
    return (lookup.knots[nearest] + (rises ? (wanted - nearest) * (1 << isa::kSegmentBits) : 0)) >>
           shift;
  };
  ActivationTable table{.unit = static_cast<double>(1 << shift)};
  for (std::int64_t i = 0; i < Lookup::kSegments; ++i) {
    table.segments.push_back({.value = knot(i), .rise = knot(i + 1) - knot(i)});
  }
  return table;
}

}  // namespace ferry::compile
