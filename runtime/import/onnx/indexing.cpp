// Operators that pick elements by their indexes, or that find such indexes.

#include <algorithm>
#include <functional>

#include "graph/shapes.h"
#include "graph/windows.h"
#include "import/onnx/call.h"

namespace ferry::import::onnx {
namespace {

/// From [outer, size, inner], takes the rows that [outer or 1, count, 1] indexes name at run time.
ValueId take_rows(Call& call, const Symbol& data, const AxisSplit& split, const Symbol& indexes) {
  const ValueId rows = call.value(call.reshape(data, {split.outer, split.size, split.inner}));
  const ValueId spread = call.value(call.expand(indexes, {split.outer, 1, split.inner}));
  return call.add(GatherElements{1}, {rows, spread});
}

void gather(Call& call) {
  const Shape in = call.shape(0);
  const Shape indexes = call.shape(1);
  const std::int64_t axis = resolve_axis(call.integer("axis", 0), in.size());
  Shape shape = in;
  shape.insert(shape.erase(shape.begin() + axis), indexes.begin(), indexes.end());
  if (!call.input(1).constant) {
    const Symbol list = call.reshape(call.input(1), {1, element_count(indexes), 1});
    return call.give(
        call.add(Reshape{shape}, {take_rows(call, call.input(0), split_at(in, axis), list)}));
  }
  Gather op{axis, call.integers(1)};
  for (std::int64_t& index : op.indices) index += index < 0 ? in[axis] : 0;
  call.give(call.reshape(call.rearrange(op, {call.input(0)}), shape));
}

void gather_elements(Call& call) {
  const Shape in = call.shape(0);
  const std::int64_t axis = resolve_axis(call.integer("axis", 0), in.size());
  Slice covered = whole(call.shape(1));
  check_count("dimensions in its indexes", covered.shape.size(), std::ssize(in));
  covered.shape[axis] = in[axis];
  call.give(call.add(GatherElements{axis}, {call.add(covered, {call.value(0)}), call.value(1)}));
}

/// For each tuple of constant coordinates within `sizes`, its row among those of all `batches`.
Shape rows_of_constants(Call& call, const Shape& sizes, std::int64_t batches) {
  call.reserve(call.shape(1), 2 * sizeof(std::int64_t));
  const Shape coordinates = call.integers(1);
  Shape rows(coordinates.size() / sizes.size());
  auto next = coordinates.begin();
  for (std::int64_t i = 0; i < std::ssize(rows); ++i) {
    rows[i] = i / (std::ssize(rows) / batches);
    for (const std::int64_t size : sizes) {
      const std::int64_t index = *next++;
      if (index < -size || index >= size) malformed("takes element {} of {}", index, size);
      rows[i] = rows[i] * size + (index < 0 ? index + size : index);
    }
  }
  return rows;
}

/// For each tuple of coordinates that is computed at run time, its row within its batch.
ValueId rows_at_run_time(Call& call, const Shape& sizes) {
  Shape strides;
  for (std::int64_t axis = 0; axis < std::ssize(sizes); ++axis)
    strides.push_back(split_at(sizes, axis).inner);
  const auto list = [&](const Shape& numbers) {
    return call.value(Symbol::of({{std::ssize(numbers)}, SharedArray(numbers)}));
  };
  const ValueId given = call.value(1);
  const ValueId is_negative = call.add(Binary::Kind::greater, call.number(0), given);
  const ValueId forward =
      call.add(Where{}, {is_negative, call.add(Add{}, {given, list(sizes)}), given});
  return call.add(Reduce{Reduce::Kind::sum, {std::ssize(call.shape(1)) - 1}},
                  {call.add(Binary::Kind::mul, forward, list(strides))});
}

void gather_nd(Call& call) {
  const Shape in = call.shape(0);
  Shape shape = call.shape(1);
  check_shape(in);
  check_shape(shape);
  const std::int64_t first = call.integer("batch_dims", 0);
  if (first < 0 || first >= std::ssize(shape) || first + shape.back() > std::ssize(in) ||
      !std::equal(in.begin(), in.begin() + first, shape.begin())) {
    malformed("cannot index {} with {} after {} axes", shape_text(in), shape_text(shape), first);
  }
  const auto rest = in.begin() + first + shape.back();
  const Shape sizes(in.begin() + first, rest);
  const AxisSplit split{.outer = element_count(Shape(in.begin(), in.begin() + first)),
                        .size = element_count(sizes),
                        .inner = element_count(Shape(rest, in.end()))};
  shape.pop_back();
  const std::int64_t tuples = element_count(shape);
  shape.insert(shape.end(), rest, in.end());

  if (call.input(1).constant) {
    const Symbol rows = call.reshape(call.input(0), {split.outer * split.size, split.inner});
    const Gather op{0, rows_of_constants(call, sizes, split.outer)};
    return call.give(call.reshape(call.rearrange(op, {rows}), shape));
  }
  const Symbol rows = call.reshape(call.symbol(rows_at_run_time(call, sizes), ElementType::i64),
                                   {split.outer, tuples / split.outer, 1});
  call.give(call.add(Reshape{shape}, {take_rows(call, call.input(0), split, rows)}));
}

/// With constant indexes, as an assignment to a slice has, each row is picked from one of the two.
Symbol replace_rows(Call& call, const Shape& sizes, std::int64_t inner) {
  const Shape replaced = rows_of_constants(call, sizes, 1);
  const std::int64_t rows = element_count(sizes);
  call.reserve({rows}, sizeof(std::int64_t));
  Gather pick{0, all_axes(rows)};
  for (std::int64_t i = 0; i < std::ssize(replaced); ++i) pick.indices[replaced[i]] = rows + i;
  const Symbol both =
      call.rearrange(Concat{0}, {call.reshape(call.input(0), {rows, inner}),
                                 call.reshape(call.input(2), {std::ssize(replaced), inner})});
  return call.rearrange(std::move(pick), {both});
}

/// PyTorch's exporter writes a MaxUnpool as this, over zeros.
ValueId scatter_at_run_time(Call& call, const Shape& sizes, std::int64_t inner) {
  const Shape each{element_count(call.shape(2)) / inner, inner};
  ValueId places = call.add(Reshape{{each[0], 1}}, {rows_at_run_time(call, sizes)});
  if (inner > 1) {
    call.reserve({inner}, sizeof(std::int64_t));
    const ValueId within = call.value(Symbol::of({{inner}, SharedArray(all_axes(inner))}));
    places = call.add(
        Add{},
        {call.add(Binary::Kind::mul, places, call.number(static_cast<float>(inner))), within});
  }
  const MaxUnpool scatter{call.shape(0)};
  const ValueId placed = call.add(scatter, {call.value(call.reshape(call.input(2), each)), places});
  const ValueId data = call.value(0);
  const SharedArray<float> known = call.graph().values[data].constant;
  if (!known.empty() && std::ranges::count(known, 0.0F) == std::ssize(known)) return placed;
  const ValueId ones = call.add(Binary::Kind::equal, places, places);
  return call.add(Where{}, {call.add(scatter, {ones, places}), placed, data});
}

void scatter_nd(Call& call) {
  if (const std::string how = call.text("reduction", "none"); how != "none")
    unsupported("the reduction {}", how);
  const Shape in = call.shape(0);
  Shape updates = call.shape(1);
  check_shape(in);
  check_shape(updates);
  if (updates.empty() || updates.back() > std::ssize(in)) {
    malformed("cannot index {} with {}", shape_text(in), shape_text(updates));
  }
  const auto rest = in.begin() + updates.back();
  updates.pop_back();
  updates.insert(updates.end(), rest, in.end());
  if (updates != call.shape(2)) {
    malformed("needs updates of {}, but is given {}", shape_text(updates),
              shape_text(call.shape(2)));
  }
  const Shape sizes(in.begin(), rest);
  const std::int64_t inner = element_count(Shape(rest, in.end()));
  if (!call.input(1).constant) return call.give(scatter_at_run_time(call, sizes, inner));
  call.give(call.reshape(replace_rows(call, sizes, inner), in));
}

void top_k(Call& call) {
  call.ignore({"sorted"});
  const Shape count = call.has(1) ? call.integers(1) : Shape{call.required<std::int64_t>("k")};
  check_count("numbers for k", count.size(), 1);
  const TopK op{.axis = resolve_axis(call.integer("axis", -1), call.shape(0).size()),
                .count = count[0],
                .largest = call.flag("largest", true)};
  const ValueId x = call.value(0);
  const ValueId indexes = call.add(op, {x});
  call.give(call.add(GatherElements{op.axis}, {x, indexes}));
  call.give(call.symbol(indexes, ElementType::i64));
}

/// The smallest input of a MaxPool that gives this node's.
Shape unpooled_shape(Call& call) {
  Shape shape = call.shape(0);
  const auto kernel = call.required<Shape>("kernel_shape");
  const Shape strides = call.find<Shape>("strides").value_or(Shape(kernel.size(), 1));
  const Shape pads = call.find<Shape>("pads").value_or(Shape(2 * kernel.size(), 0));
  check_count("dimensions", shape.size(), std::ssize(kernel) + 2);
  check_count("strides", strides.size(), std::ssize(kernel));
  check_count("pads", pads.size(), 2 * std::ssize(kernel));
  for (std::size_t i = 0; i < kernel.size(); ++i) {
    const Slide slide{.size = kernel[i],
                      .stride = strides[i],
                      .pad_before = pads[i],
                      .pad_after = pads[i + kernel.size()]};
    shape[i + 2] = transposed_size(slide, shape[i + 2]);
  }
  return shape;
}

void max_unpool(Call& call) {
  const Shape least = unpooled_shape(call);
  const Shape wanted = call.has(2) ? call.integers(2) : least;
  check_count("sizes", wanted.size(), std::ssize(least));
  check_shape(wanted);
  const ValueId x = call.value(0);
  const ValueId places = call.value(1);
  // A MaxPool's indexes count in its input, whose shape is the one given here. For indexes from
  // outside the model, ONNX's own test has them count in the smallest shape instead.
  if (call.maker(places) != nullptr) return call.give(call.add(MaxUnpool{wanted}, {x, places}));
  const ValueId unpooled = call.add(MaxUnpool{least}, {x, places});
  Pad pad{.before = Shape(least.size(), 0), .after = wanted};
  std::ranges::transform(wanted, least, pad.after.begin(), std::minus());
  call.give(call.add(pad, {unpooled}));
}

}  // namespace

Handlers indexing_handlers() {
  return {{"Gather", gather},        {"GatherElements", gather_elements}, {"GatherND", gather_nd},
          {"MaxUnpool", max_unpool}, {"ScatterND", scatter_nd},           {"TopK", top_k}};
}

}  // namespace ferry::import::onnx
