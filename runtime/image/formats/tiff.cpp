#include <tiffio.h>

#include <algorithm>
#include <array>
#include <bit>
#include <cstdio>
#include <memory>
#include <vector>

#include "base/fail.h"
#include "base/on_demand.h"
#include "image/formats/formats.h"

namespace ferry::image {
namespace {

static_assert(std::endian::native == std::endian::little, "libtiff packs pixels as ABGR words");

const OnDemandLibrary& libtiff() {
  static const OnDemandLibrary library(FERRY_LIBTIFF, "reading TIFF");
  return library;
}

#define TIFF_FUNCTION(name) FERRY_FUNCTION(libtiff(), TIFF##name)

/// The bytes as a file for libtiff, and what went wrong with them.
struct Stream {
  Bytes bytes;
  toff_t position = 0;
  bool ran_out = false;
  std::array<char, 1024> error = {};  // The size that libtiff writes.

  static Stream& of(thandle_t handle) { return *static_cast<Stream*>(handle); }

  static tmsize_t read(thandle_t handle, void* out, tmsize_t size) {
    Stream& self = of(handle);
    const Bytes rest = self.bytes.subspan(std::min<toff_t>(self.position, self.bytes.size()));
    const tmsize_t count = std::min(size, std::ssize(rest));
    std::copy_n(rest.begin(), count, static_cast<std::uint8_t*>(out));
    self.position += count;
    self.ran_out |= count < size;
    return count;
  }

  static toff_t seek(thandle_t handle, toff_t offset, int whence) {
    Stream& self = of(handle);
    if (whence == SEEK_CUR) offset += self.position;
    if (whence == SEEK_END) offset += self.bytes.size();
    return self.position = offset;
  }

  [[noreturn]] void fail_reading() const {
    if (ran_out) fail_truncated("TIFF");
    fail_damaged("TIFF", error[0] != '\0' ? error.data() : "it cannot be decoded");
  }
};

TIFF* open(Stream& stream) {
  const auto open_with = [&](auto function, auto... options) {
    return function(
        "image", "rm", &stream, Stream::read, [](thandle_t, void*, tmsize_t) { return tmsize_t{}; },
        Stream::seek, [](thandle_t) { return 0; },
        [](thandle_t handle) -> toff_t { return Stream::of(handle).bytes.size(); }, nullptr,
        nullptr, options...);
  };
#if TIFFLIB_VERSION >= 20221213
  constexpr tmsize_t kLargestBlock = kMaxPixels * kColour;
  const std::unique_ptr<TIFFOpenOptions, void (*)(TIFFOpenOptions*)> options(
      TIFF_FUNCTION(OpenOptionsAlloc)(), TIFF_FUNCTION(OpenOptionsFree));
  if (!options) throw std::bad_alloc();
  const auto keep = [](TIFF*, void* handle, const char*, const char* format, va_list arguments) {
    auto& error = Stream::of(handle).error;
    std::vsnprintf(error.data(), error.size(), format, arguments);
    return 1;
  };
  const auto ignore = [](TIFF*, void*, const char*, const char*, va_list) { return 1; };
  TIFF_FUNCTION(OpenOptionsSetErrorHandlerExtR)(options.get(), keep, &stream);
  TIFF_FUNCTION(OpenOptionsSetWarningHandlerExtR)(options.get(), ignore, nullptr);
  TIFF_FUNCTION(OpenOptionsSetMaxSingleMemAlloc)(options.get(), kLargestBlock);
  return open_with(TIFF_FUNCTION(ClientOpenExt), options.get());
#else
  // Before 4.5, libtiff can only be kept from printing for the whole process.
  [[maybe_unused]] static const std::array silenced = {TIFF_FUNCTION(SetErrorHandler)(nullptr),
                                                       TIFF_FUNCTION(SetWarningHandler)(nullptr)};
  return open_with(TIFF_FUNCTION(ClientOpen));
#endif
}

/// libtiff would darken colours by their alpha, unless told that this has been done.
void keep_colours(TIFF* tiff) {
  std::uint16_t count = 0;
  const std::uint16_t* kinds = nullptr;
  if (TIFF_FUNCTION(GetField)(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds) == 0) return;
  const std::vector<std::uint16_t> done(count, EXTRASAMPLE_ASSOCALPHA);
  TIFF_FUNCTION(SetField)(tiff, TIFFTAG_EXTRASAMPLES, count, done.data());
}

template <class T>
T field_of(TIFF* tiff, ttag_t tag) {
  T value{};
  TIFF_FUNCTION(GetFieldDefaulted)(tiff, tag, &value);
  return value;
}

/// Reads 16-bit grey or RGB a strip or a tile at a time, since libtiff's own reader keeps 8 bits.
void read_deep(TIFF* tiff, const TIFFRGBAImage& form, const Stream& stream, Picture& picture,
               const Needs& needs) {
  const int colours = form.photometric == PHOTOMETRIC_RGB ? 3 : 1;
  const bool alpha = needs.alpha && form.samplesperpixel > colours;
  picture.allocate(form.width, form.height, pixel_bytes_of(colours == 3 || alpha, /*deep=*/true));
  picture.clear();

  const bool tiled = TIFF_FUNCTION(IsTiled)(tiff) != 0;
  const bool planar = field_of<std::uint16_t>(tiff, TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE;
  const std::size_t step = planar ? 1 : form.samplesperpixel;
  const std::size_t across = tiled ? field_of<std::uint32_t>(tiff, TIFFTAG_TILEWIDTH) : form.width;
  const std::size_t down =
      tiled ? field_of<std::uint32_t>(tiff, TIFFTAG_TILELENGTH)
            : std::min(field_of<std::uint32_t>(tiff, TIFFTAG_ROWSPERSTRIP), form.height);
  if (across == 0 || down == 0 || across > kMaxSide || down > kMaxSide ||
      across * down * step > kMaxPixels * 4 || form.samplesperpixel < colours) {
    fail_damaged("TIFF", "its strips or tiles have an impossible size");
  }
  Scratch scratch;
  const auto bytes = static_cast<tmsize_t>(2 * across * down * step);
  auto* const block = reinterpret_cast<std::uint16_t*>(scratch.reserve(bytes));

  const auto read_block = [&](std::uint32_t x, std::uint32_t y, int plane, std::size_t rows) {
    const tmsize_t got =
        tiled ? TIFF_FUNCTION(ReadEncodedTile)(
                    tiff, TIFF_FUNCTION(ComputeTile)(tiff, x, y, 0, plane), block, bytes)
              : TIFF_FUNCTION(ReadEncodedStrip)(tiff, TIFF_FUNCTION(ComputeStrip)(tiff, y, plane),
                                                block, bytes);
    if (got < static_cast<tmsize_t>(2 * across * rows * step)) stream.fail_reading();
    if (form.photometric != PHOTOMETRIC_MINISWHITE || plane > 0) return;
    for (std::size_t i = 0; i < across * rows; ++i) block[i * step] ^= 0xFFFF;
  };
  const int channels = alpha ? 4 : colours;
  for (std::uint32_t y = 0; y < form.height; y += down) {
    const std::size_t rows = std::min<std::size_t>(down, form.height - y);
    for (std::uint32_t x = 0; x < form.width; x += across) {
      for (int c = 0; c < channels; ++c) {
        const int sample = c == 3 ? colours : c % colours;
        if (planar || c == 0) read_block(x, y, sample, rows);
        for (std::uint32_t row = 0; row < rows; ++row) {
          picture.put(x, y + row, c,
                      {.first = block + row * across * step + (planar ? 0 : sample),
                       .count = std::min<std::size_t>(across, form.width - x),
                       .step = step});
        }
      }
    }
  }
}

}  // namespace

void decode_tiff(Bytes bytes, Picture& picture, const Needs& needs) {
  Stream stream{bytes};
  const std::unique_ptr<TIFF, void (*)(TIFF*)> tiff(open(stream), TIFF_FUNCTION(Close));
  // A tag that lies past the end is only a warning to libtiff, but may be the palette.
  if (!tiff || stream.ran_out) stream.fail_reading();
  keep_colours(tiff.get());

  std::uint16_t samples = SAMPLEFORMAT_UINT;
  TIFF_FUNCTION(GetField)(tiff.get(), TIFFTAG_SAMPLEFORMAT, &samples);
  if (samples != SAMPLEFORMAT_UINT && samples != SAMPLEFORMAT_VOID) {
    fail(ErrorCode::unsupported,
         "is a TIFF image of signed or floating-point samples, which Ferry does not read");
  }
  TIFFRGBAImage reader{};
  const int stop_on_error = 1;
  if (TIFF_FUNCTION(RGBAImageBegin)(&reader, tiff.get(), stop_on_error, stream.error.data()) == 0) {
    fail(ErrorCode::unsupported, "is a kind of TIFF image that Ferry does not read: {}",
         stream.error.data());
  }
  const std::unique_ptr<TIFFRGBAImage, void (*)(TIFFRGBAImage*)> end(&reader,
                                                                     TIFF_FUNCTION(RGBAImageEnd));
  picture.stored_deep = reader.bitspersample == 16;
  if (picture.stored_deep && needs.deep && reader.photometric <= PHOTOMETRIC_RGB) {
    read_deep(tiff.get(), reader, stream, picture, needs);
    picture.layout.orientation = Orientation::from_tag(reader.orientation);
    return;
  }
  picture.allocate(reader.width, reader.height, kColour);
  // libtiff mirrors but does not transpose, so it is left to do neither.
  picture.layout.orientation = Orientation::from_tag(reader.orientation);
  reader.req_orientation = reader.orientation;
  auto* const pixels = reinterpret_cast<std::uint32_t*>(picture.at(0, 0));
  if (TIFF_FUNCTION(RGBAImageGet)(&reader, pixels, reader.width, reader.height) == 0) {
    stream.fail_reading();
  }
}

}  // namespace ferry::image
