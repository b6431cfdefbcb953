#include "image/formats/avcodec.h"

extern "C" {
#include <libavcodec/avcodec.h>
#include <libavutil/pixdesc.h>
}

#include <algorithm>
#include <bit>
#include <climits>
#include <vector>

#include "base/on_demand.h"
#include "base/owned.h"

namespace ferry::image {
namespace {

const OnDemandLibrary& libavcodec() {
  static const OnDemandLibrary library(FERRY_LIBAVCODEC, "reading BMP and PNM");
  return library;
}

#define AV_FUNCTION(name) FERRY_FUNCTION(libavcodec(), name)

/// How a frame's pixels are laid out, with red, green and blue, or grey, first.
AVPixFmtDescriptor describe_pixels(const AVFrame& frame, std::span<const std::uint32_t> masks) {
  AVPixFmtDescriptor pixels =
      *AV_FUNCTION(av_pix_fmt_desc_get)(static_cast<AVPixelFormat>(frame.format));
  if (!masks.empty()) pixels.nb_components = masks.size();
  for (std::size_t c = 0; c < masks.size(); ++c) {
    const int bits = std::clamp(std::popcount(masks[c]), 1, 16);
    pixels.comp[c] = {.step = pixels.comp[0].step,
                      .shift = static_cast<int>(std::bit_width(masks[c] | 1)) - bits,
                      .depth = bits};
  }
  return pixels;
}

void copy_frame(const AVFrame& frame, const AVPixFmtDescriptor& pixels, Picture& picture,
                const Needs& needs) {
  const bool indexed = (pixels.flags & AV_PIX_FMT_FLAG_PAL) != 0;
  const int channels = indexed ? 3 : pixels.nb_components;
  picture.stored_deep = pixels.comp[0].depth > 8;
  picture.allocate(frame.width, frame.height,
                   pixel_bytes_of(channels > 1, picture.stored_deep && needs.deep));
  picture.clear();

  const auto read_line = AV_FUNCTION(av_read_image_line2);
  std::vector<std::uint16_t> line(frame.width);
  for (int y = 0; y < frame.height; ++y) {
    for (int c = 0; c < channels; ++c) {
      const int component = indexed ? 0 : c;
      read_line(line.data(), const_cast<const std::uint8_t**>(frame.data), frame.linesize, &pixels,
                0, y, component, frame.width, /*read_pal_component=*/0, sizeof line[0]);
      if (indexed) {
        for (std::uint16_t& sample : line) sample = frame.data[1][4 * sample + 2 - c];  // BGRA.
      } else if (frame.format == AV_PIX_FMT_MONOWHITE) {
        for (std::uint16_t& sample : line) sample ^= 1;
      }
      picture.put(0, y, c,
                  {.first = line.data(),
                   .count = line.size(),
                   .white = (1U << pixels.comp[component].depth) - 1});
    }
  }
}

}  // namespace

void decode_with_avcodec(const char* decoder, std::string_view format, Bytes file, Picture& picture,
                         const Needs& needs, std::span<const std::uint32_t> masks) {
  if (file.size() > INT_MAX - AV_INPUT_BUFFER_PADDING_SIZE) {
    fail(ErrorCode::limit_exceeded, "the {} image is past the limit of 2 GiB", format);
  }
  const AVCodec* codec = AV_FUNCTION(avcodec_find_decoder_by_name)(decoder);
  if (codec == nullptr) fail(ErrorCode::unsupported, "{} cannot read {}", FERRY_LIBAVCODEC, format);
  const auto context =
      own(AV_FUNCTION(avcodec_alloc_context3)(codec), AV_FUNCTION(avcodec_free_context));
  const auto packet = own(AV_FUNCTION(av_packet_alloc)(), AV_FUNCTION(av_packet_free));
  const auto frame = own(AV_FUNCTION(av_frame_alloc)(), AV_FUNCTION(av_frame_free));
  // Keeps this decoder quiet, and leaves the log's level to the program.
  context->log_level_offset = AV_LOG_TRACE;
  packet->data = const_cast<std::uint8_t*>(file.data());  // It is copied, with padding.
  packet->size = static_cast<int>(file.size());

  int status = AV_FUNCTION(avcodec_open2)(context.get(), codec, nullptr);
  if (status >= 0) status = AV_FUNCTION(avcodec_send_packet)(context.get(), packet.get());
  if (status >= 0) status = AV_FUNCTION(avcodec_receive_frame)(context.get(), frame.get());
  if (status == AVERROR(ENOMEM)) throw std::bad_alloc();
  if (status < 0) fail(ErrorCode::invalid_data, "the {} image is truncated or damaged", format);
  copy_frame(*frame, describe_pixels(*frame, masks), picture, needs);
}

}  // namespace ferry::image
