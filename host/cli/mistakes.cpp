#include "cli/mistakes.h"

#include <openssl/evp.h>
#include <webp/encode.h>

#include <memory>

#include "base/fail.h"
#include "cli/running.h"
#include "image/preprocessor.h"

namespace ferry::cli {
namespace {

constexpr std::size_t kThumbnails = 24;

std::string thumbnail_url(const std::filesystem::path& file) {
  constexpr int kWidth = 400;
  constexpr int kHeight = 300;
  constexpr float kQuality = 70;
  const image::Preprocessor tile({.fit = Fit::letterbox, .fill = 32}, {3, kHeight, kWidth});
  std::vector<std::uint8_t> rgb(tile.elements());
  tile.prepare(file, rgb);

  std::uint8_t* webp = nullptr;
  const std::size_t size = WebPEncodeRGB(rgb.data(), kWidth, kHeight, 3 * kWidth, kQuality, &webp);
  const std::unique_ptr<void, decltype(&WebPFree)> owner(webp, WebPFree);
  if (size == 0) fail(ErrorCode::internal, "libwebp cannot encode its thumbnail");
  std::vector<unsigned char> base64((size + 2) / 3 * 4 + 1);
  const int length = EVP_EncodeBlock(base64.data(), webp, static_cast<int>(size));
  return "data:image/webp;base64," + std::string(base64.begin(), base64.begin() + length);
}

}  // namespace

Datum label_of(const data::Labels& labels, std::int64_t index) {
  return index < std::ssize(labels.names) ? labels.names[index] : Datum();
}

Datum confusion_json(const Confusion& confusion, const data::Labels& labels) {
  Table cells{{"truth", "answer", "count"}};
  for (const auto& [cell, count] : confusion) {
    cells.rows.push_back({cell.first, cell.second, count});
  }
  return Datum::object({{"labels", Datum::list_of(labels.names)}, {"cells", cells.json()}});
}

void WrongPhotos::add(const std::filesystem::path& file, double badness, Fields details) {
  details.emplace(details.begin(), "file", file.string());
  photos_.insert({badness, {file, Datum::object(details)}});
}

Datum WrongPhotos::json() const {
  std::vector<Datum> objects;
  objects.reserve(photos_.size());
  for (const auto& [badness, photo] : photos_) objects.push_back(photo.second);
  return Datum::list(objects);
}

Datum WrongPhotos::thumbnails() const {
  std::vector<Datum> urls;
  for (const auto& [badness, photo] : photos_) {
    if (urls.size() == kThumbnails) break;
    try {
      urls.emplace_back(thumbnail_url(photo.first));
    } catch (const Error& error) {
      tell_failure(photo.first, error);
      urls.emplace_back();
    }
  }
  return Datum::list(urls);
}

}  // namespace ferry::cli
