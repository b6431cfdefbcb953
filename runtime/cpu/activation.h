#pragma once

namespace ferry::cpu {

/// What a convolution can do to its sums before it stores them, which saves a pass over memory.
struct Activation {
  enum class Kind { none, clip, leaky, hard_swish, silu };
  Kind kind = Kind::none;
  float low = 0;  // Of a clip.
  float high = 0;
  float slope = 0;  // Of a leaky rectifier, below zero.
};

}  // namespace ferry::cpu
