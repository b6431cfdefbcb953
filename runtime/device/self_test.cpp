#include "device/self_test.h"

#include <algorithm>
#include <random>

#include "isa/geometry.h"

namespace ferry::device {
namespace {

// Seven planes of this size fit the smallest activation memory that a shape allows.
constexpr std::int64_t kSide = 6;
constexpr std::int64_t kPixels = kSide * kSide;

isa::View map(std::int64_t index, bool wide = false) {
  return {index * kPixels, 1, kSide, kPixels, kPixels, wide};
}

class Builder {
 public:
  Builder(const isa::EngineShape& shape, std::uint32_t seed) : shape_(shape), random_(seed) {}

  void transfer(isa::Opcode opcode, isa::Region region, std::int64_t first_map, std::int64_t maps) {
    const isa::Loop once{1, 0};
    test_.program.instructions.emplace_back(isa::Transfer{
        opcode, issued_, region, 0, first_map * kPixels, maps * kPixels, once, once, once});
    ++(opcode == isa::Opcode::load ? issued_.loads : issued_.stores);
  }

  void load_table() {
    isa::Transfer op = isa::table_load(std::ssize(test_.constants), 0, shape_);
    op.after = issued_;
    test_.program.instructions.emplace_back(op);
    ++issued_.loads;
    append_noise(test_.constants, isa::kTableBytes);
  }

  /// A padded 3x3 window. `shift` keeps most results clear of the clamps.
  void compute(isa::Opcode opcode, const isa::View& input, const isa::View& output,
               std::int64_t shift, const isa::View* residual = nullptr,
               isa::Finish finish = isa::Finish::linear) {
    isa::Compute op{opcode, issued_, input, output};
    op.three_taps = opcode != isa::Opcode::convolve;
    op.finish = finish;
    if (residual != nullptr) op.residual = *residual;
    op.has_residual = residual != nullptr;
    op.images = op.input_words = 1;
    op.y = op.x = {kSide, kSide, 3, 1, 1, 1};
    op.channels = shape_.lanes;
    op.group_blocks = shape_.lanes / shape_.columns;
    op.weights = std::ssize(test_.constants) / isa::kBeatBytes;
    op.pad_code = op.residual_zero = 0x80;
    op.high = output.wide ? 0xffff : 0xff;
    add_weights(op, shift);
    test_.program.instructions.emplace_back(op);
    ++issued_.computes;
  }

  SelfTest finish(std::int64_t output_maps) && {
    const std::int64_t map_bytes = kPixels * shape_.lanes;
    append_noise(test_.input, map_bytes);
    test_.program.sizes = {std::ssize(test_.constants), map_bytes, output_maps * map_bytes,
                           map_bytes};
    return std::move(test_);
  }

 private:
  void append_noise(std::vector<std::uint8_t>& bytes, std::int64_t count) {
    std::generate_n(std::back_inserter(bytes), count, [&] { return random_() >> 8; });
  }

  void add_weights(const isa::Compute& op, std::int64_t shift) {
    const isa::Blocks blocks(op, shape_);
    const auto between = [&](std::int64_t low, std::int64_t high) {
      return low + static_cast<std::int64_t>(random_() % (high - low));
    };
    for (std::int64_t block = 0; block < blocks.count; ++block) {
      for (std::int64_t column = 0; column < shape_.columns; ++column) {
        std::array<std::uint8_t, isa::Requant::kBytes> record{};
        isa::encode(isa::Requant{between(-64, 64), between(128, 256), between(64, 256),
                                 between(-64, 64), isa::centre(op.output.wide), shift,
                                 op.finish == isa::Finish::table ? 20 : 8,
                                 op.finish == isa::Finish::product ? 7 : 0},
                    record);
        test_.constants.insert(test_.constants.end(), record.begin(), record.end());
      }
      append_noise(test_.constants, blocks.bytes - blocks.header_bytes);
    }
  }

  isa::EngineShape shape_;
  std::mt19937 random_;
  isa::Waits issued_;  // Each instruction waits for all that came before.
  SelfTest test_;
};

}  // namespace

SelfTest make_self_test(const isa::EngineShape& shape, std::uint32_t seed) {
  using isa::Opcode;
  using isa::Region;
  const isa::View input = map(0);
  const isa::View wide = map(2, true);
  Builder builder(shape, seed);
  builder.transfer(Opcode::load, Region::input, 0, 1);
  builder.transfer(Opcode::store, Region::scratch, 0, 1);
  builder.transfer(Opcode::load, Region::scratch, 1, 1);
  builder.compute(Opcode::convolve, map(1), wide, 3);
  builder.compute(Opcode::convolve, wide, map(4), 17, &input);
  builder.compute(Opcode::max_pool, map(4), map(5), 0);
  builder.compute(Opcode::sum_pool, map(4), map(6), 2);
  builder.load_table();
  builder.compute(Opcode::depthwise, map(5), map(1), 5, nullptr, isa::Finish::table);
  const isa::View gate = map(1);
  builder.compute(Opcode::depthwise, map(6), map(0), 8, &gate, isa::Finish::product);
  builder.transfer(Opcode::store, Region::output, 0, 7);
  return std::move(builder).finish(7);
}

}  // namespace ferry::device
