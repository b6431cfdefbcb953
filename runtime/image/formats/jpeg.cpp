#include <cstdio>  // jpeglib.h needs it first.

#include <jpeglib.h>

#include <jerror.h>

#include <algorithm>
#include <array>

#include "base/fail.h"
#include "base/file.h"
#include "image/formats/formats.h"

namespace ferry::image {
namespace {

// Encoders write about ten. Each costs a pass over the picture, however small the file.
constexpr int kMaxScans = 500;

class JpegReader {
 public:
  JpegReader() {
    jpeg_.err = jpeg_std_error(&errors_);
    errors_.error_exit = on_error;
    errors_.emit_message = on_message;
    jpeg_.client_data = this;
    jpeg_create_decompress(&jpeg_);
    progress_.progress_monitor = on_progress;
    jpeg_.progress = &progress_;
  }
  ~JpegReader() { jpeg_destroy_decompress(&jpeg_); }
  JpegReader(const JpegReader&) = delete;
  JpegReader& operator=(const JpegReader&) = delete;

  void read(Bytes bytes, Picture& picture, const RegionChooser& choose_region) {
    jpeg_mem_src(&jpeg_, bytes.data(), bytes.size());
    jpeg_save_markers(&jpeg_, JPEG_APP0 + 1, 0xFFFF);
    jpeg_read_header(&jpeg_, TRUE);
    check_picture_size(jpeg_.image_width, jpeg_.image_height);
    const Layout layout = {static_cast<int>(jpeg_.image_width),
                           static_cast<int>(jpeg_.image_height), orientation()};
    picture.layout = layout;
    // A single Huffman scan knows when it is short of data, so it may lack the end marker.
    needs_end_marker_ = jpeg_has_multiple_scans(&jpeg_) || jpeg_.arith_code;

    if (jpeg_.out_color_space == JCS_RGB) jpeg_.out_color_space = JCS_EXT_RGBA;
    if (jpeg_.out_color_space == JCS_UNKNOWN) {
      fail(ErrorCode::unsupported, "is a JPEG image of {} channels, which Ferry does not read",
           jpeg_.num_components);
    }
    jpeg_start_decompress(&jpeg_);
    const Region all = {0, 0, layout.width, layout.height};
    picture.allocate(crop_columns(choose_region ? choose_region(layout) : all),
                     jpeg_.output_components);
    read_rows(picture);
    if (jpeg_.out_color_space == JCS_CMYK) convert_inks(picture);
  }

 private:
  [[nodiscard]] Orientation orientation() const {
    for (const auto* marker = jpeg_.marker_list; marker != nullptr; marker = marker->next) {
      const Bytes contents(marker->data, marker->data_length);
      if (text_of(contents).starts_with("Exif")) return exif_orientation(contents);
    }
    return {};
  }

  /// Returns the window that will be decoded, which holds `wanted`.
  Region crop_columns(Region wanted) {
    // Chroma is interpolated differently at a window's edge, so that must lie further out.
    constexpr int kMargin = 8;
    JDIMENSION left = std::max(wanted.x - kMargin, 0);
    JDIMENSION width = std::min<JDIMENSION>(wanted.x + wanted.width + kMargin, jpeg_.output_width);
    width -= left;
    // The smoothing of an unfinished progressive picture also looks at neighbouring blocks.
    if (jpeg_.progressive_mode && !all_coefficients_known()) {
      return {0, wanted.y, static_cast<int>(jpeg_.output_width), wanted.height};
    }
    jpeg_crop_scanline(&jpeg_, &left, &width);
    return {static_cast<int>(left), wanted.y, static_cast<int>(width), wanted.height};
  }

  [[nodiscard]] bool all_coefficients_known() const {
    return std::all_of(
        jpeg_.coef_bits, jpeg_.coef_bits + jpeg_.num_components,
        [](const auto& missing_bits) { return std::ranges::count(missing_bits, 0) == DCTSIZE2; });
  }

  void read_rows(Picture& picture) {
    const Region& window = picture.window();
    const JDIMENSION end = window.y + window.height;
    if (window.y > 0) jpeg_skip_scanlines(&jpeg_, window.y);
    while (jpeg_.output_scanline < end) {
      std::array<JSAMPROW, 4> rows{};
      const auto count = std::min<JDIMENSION>(rows.size(), end - jpeg_.output_scanline);
      for (JDIMENSION i = 0; i < count; ++i) {
        rows[i] = picture.at(window.x, jpeg_.output_scanline + i);
      }
      jpeg_read_scanlines(&jpeg_, rows.data(), count);
    }

    // Reaching the last row finds damage below the window. Skipping past it would read nothing.
    if (end == jpeg_.output_height) return;
    jpeg_skip_scanlines(&jpeg_, jpeg_.output_height - 1 - end);
    JSAMPARRAY last_row = jpeg_.mem->alloc_sarray(reinterpret_cast<j_common_ptr>(&jpeg_),
                                                  JPOOL_IMAGE, picture.stride(), 1);
    jpeg_read_scanlines(&jpeg_, last_row, 1);
  }

  /// Inks are stored inverted, as Photoshop began it. Colour profiles are ignored, as in Pillow.
  static void convert_inks(Picture& picture) {
    std::uint8_t* pixel = picture.at(picture.window().x, picture.window().y);
    for (const std::uint8_t* end = pixel + picture.size(); pixel != end; pixel += kColour) {
      for (int c = 0; c < 3; ++c) pixel[c] = (pixel[c] * pixel[3] + 127) / 255;
      pixel[3] = 0xFF;
    }
  }

  static JpegReader& self(j_common_ptr common) {
    return *static_cast<JpegReader*>(common->client_data);
  }

  [[noreturn]] static void on_error(j_common_ptr common) {
    if (self(common).ran_out_) fail_truncated("JPEG");
    const jpeg_error_mgr& error = *common->err;
    if (error.msg_code == JERR_BAD_PRECISION) {
      fail(ErrorCode::unsupported, "is a {}-bit JPEG, which Ferry does not read\nsave it in 8 bits",
           error.msg_parm.i[0]);
    }
    if (error.msg_code == JERR_SOF_UNSUPPORTED) {
      fail(ErrorCode::unsupported, "is a lossless or hierarchical JPEG, which Ferry does not read");
    }
    if (error.msg_code == JERR_IMAGE_TOO_BIG) {
      fail(ErrorCode::limit_exceeded, "the JPEG image is past the limit of {} pixels a side",
           error.msg_parm.i[0]);
    }
    if (error.msg_code == JERR_OUT_OF_MEMORY) throw std::bad_alloc();
    std::array<char, JMSG_LENGTH_MAX> message{};
    error.format_message(common, message.data());
    fail_damaged("JPEG", message.data());
  }

  /// libjpeg only warns when it makes pixels up.
  static void on_message(j_common_ptr common, int /*level*/) {
    switch (common->err->msg_code) {
      case JWRN_JPEG_EOF:
        self(common).ran_out_ = true;
        if (self(common).needs_end_marker_) on_error(common);
        break;
      case JWRN_HIT_MARKER:
      case JWRN_HUFF_BAD_CODE:
      case JWRN_MUST_RESYNC:
        on_error(common);
      default:
        break;
    }
  }

  static void on_progress(j_common_ptr common) {
    if (self(common).jpeg_.input_scan_number <= kMaxScans) return;
    fail(ErrorCode::limit_exceeded, "the JPEG image is past the limit of {} scans", kMaxScans);
  }

  jpeg_decompress_struct jpeg_{};
  jpeg_error_mgr errors_{};
  jpeg_progress_mgr progress_{};
  bool needs_end_marker_ = true;
  bool ran_out_ = false;
};

}  // namespace

void decode_jpeg(Bytes bytes, Picture& picture, const Needs& needs) {
  JpegReader().read(bytes, picture, needs.choose_region);
}

}  // namespace ferry::image
