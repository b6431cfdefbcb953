#include <algorithm>
#include <array>
#include <cmath>

#include "base/fail.h"
#include "graph/shapes.h"
#include "graph/windows.h"
#include "import/caffe/layers.h"

namespace ferry::import::caffe {
namespace {

using Role = Parameter::Role;
using Pair = std::array<std::int64_t, 2>;  // Height, then width.
using Numbers = google::protobuf::RepeatedField<std::uint32_t>;

Shape feature_map(const Site& site) {
  Shape shape = site.shape();
  if (shape.size() != 4) {
    fail(ErrorCode::unsupported, "its input is {}, but must have four axes", shape_text(shape));
  }
  return shape;
}

/// A setting that is given once, once for each axis, or as NAME_h and NAME_w.
Pair pair_of(std::string_view name, const Numbers& list, std::int64_t otherwise,
             std::optional<Pair> apart = {}) {
  if (apart && !list.empty()) {
    fail(ErrorCode::invalid_data, "gives its {0} both as one number and as {0}_h and {0}_w", name);
  }
  if (list.size() > 2) {
    fail(ErrorCode::unsupported, "has a {} for {} axes, and Ferry takes two", name, list.size());
  }
  return list.empty() ? apart.value_or(Pair{otherwise, otherwise}) : Pair{list[0], *list.rbegin()};
}

/// Of a convolution's or a pool's settings.
template <class Settings>
Window window_of(const Settings& given, Pair dilation = {1, 1}) {
  const auto apart = [](bool present, std::int64_t height, std::int64_t width) {
    return present ? std::optional(Pair{height, width}) : std::nullopt;
  };
  const Pair size = pair_of(
      "kernel", given.kernel_size(), 0,
      apart(given.has_kernel_h() || given.has_kernel_w(), given.kernel_h(), given.kernel_w()));
  const Pair stride = pair_of(
      "stride", given.stride(), 1,
      apart(given.has_stride_h() || given.has_stride_w(), given.stride_h(), given.stride_w()));
  const Pair pad =
      pair_of("pad", given.pad(), 0,
              apart(given.has_pad_h() || given.has_pad_w(), given.pad_h(), given.pad_w()));
  if (size[0] == 0 || size[1] == 0 || stride[0] == 0 || stride[1] == 0) {
    fail(ErrorCode::invalid_data, "has a kernel of {}x{} and a stride of {}x{}, but none may be 0",
         size[0], size[1], stride[0], stride[1]);
  }
  return {{size[0], stride[0], dilation[0], pad[0], pad[0]},
          {size[1], stride[1], dilation[1], pad[1], pad[1]}};
}

/// Caffe lays a deconvolution's filters out by input: [groups][inputs][outputs][taps].
std::vector<float> by_output(const SharedArray<float>& stored, std::int64_t groups,
                             std::int64_t inputs, std::int64_t outputs) {
  const std::int64_t taps = std::ssize(stored) / (groups * inputs * outputs);
  std::vector<float> filters;
  filters.reserve(stored.size());
  for (std::int64_t group = 0; group < groups; ++group) {
    for (std::int64_t output = 0; output < outputs; ++output) {
      for (std::int64_t input = 0; input < inputs; ++input) {
        const float* filter = stored.data() + ((group * inputs + input) * outputs + output) * taps;
        filters.insert(filters.end(), filter, filter + taps);
      }
    }
  }
  return filters;
}

/// A Conv or ConvTranspose for each bottom, all with the same filters.
template <class Op>
Values convolve(const Site& site) {
  constexpr bool kTransposed = std::is_same_v<Op, ConvTranspose>;
  const text::Convolution& given = site.layer.convolution_param();
  const std::int64_t channels = feature_map(site)[1];
  if (site.axis(given.axis()) != 1) fail(ErrorCode::unsupported, "its axis must be 1");
  const bool depthwise = site.layer.type().find("Depthwise") != std::string::npos;
  const std::int64_t groups = depthwise && !given.has_group() ? channels : given.group();
  const std::int64_t outputs = given.num_output();
  if (outputs == 0 || groups == 0 || channels % groups != 0 || outputs % groups != 0) {
    fail(ErrorCode::invalid_data, "cannot make a num_output of {} from {} channels in {} groups",
         outputs, channels, groups);
  }

  const Window window = window_of(given, pair_of("dilation", given.dilation(), 1));
  const std::int64_t inputs = channels / groups;
  const auto taps = [](const Slide& slide) {
    const auto size = static_cast<double>(slide.size);
    return kTransposed ? std::max(size / static_cast<double>(slide.stride), 1.0) : size;
  };
  std::vector<Parameter> wanted{
      {Role::filters,
       {kTransposed ? channels : outputs, kTransposed ? outputs / groups : inputs, window.y.size,
        window.x.size},
       static_cast<double>(inputs) * taps(window.y) * taps(window.x)}};
  if (given.bias_term()) wanted.push_back({Role::offsets, {outputs}});
  const std::vector<SharedArray<float>> learned = site.learned(wanted);

  Op op{window, {outputs, groups, learned[0]}};
  if (given.bias_term()) op.filters.bias = learned[1];
  if (kTransposed) {
    site.builder.reserve(site.layer.name(), learned[0].size() * sizeof(float));
    op.filters.weights = by_output(learned[0], groups, inputs, outputs / groups);
  }
  Values tops;
  for (const ValueId bottom : site.bottoms) tops.push_back(site.add(op, {bottom}));
  return tops;
}

/// Caffe rounds the number of windows up, and drops one that starts past the input only if there is
/// padding. Without any, it keeps that window, which holds nothing.
Slide rounded_up(const Slide& slide, std::int64_t input, bool padded) {
  const Slide result = pad_to_round_up(slide, input);
  if (!padded && result == slide && input > slide.size &&
      (input - slide.size) % slide.stride != 0) {
    fail(ErrorCode::unsupported,
         "its last window lies past an input of {}, where Caffe has no value to give\n"
         "set round_mode: FLOOR",
         input);
  }
  return result;
}

}  // namespace

Values convolution(const Site& site) { return convolve<Conv>(site); }

Values deconvolution(const Site& site) { return convolve<ConvTranspose>(site); }

Values pooling(const Site& site) {
  const text::Pooling& given = site.layer.pooling_param();
  const Shape in = feature_map(site);
  Window window = given.global_pooling() ? Window{{in[2]}, {in[3]}} : window_of(given);
  if (window.y.pad_before >= window.y.size || window.x.pad_before >= window.x.size) {
    fail(ErrorCode::invalid_data, "its pad must be less than its kernel");
  }
  // An average counts the padding that is asked for, but not what the rounding adds.
  const AveragePool::Margins counted{window.y.pad_before, window.x.pad_before, window.y.pad_after,
                                     window.x.pad_after};
  if (given.round_mode() == text::Pooling::CEIL && given.ceil_mode()) {
    const bool padded = counted.top + counted.left > 0;
    window = {rounded_up(window.y, in[2], padded), rounded_up(window.x, in[3], padded)};
  }
  if (given.pool() == text::Pooling::MAX) return site.apply(MaxPool{window});
  return site.apply(AveragePool{window, counted});
}

Values lrn(const Site& site) {
  const text::Lrn& given = site.layer.lrn_param();
  const std::int64_t size = given.local_size();
  if (size % 2 == 0) fail(ErrorCode::invalid_data, "its local_size is {}, but must be odd", size);
  if (given.norm_region() == text::Lrn::ACROSS_CHANNELS) {
    return site.apply(Lrn{size, given.alpha(), given.beta(), given.k()});
  }
  // Within a channel, Caffe takes k as 1.
  const ValueId x = site.bottoms[0];
  const std::int64_t pad = size / 2;
  const Slide slide{size, 1, 1, pad, pad};
  const ValueId squares = site.add(Binary{Binary::Kind::mul}, {x, x}, "square");
  const ValueId mean =
      site.add(AveragePool{{slide, slide}, {pad, pad, pad, pad}}, {squares}, "mean");
  const ValueId beta = site.builder.add_scalar(site.layer.name() + "/beta", given.beta());
  const ValueId norm =
      site.add(Binary{Binary::Kind::pow}, {site.affine(mean, given.alpha(), 1), beta}, "norm");
  return {site.add(Binary{Binary::Kind::div}, {x, norm})};
}

Values upsample(const Site& site) {
  const float factor = site.layer.upsample_param().scale();
  if (!(factor >= 1 && factor <= kMaxSlide) || factor != std::floor(factor)) {
    fail(ErrorCode::unsupported, "its scale is {}, but must be a whole number from 1", factor);
  }
  const auto whole = static_cast<std::int64_t>(factor);
  return site.apply(Upsample{whole, whole});
}

}  // namespace ferry::import::caffe
