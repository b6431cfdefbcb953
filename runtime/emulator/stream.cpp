#include "emulator/stream.h"

#include <algorithm>
#include <cstring>

#include "isa/program.h"

namespace ferry::emulator {

PlaneStream::PlaneStream(const isa::Compute& op, const isa::EngineShape& shape,
                         std::span<const std::uint8_t> constants, std::int64_t plane)
    : op_(op), shape_(shape), depth_(op.input_words * shape.lanes) {
  const isa::Blocks blocks(op, shape);
  for (std::int64_t half = 0; half < 2; ++half) {
    const std::int64_t lane = plane * kLanes + half * kHalf;
    // A half with no channel reads the nearest block, and is then cleared.
    const auto block =
        std::clamp<std::int64_t>(lane / shape.columns - blocks.first, 0, blocks.count - 1);
    const std::uint8_t* stream = &constants[op.weights * isa::kBeatBytes + block * blocks.bytes];
    const std::int64_t column = lane % shape.columns;
    halves_[half] = {stream + column * isa::Requant::kBytes,
                     isa::has_weights(op) ? stream + blocks.header_bytes + column : nullptr,
                     op.opcode == isa::Opcode::convolve ? block / op.group_blocks * depth_ : 0};
  }
  for (std::int64_t lane = 0; lane < kLanes; ++lane) {
    const std::int64_t channel = plane * kLanes + lane - op.first_lane;
    exists_[lane] = static_cast<std::int8_t>(channel >= 0 && channel < op.channels ? -1 : 0);
  }
}

Channels PlaneStream::channels() const {
  Channels channels;
  for (std::int64_t lane = 0; lane < kLanes; ++lane) {
    if (exists_[lane] == 0) continue;
    const std::uint8_t* record =
        halves_[lane / kHalf].requants + lane % kHalf * isa::Requant::kBytes;
    channels[lane] = {true, isa::decode_requant({record, isa::Requant::kBytes})};
  }
  return channels;
}

void PlaneStream::clean(WeightRow& row) const {
  const WeightRow exists = exists_;
  for (std::int64_t lane = 0; lane < kLanes; ++lane) {
    row[lane] = static_cast<std::int8_t>(std::max<std::int8_t>(row[lane], -127) & exists[lane]);
  }
}

std::array<WeightRow, kQuad> PlaneStream::convolution_quad(std::int64_t tap,
                                                           std::int64_t lane) const {
  std::array<WeightRow, kQuad> rows{};
  for (std::int64_t half = 0; half < 2; ++half) {
    const std::int64_t input = lane - halves_[half].first_input;
    if (input < 0 || input >= depth_) continue;
    const std::uint8_t* from = halves_[half].tiles + (tap * depth_ + input) * shape_.columns;
    for (std::int64_t i = 0; i < kQuad; ++i) {
      std::memcpy(&rows[i][half * kHalf], from + i * shape_.columns, kHalf);
    }
  }
  for (WeightRow& row : rows) clean(row);
  return rows;
}

WeightRow PlaneStream::depthwise_row(std::int64_t tap) const {
  const std::int64_t offset =
      isa::depthwise_offset(op_, shape_, tap / op_.x.taps, tap % op_.x.taps);
  WeightRow row{};
  for (std::int64_t half = 0; half < 2; ++half) {
    std::memcpy(&row[half * kHalf], halves_[half].tiles + offset, kHalf);
  }
  clean(row);
  return row;
}

}  // namespace ferry::emulator
