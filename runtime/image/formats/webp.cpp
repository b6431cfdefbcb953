#include <webp/decode.h>
#include <webp/demux.h>

#include <algorithm>
#include <memory>

#include "image/formats/formats.h"

namespace ferry::image {

void decode_webp(Bytes bytes, Picture& picture, const Needs& /*needs*/) {
  const WebPData data = {bytes.data(), bytes.size()};
  WebPDemuxState state = WEBP_DEMUX_PARSE_ERROR;
  const std::unique_ptr<WebPDemuxer, decltype(&WebPDemuxDelete)> file(
      WebPDemuxPartial(&data, &state), WebPDemuxDelete);
  if (state == WEBP_DEMUX_PARSE_ERROR) fail_damaged("WebP", "its chunks are malformed");
  if (state != WEBP_DEMUX_DONE || !file) fail_truncated("WebP");

  // Iterators own nothing.
  WebPIterator frame{};
  if (WebPDemuxGetFrame(file.get(), 1, &frame) == 0) fail_damaged("WebP", "it has no frame");
  picture.allocate(WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_WIDTH),
                   WebPDemuxGetI(file.get(), WEBP_FF_CANVAS_HEIGHT), kColour);
  std::uint8_t* const canvas = picture.at(0, 0);
  if (frame.width != picture.layout.width || frame.height != picture.layout.height) {
    std::fill_n(canvas, picture.size(), 0);
  }
  // The demuxer has checked that the frame is on the canvas.
  std::uint8_t* const corner = picture.at(frame.x_offset, frame.y_offset);
  if (WebPDecodeRGBAInto(frame.fragment.bytes, frame.fragment.size, corner,
                         picture.size() - (corner - canvas),
                         static_cast<int>(picture.stride())) == nullptr) {
    fail_damaged("WebP", "its pixels cannot be decoded");
  }

  WebPChunkIterator exif{};
  if (WebPDemuxGetChunk(file.get(), "EXIF", 1, &exif) != 0) {
    picture.layout.orientation = exif_orientation({exif.chunk.bytes, exif.chunk.size});
  }
}

}  // namespace ferry::image
