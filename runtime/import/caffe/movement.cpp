#include <algorithm>

#include "base/fail.h"
#include "base/integers.h"
#include "graph/shapes.h"
#include "import/caffe/layers.h"

namespace ferry::import::caffe {
namespace {

/// `shape`, with `middle` in place of its axes [first, end).
Shape spliced(const Shape& shape, std::int64_t first, std::int64_t end, Shape middle) {
  if (first < 0 || first > end || end > std::ssize(shape)) {
    fail(ErrorCode::invalid_data, "its input is {}, which has no axes {} to {}", shape_text(shape),
         first, end - 1);
  }
  middle.insert(middle.begin(), shape.begin(), shape.begin() + first);
  middle.insert(middle.end(), shape.begin() + end, shape.end());
  return middle;
}

}  // namespace

Values concat(const Site& site) {
  const text::Concat& given = site.layer.concat_param();
  const std::int64_t axis =
      given.has_concat_dim() ? std::int64_t{given.concat_dim()} : given.axis();
  return {site.add(Concat{site.axis(axis)}, site.bottoms)};
}

Values slice(const Site& site) {
  const text::Slice& given = site.layer.slice_param();
  const std::int64_t axis =
      site.axis(given.has_slice_dim() ? std::int64_t{given.slice_dim()} : given.axis());
  const std::int64_t size = site.shape()[axis];
  const std::int64_t parts = site.layer.top_size();
  Shape ends(given.slice_point().begin(), given.slice_point().end());
  if (ends.empty()) {
    if (size % parts != 0)
      fail(ErrorCode::invalid_data, "cannot cut {} into {} equal parts", size, parts);
    for (std::int64_t part = 1; part < parts; ++part) ends.push_back(size / parts * part);
  }
  check_count("slice points", ends.size(), parts - 1);
  ends.push_back(size);

  Values tops;
  Slice part = whole(site.shape());
  for (const std::int64_t end : ends) {
    if (end <= part.starts[axis] || end > size) {
      fail(ErrorCode::invalid_data, "its slice points must rise, between 0 and {}", size);
    }
    part.shape[axis] = end - part.starts[axis];
    tops.push_back(site.add(part, {site.bottoms[0]}, std::to_string(tops.size())));
    part.starts[axis] = end;
  }
  return tops;
}

Values crop(const Site& site) {
  const text::Crop& given = site.layer.crop_param();
  const Shape in = site.shape(0);
  const Shape model = site.shape(1);
  check_count("axes in its second input", model.size(), std::ssize(in));
  const auto first = static_cast<int>(site.axis(given.axis()));
  if (given.offset_size() > 1) check_count("offsets", given.offset_size(), std::ssize(in) - first);

  Slice part = whole(in);
  for (int axis = first; axis < std::ssize(in); ++axis) {
    part.shape[axis] = model[axis];
    if (given.offset().empty()) continue;
    part.starts[axis] = given.offset(given.offset_size() == 1 ? 0 : axis - first);
  }
  return site.apply(part);
}

Values flatten(const Site& site) {
  const Shape in = site.shape();
  const std::int64_t first = site.axis(site.layer.flatten_param().axis());
  const std::int64_t end = site.axis(site.layer.flatten_param().end_axis()) + 1;
  Shape shape = spliced(in, first, end, {1});
  shape[first] = element_count(in) / element_count(shape);
  return site.apply(Reshape{shape});
}

Values reshape(const Site& site) {
  const text::Reshape& given = site.layer.reshape_param();
  const Shape in = site.shape();
  const std::int64_t first = given.axis() < 0 ? std::ssize(in) + given.axis() + 1 : given.axis();
  const std::int64_t end = given.num_axes() == -1 ? std::ssize(in) : first + given.num_axes();
  Shape shape = spliced(in, first, end, {given.shape().dim().begin(), given.shape().dim().end()});

  // 0 keeps the input's size, and one -1 takes what is left.
  for (std::size_t axis = 0; axis < std::min(shape.size(), in.size()); ++axis) {
    if (shape[axis] == 0) shape[axis] = in[axis];
  }
  if (const auto open = std::ranges::find(shape, -1); open != shape.end()) {
    *open = 1;
    check_shape(shape);
    *open = divide_up(element_count(in), element_count(shape));
  }
  return site.apply(Reshape{shape});
}

Values permute(const Site& site) {
  const auto& given = site.layer.permute_param().order();
  Shape order(given.begin(), given.end());
  for (std::int64_t axis = 0; axis < std::ssize(site.shape()); ++axis) {
    if (std::ranges::count(order, axis) == 0) order.push_back(axis);
  }
  return site.apply(Transpose{order});
}

Values shuffle_channel(const Site& site) {
  const Shape in = site.shape();
  const std::int64_t channels = in[site.axis(1)];
  const std::int64_t groups = site.layer.shuffle_channel_param().group();
  if (groups == 0 || channels % groups != 0) {
    fail(ErrorCode::invalid_data, "cannot put {} channels in {} groups", channels, groups);
  }
  const Reshape grouping{{in[0], groups, channels / groups, split_at(in, 1).inner}};
  const ValueId grouped = site.add(grouping, site.bottoms, "group");
  return {site.add(Reshape{in}, {site.add(Transpose{{0, 2, 1, 3}}, {grouped})}, "ungroup")};
}

Values tile(const Site& site) {
  const text::Tile& given = site.layer.tile_param();
  Shape shape = site.shape();
  const std::int64_t axis = site.axis(given.axis());
  if (given.tiles() < 1) fail(ErrorCode::invalid_data, "needs at least 1 for its tiles");

  // A new axis of size 1, which a step of 0 repeats.
  Slice repeat = whole(spliced(shape, axis, axis, {1}));
  const ValueId raised = site.add(Reshape{repeat.shape}, site.bottoms, "raise");
  repeat.steps[axis] = 0;
  repeat.shape[axis] = given.tiles();
  shape[axis] *= given.tiles();
  return {site.add(Reshape{shape}, {site.add(repeat, {raised})}, "merge")};
}

}  // namespace ferry::import::caffe
