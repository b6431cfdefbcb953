// Operators that move elements and leave them as they are.

#include <algorithm>

#include "base/integers.h"
#include "graph/shapes.h"
#include "import/onnx/call.h"

namespace ferry::import::onnx {
namespace {

void give_reshaped(Call& call, Shape shape) {
  call.give(call.reshape(call.input(0), std::move(shape)));
}

void identity(Call& call) { call.give(call.input(0)); }

void dropout(Call& call) {
  call.ignore({"ratio", "seed", "is_test"});
  if (call.has(2) && call.scalar(2) != 0) unsupported("in training mode");
  identity(call);
}

void reshape(Call& call) {
  const Shape in = call.shape(0);
  Shape shape = call.integers(1);
  const bool zero_copies = !call.flag("allowzero");
  for (std::size_t axis = 0; axis < std::min(shape.size(), in.size()); ++axis) {
    if (shape[axis] == 0 && zero_copies) shape[axis] = in[axis];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    const std::int64_t rest = element_count(shape);
    *open = rest > 0 && element_count(in) % rest == 0 ? element_count(in) / rest : -1;
  }
  give_reshaped(call, shape);
}

void flatten(Call& call) {
  Shape in = call.shape(0);
  const std::int64_t given = call.integer("axis", 1);
  const std::int64_t axis = given == std::ssize(in) ? given : resolve_axis(given, in.size());
  in.push_back(1);
  const AxisSplit split = split_at(in, axis);
  give_reshaped(call, {split.outer, checked_multiply(split.size, split.inner)});
}

void squeeze(Call& call) {
  const Shape in = call.shape(0);
  const Shape axes = resolve_axes(call.list("axes", 1).value_or(Shape{}), in.size());
  Shape shape;
  for (std::int64_t axis = 0; axis < std::ssize(in); ++axis) {
    const bool goes = axes.empty() ? in[axis] == 1 : std::ranges::count(axes, axis) != 0;
    if (!goes) shape.push_back(in[axis]);
  }
  give_reshaped(call, shape);
}

void unsqueeze(Call& call) {
  Shape shape = call.shape(0);
  const Shape given = call.list("axes", 1).value_or(Shape{});
  Shape axes = resolve_axes(given, shape.size() + given.size());
  std::ranges::sort(axes);
  for (const std::int64_t axis : axes) shape.insert(shape.begin() + axis, 1);
  give_reshaped(call, shape);
}

void transpose(Call& call) {
  const Shape axes = all_axes(call.shape(0).size());
  const Shape order = call.find<Shape>("perm").value_or(Shape(axes.rbegin(), axes.rend()));
  call.give(call.rearrange(Transpose{resolve_axes(order, axes.size())}, {call.input(0)}));
}

void concat(Call& call) {
  const std::int64_t axis = resolve_axis(call.required<std::int64_t>("axis"), call.shape(0).size());
  std::vector<Symbol> parts;
  for (std::size_t i = 0; i < call.count(); ++i) {
    if (element_count(call.shape(i)) != 0) parts.push_back(call.input(i));
  }
  call.give(parts.empty() ? call.input(0) : call.rearrange(Concat{axis}, parts));
}

/// A graph has no empty values, but shape arithmetic does.
Symbol sliced(Call& call, const Symbol& source, const Slice& slice) {
  if (element_count(slice.shape) != 0) return call.rearrange(slice, {source});
  return {source.type, Tensor(source.type, slice.shape, {})};
}

void slice(Call& call) {
  const Shape in = call.shape(0);
  const Shape starts = call.list("starts", 1).value_or(Shape{});
  const Shape ends = call.list("ends", 2).value_or(Shape{});
  const Shape axes =
      resolve_axes(call.list("axes", 3).value_or(all_axes(starts.size())), in.size());
  const Shape steps = call.list("steps", 4).value_or(Shape(starts.size(), 1));
  check_count("ends", ends.size(), std::ssize(starts));
  check_count("axes", axes.size(), std::ssize(starts));
  check_count("steps", steps.size(), std::ssize(starts));

  Slice op = whole(in);
  for (std::size_t i = 0; i < axes.size(); ++i) {
    const std::int64_t size = in[axes[i]];
    if (steps[i] == 0) malformed("has a step of 0");
    if (size == 0) continue;
    const std::int64_t step = std::clamp(steps[i], -size, size);
    const auto place = [&](std::int64_t index, std::int64_t lowest) {
      return std::clamp(index < 0 ? index + size : index, lowest, step > 0 ? size : size - 1);
    };
    const std::int64_t start = place(starts[i], 0);
    const std::int64_t distance = step > 0 ? place(ends[i], 0) - start : start - place(ends[i], -1);
    op.starts[axes[i]] = start;
    op.steps[axes[i]] = step;
    op.shape[axes[i]] = divide_up(std::max<std::int64_t>(distance, 0), std::abs(step));
  }
  call.give(sliced(call, call.input(0), op));
}

void split(Call& call) {
  call.ignore({"num_outputs"});
  const Shape in = call.shape(0);
  const std::int64_t axis = resolve_axis(call.integer("axis", 0), in.size());
  const std::int64_t parts = std::ssize(call.operation().outputs);
  Shape sizes = call.list("split", 1).value_or(Shape{});
  if (sizes.empty()) {
    sizes.assign(parts, divide_up(in[axis], parts));
    sizes.back() = in[axis] - sizes[0] * (parts - 1);
  }
  check_count("sizes", sizes.size(), parts);
  Slice op = whole(in);
  for (const std::int64_t size : sizes) {
    op.shape[axis] = size;
    call.give(sliced(call, call.input(0), op));
    op.starts[axis] += size;
  }
  if (op.starts[axis] != in[axis])
    malformed("splits {} elements into {}", in[axis], op.starts[axis]);
}

void pad(Call& call) {
  const std::size_t rank = call.shape(0).size();
  const Shape axes = resolve_axes(call.has(3) ? call.integers(3) : all_axes(rank), rank);
  const Shape amounts = call.list("pads", 1).value_or(Shape{});
  check_count("pads", amounts.size(), 2 * std::ssize(axes));
  Pad op{Shape(rank, 0), Shape(rank, 0)};
  for (std::size_t i = 0; i < axes.size(); ++i) {
    op.before[axes[i]] = amounts[i];
    op.after[axes[i]] = amounts[i + axes.size()];
  }
  static const std::map<std::string, Pad::Kind> kinds = {{"constant", Pad::Kind::constant},
                                                         {"edge", Pad::Kind::edge},
                                                         {"reflect", Pad::Kind::reflect},
                                                         {"wrap", Pad::Kind::wrap}};
  const std::string mode = call.text("mode", "constant");
  if (!kinds.contains(mode)) unsupported("the mode {}", mode);
  op.kind = kinds.at(mode);
  if (op.kind != Pad::Kind::constant && !amounts.empty() && std::ranges::min(amounts) < 0) {
    unsupported("cropping in the mode {}", mode);
  }
  op.value = call.has(2) && call.constant(2).size() != 0 ? call.scalar(2) : call.real("value", 0);
  if (const std::optional<Coding>& coding = call.input(0).coding) {
    op.value = (op.value - coding->zero_point) * coding->scale;
  }
  call.give(call.rearrange(op, {call.input(0)}));
}

void expand(Call& call) { call.give(call.expand(call.input(0), call.integers(1))); }

void tile(Call& call) {
  const Shape repeats = call.integers(1);
  Shape shape = call.shape(0);
  check_count("repeats", repeats.size(), std::ssize(shape));
  Symbol result = call.input(0);
  for (std::int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (repeats[axis] == 1) continue;
    Shape copies = shape;
    copies.insert(copies.begin() + axis, 1);
    result = call.reshape(result, copies);
    copies[axis] = repeats[axis];
    shape[axis] = checked_multiply(shape[axis], repeats[axis]);
    result = call.reshape(call.expand(result, copies), shape);
  }
  call.give(result);
}

/// Reshapes to `split`, transposes, and reshapes to `joined`.
void shuffle(Call& call, Shape split, Shape order, Shape joined) {
  const Symbol parts = call.reshape(call.input(0), std::move(split));
  call.give(call.reshape(call.rearrange(Transpose{std::move(order)}, {parts}), std::move(joined)));
}

std::int64_t block_size(Call& call) {
  check_count("dimensions", call.shape(0).size(), 4);
  const auto block = call.required<std::int64_t>("blocksize");
  if (block < 1 || block > 1 << 15) malformed("has the blocksize {}", block);
  return block;
}

void depth_to_space(Call& call) {
  const std::int64_t b = block_size(call);
  const Shape in = call.shape(0);
  const std::int64_t channels = in[1] / (b * b);
  const Shape out{in[0], channels, in[2] * b, in[3] * b};
  if (call.text("mode", "DCR") == "CRD") {
    return shuffle(call, {in[0], channels, b, b, in[2], in[3]}, {0, 1, 4, 2, 5, 3}, out);
  }
  shuffle(call, {in[0], b, b, channels, in[2], in[3]}, {0, 3, 4, 1, 5, 2}, out);
}

void space_to_depth(Call& call) {
  const std::int64_t b = block_size(call);
  const Shape in = call.shape(0);
  const bool channels_first = call.text("mode", "DCR") == "CRD";
  shuffle(call, {in[0], in[1], in[2] / b, b, in[3] / b, b},
          channels_first ? Shape{0, 1, 3, 5, 2, 4} : Shape{0, 3, 5, 1, 2, 4},
          {in[0], in[1] * b * b, in[2] / b, in[3] / b});
}

}  // namespace

Handlers layout_handlers() {
  return {{"Concat", concat},
          {"DepthToSpace", depth_to_space},
          {"Dropout", dropout},
          {"Expand", expand},
          {"Flatten", flatten},
          {"Identity", identity},
          {"Pad", pad},
          {"Reshape", reshape},
          {"Slice", slice},
          {"SpaceToDepth", space_to_depth},
          {"Split", split},
          {"Squeeze", squeeze},
          {"Tile", tile},
          {"Transpose", transpose},
          {"Unsqueeze", unsqueeze}};
}

}  // namespace ferry::import::onnx
