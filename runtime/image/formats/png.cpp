#include "image/formats/png.h"

#include <algorithm>
#include <new>

#include "base/fail.h"

namespace ferry::image {

void PngReader::read_header() {
  png = png_create_read_struct(
      PNG_LIBPNG_VER_STRING, nullptr,
      [](png_structp, png_const_charp message) { fail_damaged("PNG", message); },
      [](png_structp, png_const_charp /*warning*/) {});
  info = png_create_info_struct(png);
  if (info == nullptr) throw std::bad_alloc();
  png_set_read_fn(png, &rest_, [](png_structp self, png_bytep out, std::size_t size) {
    Bytes& rest = *static_cast<Bytes*>(png_get_io_ptr(self));
    if (size > rest.size()) fail_truncated("PNG");
    std::copy_n(rest.begin(), size, out);
    rest = rest.subspan(size);
  });
  png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX);  // Ours are checked below.
  // Of the optional chunks only EXIF matters, so text and profiles are not even inflated.
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
  png_set_keep_unknown_chunks(png, PNG_HANDLE_CHUNK_AS_DEFAULT,
                              reinterpret_cast<png_const_bytep>("eXIf"), 1);
  png_read_info(png, info);
  check_picture_size(png_get_image_width(png, info), png_get_image_height(png, info));
}

void PngReader::read_pixels(std::uint8_t* rows, std::size_t row_bytes) {
  const int passes = png_set_interlace_handling(png);
  png_read_update_info(png, info);
  if (png_get_rowbytes(png, info) != row_bytes) {
    fail(ErrorCode::internal, "libpng gives rows of {} bytes, not {}", png_get_rowbytes(png, info),
         row_bytes);
  }
  const std::size_t height = png_get_image_height(png, info);
  for (int pass = 0; pass < passes; ++pass) {
    for (std::size_t y = 0; y < height; ++y) png_read_row(png, rows + y * row_bytes, nullptr);
  }
  png_read_end(png, info);
}

void decode_png(Bytes bytes, Picture& picture, const Needs& needs) {
  PngReader reader(bytes);
  reader.read_header();
  png_structp png = reader.png;
  const int type = png_get_color_type(png, reader.info);
  const bool colour = (type & PNG_COLOR_MASK_COLOR) != 0 || needs.alpha;
  picture.stored_deep = png_get_bit_depth(png, reader.info) == 16;
  const bool deep = picture.stored_deep && needs.deep;
  png_set_expand(png);
  if (deep) {
    png_set_swap(png);  // To this machine's order.
  } else {
    png_set_scale_16(png);
  }
  if (colour) {
    if ((type & PNG_COLOR_MASK_COLOR) == 0) png_set_gray_to_rgb(png);
    png_set_filler(png, 0xFFFF, PNG_FILLER_AFTER);
  } else {
    png_set_strip_alpha(png);
  }
  picture.allocate(png_get_image_width(png, reader.info), png_get_image_height(png, reader.info),
                   pixel_bytes_of(colour, deep));
  reader.read_pixels(picture.at(0, 0), picture.stride());

  png_bytep exif = nullptr;
  png_uint_32 exif_size = 0;
  if (png_get_eXIf_1(png, reader.info, &exif_size, &exif) != 0) {
    picture.layout.orientation = exif_orientation({exif, exif_size});
  }
}

}  // namespace ferry::image
