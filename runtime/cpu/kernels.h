#pragma once

#include <cstdint>
#include <span>

#include "base/thread_pool.h"
#include "cpu/activation.h"
#include "graph/graph.h"

// One function an operator. Each relies on infer_shape() having accepted the node.
// compute() has Arithmetic::stable, and approximate() is what Arithmetic::fastest takes instead.

namespace ferry::cpu {

/// One sample of a value.
template <class T>
struct View {
  const Shape& shape;
  std::span<T> elements;
};

using In = View<const float>;
using Out = View<float>;

// convolution.cpp
void compute(const Conv& op, In x, Out y, ThreadPool& pool);
void compute(const ConvTranspose& op, In x, Out y, ThreadPool& pool);

/// As Edition::first sums it: with a product for every tap at every output, most of them by zero.
void compute_by_outputs(const ConvTranspose& op, In x, Out y, ThreadPool& pool);

// tiled.cpp. Pooling gives just what compute() does, for a window that WindowTiles suit.
bool is_dense(const Conv& op, const Shape& input);  // A Gemm, in all but name.
bool suits_tiles(const Conv& op, const Shape& input);
void compute_by_tiles(const Conv& op, const Activation& activation, In x, Out y, ThreadPool& pool);
void compute_by_tiles(const MaxPool& op, In x, Out y, ThreadPool& pool);

// dense.cpp. A Gemm takes a whole batch, so that its weights are read once.
void compute(const Gemm& op, std::span<const float> x, std::span<float> y, ThreadPool& pool);
/// The same by matrix-vector products. For a few rows, that beats repacking the weights.
void compute_row_by_row(const Gemm& op, std::span<const float> x, std::span<float> y,
                        ThreadPool& pool);
void compute(const MatMul& op, In a, In b, Out y, ThreadPool& pool);

// spatial.cpp
void compute(const MaxPool& op, In x, Out y, ThreadPool& pool);
void compute(const MaxPoolIndices& op, In x, Out y, ThreadPool& pool);
void compute(const AveragePool& op, In x, Out y, ThreadPool& pool);
void compute(const Resize& op, In x, Out y, ThreadPool& pool);

// elementwise.cpp
void compute(const Relu& op, In x, Out y);
void compute(const Clip& op, In x, Out y);
void compute(const LeakyRelu& op, In x, Out y);
void compute(const PRelu& op, In x, Out y);
void compute(const BatchNormalization& op, In x, Out y);
void compute(const Unary& op, In x, Out y);
void approximate(const Unary& op, In x, Out y);
void compute(const Lookup& op, In x, Out y);
void compute(const Add& op, In a, In b, Out y);
void compute(const Binary& op, In a, In b, Out y);
void compute(const Where& op, In condition, In a, In b, Out y);
void compute(const Quantize& op, In x, Out y);

// recurrent.cpp
void compute(const Recurrent& op, In x, In first_state, Out y);

// reduction.cpp
void compute(const GlobalAveragePool& op, In x, Out y);
void approximate(const GlobalAveragePool& op, In x, Out y);
void compute(const Reduce& op, In x, Out y);
void approximate(const Reduce& op, In x, Out y);
void compute(const ArgMax& op, In x, Out y);
void compute(const TopK& op, In x, Out y);
void compute(const CumSum& op, In x, Out y);
void compute(const Softmax& op, In x, Out y);
void approximate(const Softmax& op, In x, Out y);
void compute(const LogSoftmax& op, In x, Out y);
void compute(const Lrn& op, In x, Out y);

// long_softmax.cpp
bool has_many_long_rows(const Softmax& op, const Shape& shape);

/// For such a shape it is several times as fast, and differs in the last places.
void compute_by_rows(const Softmax& op, In x, Out y, ThreadPool& pool);

// movement.cpp
void compute(const Reshape& op, In x, Out y);
void compute(const Transpose& op, In x, Out y);
void compute(const Slice& op, In x, Out y);
void compute(const Gather& op, In x, Out y);
void compute(const GatherElements& op, In x, In indexes, Out y);
void compute(const MaxUnpool& op, In x, In places, Out y);
void compute(const Pad& op, In x, Out y);
void compute(const Upsample& op, In x, Out y);

/// Copies one input of a Concat to `start` along its axis.
void place(const Concat& op, In part, std::int64_t start, Out y);

}  // namespace ferry::cpu
