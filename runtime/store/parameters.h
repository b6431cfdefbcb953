#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>

#include "ferry/preprocessing.h"
#include "graph/operators.h"

// The order in which a .ferry file holds each structure's fields, for reading and writing alike.
// Changing a list changes the format. Every field is named, so a new one fails to compile here.

namespace ferry::stored {

template <class Op>
requires std::is_empty_v<Op>
auto fields(Op& /*op*/) { return std::tie(); }

// clang-format off
#define FERRY_FIELDS(Type, ...)        \
  inline auto fields(Type& whole) {    \
    auto& [__VA_ARGS__] = whole;       \
    return std::tie(__VA_ARGS__);      \
  }

FERRY_FIELDS(Slide, size, stride, dilation, pad_before, pad_after)
FERRY_FIELDS(Window, y, x)
FERRY_FIELDS(Filters, outputs, groups, weights, bias, integers, scales)
FERRY_FIELDS(AveragePool::Margins, top, left, bottom, right)
FERRY_FIELDS(Sampling, size, step, offset)

FERRY_FIELDS(Conv, window, filters)
FERRY_FIELDS(ConvTranspose, window, filters)
FERRY_FIELDS(MaxPool, window)
FERRY_FIELDS(AveragePool, window, counted_padding)
FERRY_FIELDS(Upsample, y, x)
FERRY_FIELDS(Clip, low, high)
FERRY_FIELDS(LeakyRelu, slope)
FERRY_FIELDS(PRelu, slopes)
FERRY_FIELDS(BatchNormalization, scale, shift)
FERRY_FIELDS(Concat, axis)
FERRY_FIELDS(Gemm, outputs, weights, bias)
FERRY_FIELDS(Reshape, shape)
FERRY_FIELDS(Softmax, axis)
FERRY_FIELDS(LogSoftmax, axis)
FERRY_FIELDS(Unary, kind, alpha, beta)
FERRY_FIELDS(Binary, kind)
FERRY_FIELDS(Reduce, kind, axes, keep_axes)
FERRY_FIELDS(ArgMax, axis, keep_axis, last)
FERRY_FIELDS(Lrn, size, alpha, beta, bias)
FERRY_FIELDS(Transpose, order)
FERRY_FIELDS(Slice, starts, steps, shape)
FERRY_FIELDS(Gather, axis, indices)
FERRY_FIELDS(Pad, before, after, kind, value)
FERRY_FIELDS(Resize, kind, y, x, cubic_coefficient)

FERRY_FIELDS(Preprocessing, resize_shorter, resize_height, resize_width, crop,
             crop_rounds_down, interpolation, antialias, bgr, scale, mean, deviation)
#undef FERRY_FIELDS
// clang-format on

// The last value of each type that is stored as a small number.
constexpr bool last(bool /*any*/) { return true; }
constexpr auto last(Unary::Kind /*any*/) { return Unary::names.size() - 1; }
constexpr auto last(Binary::Kind /*any*/) { return Binary::names.size() - 1; }
constexpr auto last(Reduce::Kind /*any*/) { return Reduce::names.size() - 1; }
constexpr auto last(Pad::Kind /*any*/) { return Pad::Kind::wrap; }
constexpr auto last(Resize::Kind /*any*/) { return Resize::Kind::cubic; }
constexpr auto last(Interpolation /*any*/) { return Interpolation::bicubic; }

/// Calls `visit` on each number, list and array inside `whole`, in order.
template <class T, class Visit>
void for_each_field(T& whole, Visit& visit) {
  if constexpr (requires { fields(whole); }) {
    std::apply([&](auto&... field) { (for_each_field(field, visit), ...); }, fields(whole));
  } else if constexpr (requires { std::tuple_size<T>::value; }) {
    for (auto& element : whole) visit(element);
  } else {
    visit(whole);
  }
}

}  // namespace ferry::stored
