#include <gif_lib.h>

#include <algorithm>
#include <vector>

#include "image/formats/formats.h"

// Through giflib, since libavcodec drops the colour of transparent pixels, which Pillow keeps, and
// makes up the rest of a file that is cut short.

namespace ferry::image {
namespace {

class GifReader {
 public:
  explicit GifReader(Bytes bytes) : rest_(bytes) {
    int error = 0;
    gif_ = DGifOpen(this, supply, &error);
    if (gif_ == nullptr) fail_with(error);
  }
  ~GifReader() {
    int ignored = 0;
    DGifCloseFile(gif_, &ignored);
  }
  GifReader(const GifReader&) = delete;
  GifReader& operator=(const GifReader&) = delete;

  void read(Picture& picture) {
    find_first_frame();
    const GifImageDesc& frame = gif_->Image;
    check_picture_size(frame.Width, frame.Height);
    // Browsers and Pillow let a frame enlarge the canvas.
    picture.allocate(std::max(gif_->SWidth, frame.Left + frame.Width),
                     std::max(gif_->SHeight, frame.Top + frame.Height), kColour);
    if (frame.Width != picture.layout.width || frame.Height != picture.layout.height) {
      const std::vector<GifPixelType> blank(picture.layout.width, std::max(transparent_, 0));
      for (int y = 0; y < picture.layout.height; ++y) paint(blank, picture.at(0, y));
    }

    std::vector<GifPixelType> indexes(frame.Width);
    const auto read_rows = [&](int first, int step) {
      for (int y = first; y < frame.Height; y += step) {
        check(DGifGetLine(gif_, indexes.data(), frame.Width));
        paint(indexes, picture.at(frame.Left, frame.Top + y));
      }
    };
    if (!frame.Interlace) return read_rows(0, 1);
    read_rows(0, 8);
    for (int step = 8; step > 1; step /= 2) read_rows(step / 2, step);
  }

 private:
  void find_first_frame() {
    for (;;) {
      GifRecordType record = UNDEFINED_RECORD_TYPE;
      check(DGifGetRecordType(gif_, &record));
      if (record == IMAGE_DESC_RECORD_TYPE) return check(DGifGetImageDesc(gif_));
      if (record != EXTENSION_RECORD_TYPE) fail_damaged("GIF", "it has no frame");

      int code = 0;
      GifByteType* block = nullptr;
      check(DGifGetExtension(gif_, &code, &block));
      GraphicsControlBlock control{};
      if (code == GRAPHICS_EXT_FUNC_CODE && block != nullptr &&
          DGifExtensionToGCB(block[0], block + 1, &control) == GIF_OK) {
        transparent_ = control.TransparentColor;
      }
      while (block != nullptr) check(DGifGetExtensionNext(gif_, &block));
    }
  }

  void paint(const std::vector<GifPixelType>& indexes, std::uint8_t* pixel) const {
    const ColorMapObject* map = gif_->Image.ColorMap ? gif_->Image.ColorMap : gif_->SColorMap;
    for (const GifPixelType index : indexes) {
      GifColorType colour = {index, index, index};
      if (map != nullptr) colour = index < map->ColorCount ? map->Colors[index] : GifColorType{};
      set_colour(pixel, colour.Red, colour.Green, colour.Blue, index == transparent_ ? 0 : 0xFF);
      pixel += kColour;
    }
  }

  static int supply(GifFileType* gif, GifByteType* out, int size) {
    GifReader& self = *static_cast<GifReader*>(gif->UserData);
    if (static_cast<std::size_t>(size) > self.rest_.size()) {
      self.ran_out_ = true;
      return 0;
    }
    std::copy_n(self.rest_.begin(), size, out);
    self.rest_ = self.rest_.subspan(size);
    return size;
  }

  void check(int status) const {
    if (status != GIF_OK) fail_with(gif_->Error);
  }

  [[noreturn]] void fail_with(int error) const {
    if (ran_out_) fail_truncated("GIF");
    const char* cause = GifErrorString(error);
    fail_damaged("GIF", cause != nullptr ? cause : "it cannot be decoded");
  }

  Bytes rest_;
  bool ran_out_ = false;
  int transparent_ = NO_TRANSPARENT_COLOR;
  GifFileType* gif_ = nullptr;
};

}  // namespace

void decode_gif(Bytes bytes, Picture& picture, const Needs& /*needs*/) {
  GifReader(bytes).read(picture);
}

}  // namespace ferry::image
