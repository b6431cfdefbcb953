// What a detector costs one host core, an image, beside a card that takes no time. Prints JSON.

#include <algorithm>
#include <cstdio>
#include <exception>
#include <map>
#include <utility>

#include "api/session.h"
#include "base/fail.h"
#include "data/walk.h"
#include "ferry/detector.h"
#include "image/decode.h"
#include "instant_card.h"
#include "load/setup.h"

namespace {

using namespace ferry;
using namespace benchmarks;
using execute::Activity;

/// As a video's decoder or a camera would hand it over.
struct RgbFrame {
  explicit RgbFrame(const std::filesystem::path& file) {
    image::Picture picture;
    image::decode(file, picture);
    width = picture.layout.width;
    height = picture.layout.height;
    for (std::size_t at = 0; at < picture.size(); at += picture.pixel_bytes()) {
      for (int c = 0; c < 3; ++c) pixels.push_back(picture.at(0, 0)[at + c % picture.channels()]);
    }
  }

  std::vector<std::uint8_t> pixels;
  int width = 0;
  int height = 0;
};

/// The bytes that the device gives for a picture.
std::vector<std::uint8_t> device_output(const std::shared_ptr<detail::Session>& session,
                                        const Image& image) {
  const auto bytes = std::make_shared<std::vector<std::uint8_t>>();
  const execute::Request request{
      .inputs = {execute::ImageSource{image, &session->picture_input(0)}},
      .sparse = &session->sparse_outputs.value(),
      .deliver_sparse = [bytes](const auto& sources, const image::Geometry& /*geometry*/) {
        bytes->assign(sources.codes.begin(), sources.codes.end());
      }};
  auto claims = api::submit(session, {request}, execute::WhenFull::wait);
  return api::future_of(std::move(claims.front()), bytes).get();
}

void measure(const std::string& model, const std::filesystem::path& folder) {
  const Options options{.device = "emu", .threads = 1};
  const auto emulated = api::open_session(model, options, {}, load::open_setup(options));
  const auto card = std::make_shared<InstantCard>();
  const auto session = api::open_session(model, {}, {}, setup_on(card, 1));
  const Detector detector{api::model_of(session)};

  const std::vector<std::filesystem::path> files = data::list_images(folder);
  std::map<std::string, double> means;
  for (const std::filesystem::path& file : files) {
    const RgbFrame rgb(file);
    const Frame frame{rgb.pixels, rgb.width, rgb.height};
    card->output = device_output(emulated, frame);
    std::map<std::string, std::vector<double>> figures;
    for (int round = 0; round < 3; ++round) {
      std::size_t boxes = 0;
      card->copy_ms = 0;
      const double whole = cpu_milliseconds([&] { boxes = detector.detect(frame).size(); });
      const execute::Totals totals = session->executor.timeline().take_totals();
      const auto time_of = [&](Activity activity) {
        const auto time = totals.time[static_cast<std::size_t>(activity)];
        return std::chrono::duration<double, std::milli>(time).count();
      };
      figures["boxes"].push_back(static_cast<double>(boxes));
      figures["whole_ms"].push_back(whole - card->copy_ms);
      figures["letterbox_ms"].push_back(time_of(Activity::decode));
      figures["pack_ms"].push_back(time_of(Activity::pack));
      figures["boxes_ms"].push_back(time_of(Activity::unpack) + time_of(Activity::host) +
                                    time_of(Activity::deliver));
    }
    for (auto& [name, rounds] : figures) {
      std::ranges::sort(rounds);
      means[name] += rounds[1] / static_cast<double>(files.size());
    }
  }
  const char* before = "{";
  for (const auto& [name, mean] : means) {
    fmt::print(R"({}"{}": {})", std::exchange(before, ", "), name, mean);
  }
  fmt::print("}}\n");
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) fail(ErrorCode::invalid_argument, "usage: detection_cost MODEL FOLDER_OF_PHOTOS");
  measure(argv[1], argv[2]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
