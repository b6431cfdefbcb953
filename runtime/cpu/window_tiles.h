#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/graph.h"

// Convolution and pooling with no inner loop over a window's edges. The inputs of a tile of outputs
// are copied, with their padding, and split by their remainders after the stride. Then each tap of
// the window lies at one offset from every output's "position", so a loop over positions can run
// from row to row without a break. The few positions between rows give results that are dropped.

namespace ferry::cpu {

class WindowTiles {
 public:
  /// The copy of a wide window with few taps would be mostly of inputs that it does not read.
  static bool suit(const Window& window);

  /// Cuts each plane of `output` into tiles of about `positions`.
  WindowTiles(const Window& window, const Shape& input, const Shape& output,
              std::int64_t positions);

  struct Tile {
    std::int64_t top = 0;
    std::int64_t left = 0;
    std::int64_t rows = 0;
    std::int64_t columns = 0;
    std::int64_t positions = 0;
    std::int64_t first_output = 0;  // In its plane.
  };

  [[nodiscard]] std::int64_t count() const { return y_.tiles * x_.tiles; }
  [[nodiscard]] Tile operator[](std::int64_t index) const;

  /// Positions from one row of a tile to the next.
  [[nodiscard]] std::int64_t row_pitch() const { return row_pitch_; }

  /// Of each tap of each channel, in the order of a filter's weights.
  [[nodiscard]] std::vector<std::int32_t> offsets(std::int64_t channels) const;

  /// Room for the copies of a tile's channels, with the padding in place, and for `results` floats
  /// after them. It lasts until the thread's next call.
  struct Room {
    float* inputs = nullptr;
    float* results = nullptr;
  };
  [[nodiscard]] Room make_room(std::int64_t channels, float padding, std::int64_t results) const;

  /// Copies the inputs that `tile` reads from `channels` planes. It leaves the padding alone.
  void copy_inputs(const Tile& tile, const float* planes, std::int64_t channels, float* to) const;

  /// Copies the result at each of the tile's positions to its output.
  void copy_results(const Tile& tile, const float* results, float* plane) const;

 private:
  struct Axis {
    Axis(const Slide& along, std::int64_t input_size, std::int64_t output_size);
    void cut(std::int64_t longest, std::int64_t multiple);

    /// The places of one phase's copy that are not padding, and the input of the first.
    struct Inside {
      std::int64_t first = 0;
      std::int64_t count = 0;
      std::int64_t input = 0;
    };
    [[nodiscard]] Inside inside(std::int64_t start, std::int64_t size, std::int64_t phase) const;

    Slide slide;
    std::int64_t inputs;
    std::int64_t outputs;
    std::int64_t halo;                 // How many places more than outputs a phase's copy has.
    std::vector<std::int64_t> phases;  // The remainders after the stride that taps have.
    std::int64_t tile_size = 0;
    std::int64_t tiles = 0;
  };

  Axis y_;
  Axis x_;
  bool padded_;
  std::int64_t row_pitch_ = 0;
  std::int64_t phase_pitch_ = 0;
  std::int64_t channel_pitch_ = 0;
};

}  // namespace ferry::cpu
