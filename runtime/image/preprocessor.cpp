#include "image/preprocessor.h"

#include <algorithm>
#include <cmath>

#include "base/access.h"
#include "base/fail.h"
#include "image/convolve.h"
#include "image/decode.h"
#include "image/resize_plan.h"

namespace ferry::image {
namespace {

struct Workspace {
  Picture picture;
  Scratch halfway;
  Scratch resized;
};

/// Lends the calling thread's workspace, and keeps one huge picture from holding its memory.
class BorrowedWorkspace {
 public:
  BorrowedWorkspace() = default;
  ~BorrowedWorkspace() {
    workspace_.picture.trim();
    workspace_.halfway.trim();
  }
  BorrowedWorkspace(const BorrowedWorkspace&) = delete;
  BorrowedWorkspace& operator=(const BorrowedWorkspace&) = delete;

  Workspace& operator*() const { return workspace_; }

 private:
  static inline thread_local Workspace workspace_;
};

/// A resized picture as the model sees it: upright, and with its channels in the model's order.
struct View {
  const std::uint8_t* origin = nullptr;
  std::ptrdiff_t channel_step = 0;
  std::ptrdiff_t row_step = 0;
  std::ptrdiff_t column_step = 0;

  [[nodiscard]] std::uint8_t at(std::int64_t c, std::int64_t y, std::int64_t x) const {
    return origin[c * channel_step + y * row_step + x * column_step];
  }
};

void check_steps(const Preprocessing& steps, const InputSize& size) {
  if (size.channels != 1 && size.channels != 3) {
    fail(ErrorCode::invalid_argument, "the model takes {} channels, but pictures have 1 or 3",
         size.channels);
  }
  with_context("the model's input", [&] { check_picture_size(size.width, size.height); });
  for (const int side :
       {steps.resize_shorter, steps.resize_height, steps.resize_width, steps.crop}) {
    if (side >= 0 && side <= kMaxSide) continue;
    fail(ErrorCode::invalid_argument, "cannot resize or crop to {} pixels: the limit is {}", side,
         kMaxSide);
  }
  if ((steps.resize_height == 0) != (steps.resize_width == 0)) {
    fail(ErrorCode::invalid_argument, "cannot resize to {}x{} pixels", steps.resize_height,
         steps.resize_width);
  }

  InputSize result = size;
  if (steps.resize_shorter > 0) {
    // The longer side depends on the picture.
    if (size.height <= size.width) result.height = steps.resize_shorter;
    if (size.width <= size.height) result.width = steps.resize_shorter;
  } else if (steps.resize_height > 0) {
    result.height = steps.resize_height;
    result.width = steps.resize_width;
  }
  if (steps.crop > std::min(result.height, result.width)) {
    fail(ErrorCode::invalid_argument, "a crop of {} does not fit in a picture resized to {}x{}",
         steps.crop, result.height, result.width);
  }
  if (steps.crop > 0) result.height = result.width = steps.crop;
  if (result.height != size.height || result.width != size.width) {
    fail(ErrorCode::invalid_argument,
         "preprocessing gives {}x{} pixels, but the model takes {}x{}\nchange the resize or crop",
         result.height, result.width, size.height, size.width);
  }
}

void check_length(std::size_t given, std::size_t needed) {
  if (given == needed) return;
  fail(ErrorCode::invalid_argument, "a picture has {} values, but there is room for {}", needed,
       given);
}

/// Without a crop, resizing the shorter side suits only pictures of the model's proportions.
void check_proportions(const Image& image, const ResizePlan& plan, const InputSize& size) {
  std::int64_t height = std::ssize(plan.rows.runs);
  std::int64_t width = std::ssize(plan.columns.runs);
  if (plan.transpose) std::swap(height, width);
  if (height == size.height && width == size.width) return;
  const auto* file = std::get_if<std::filesystem::path>(&detail::Access::source_of(image));
  fail(ErrorCode::invalid_argument,
       "{}: resizing gives {}x{} pixels, but the model takes {}x{}\ncrop, or resize both sides",
       file != nullptr ? file->string() : "image", height, width, size.height, size.width);
}

/// Returns the picture resized and cropped, but not yet transposed.
Rows resize(Workspace& workspace, const ResizePlan& plan, bool antialias) {
  const Picture& picture = workspace.picture;
  const Filter& columns = plan.columns;
  const Filter& rows = plan.rows;
  const int width = static_cast<int>(columns.runs.size());
  const int height = static_cast<int>(rows.runs.size());
  const auto reserve = [&](Scratch& scratch, std::ptrdiff_t across, std::ptrdiff_t down) {
    const std::ptrdiff_t stride = across * picture.pixel_bytes();
    return Rows{scratch.reserve(stride * down), stride, picture.pixel_bytes()};
  };
  const Rows in = {picture.at(columns.begin, rows.begin), picture.stride(), picture.pixel_bytes()};
  const Rows out = reserve(workspace.resized, width, height);

  if (!antialias) {
    convolve_both(in, plan, workspace.resized.data());
  } else if (plan.rows_first) {
    const Rows halfway = reserve(workspace.halfway, columns.length, height);
    convolve_down(in, columns.length, rows, workspace.halfway.data());
    convolve_across(halfway, height, columns, workspace.resized.data());
  } else {
    const Rows halfway = reserve(workspace.halfway, width, rows.length);
    convolve_across(in, rows.length, columns, workspace.halfway.data());
    convolve_down(halfway, width, rows, workspace.resized.data());
  }
  return out;
}

View load(const Image& image, const Preprocessing& steps, const InputSize& size,
          Workspace& workspace) {
  std::optional<ResizePlan> plan;
  const auto make_plan = [&](const Layout& layout) {
    return plan.emplace(plan_resize(layout, steps, size.height, size.width)).region_read();
  };
  decode(image, workspace.picture, std::cref(make_plan));
  if (!plan) make_plan(workspace.picture.layout);
  check_proportions(image, *plan, size);
  if (size.channels == 1) workspace.picture.make_grey();

  const Rows resized = resize(workspace, *plan, steps.antialias);
  View view = {resized.first, 0, resized.stride, resized.pixel_bytes};
  if (plan->transpose) std::swap(view.row_step, view.column_step);
  if (resized.pixel_bytes == kColour) {
    view.origin += steps.bgr ? 2 : 0;
    view.channel_step = steps.bgr ? -1 : 1;
  }
  return view;
}

template <int kChannels>
void interleave(View view, InputSize size, std::uint8_t* out) {
  for (std::int64_t y = 0; y < size.height; ++y) {
    for (std::int64_t x = 0; x < size.width; ++x) {
#pragma GCC unroll 3
      for (int c = 0; c < kChannels; ++c) *out++ = view.at(c, y, x);
    }
  }
}

}  // namespace

Preprocessor::Preprocessor(const Preprocessing& steps, InputSize size)
    : steps_(steps), size_(size) {
  check_steps(steps, size);
  values_.resize(size.channels);
  // 1/255 is not a float, and dividing by 255 is what the frameworks do.
  const bool to_unit = steps.scale == 1.0F / 255;
  for (std::size_t c = 0; c < values_.size(); ++c) {
    for (int level = 0; level < 256; ++level) {
      const auto pixel = static_cast<float>(level);
      const float scaled = to_unit ? pixel / 255 : pixel * steps.scale;
      values_[c][level] = (scaled - steps.mean[c]) / steps.deviation[c];
      if (std::isfinite(values_[c][level])) continue;
      fail(ErrorCode::invalid_argument, "(pixel * {} - {}) / {} is not a finite number",
           steps.scale, steps.mean[c], steps.deviation[c]);
    }
  }
}

std::size_t Preprocessor::elements() const { return size_.channels * size_.height * size_.width; }

void Preprocessor::prepare(const Image& image, std::span<std::uint8_t> pixels) const {
  check_length(pixels.size(), elements());
  const BorrowedWorkspace workspace;
  const View view = load(image, steps_, size_, *workspace);
  (size_.channels == 1 ? interleave<1> : interleave<3>)(view, size_, pixels.data());
}

void Preprocessor::prepare(const Image& image, std::span<float> planes) const {
  check_length(planes.size(), elements());
  const BorrowedWorkspace workspace;
  const View view = load(image, steps_, size_, *workspace);
  float* out = planes.data();
  for (std::int64_t c = 0; c < size_.channels; ++c) {
    for (std::int64_t y = 0; y < size_.height; ++y) {
      for (std::int64_t x = 0; x < size_.width; ++x) *out++ = values_[c][view.at(c, y, x)];
    }
  }
}

}  // namespace ferry::image
