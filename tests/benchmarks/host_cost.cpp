// What ResNet-50 costs one host core, an image, beside a card that takes no time. Prints JSON.

#include <sys/resource.h>

#include <algorithm>
#include <cstdio>
#include <exception>

#include "api/session.h"
#include "base/fail.h"
#include "cpu/blas.h"
#include "data/walk.h"
#include "ferry/classifier.h"
#include "instant_card.h"

namespace {

using namespace ferry;
using namespace benchmarks;

std::shared_ptr<detail::Session> open_on_instant_card(const Options& options) {
  return api::open_session("resnet50", options, {}, setup_on(std::make_shared<InstantCard>(), 1));
}

std::int64_t page_faults() {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  return usage.ru_minflt;
}

void measure(const std::filesystem::path& folder) {
  const std::vector<std::filesystem::path> files = data::list_images(folder);
  const std::vector<Image> photos(files.begin(), files.end());
  const auto count = static_cast<double>(photos.size());

  std::vector<std::uint8_t> pixels(std::size_t{224} * 224 * 3);
  const double decode = [&] {
    const auto session = open_on_instant_card({});
    const image::Preprocessor& preprocessor = session->picture_input(0).preprocessor();
    return cpu_milliseconds([&] {
      for (const Image& photo : photos) preprocessor.prepare(photo, pixels);
    });
  }();

  // Frames that need no resizing cost little and steadily, so the rest stands out.
  const auto session = open_on_instant_card({.preprocessing = "unit"});
  const Classifier classifier{api::model_of(session)};
  const std::vector<std::uint8_t> grey(pixels.size(), 128);
  const std::vector<Image> frames(1000, Frame{grey, 224, 224});
  const auto classify = [&] { static_cast<void>(classifier.classify(frames)); };
  classify();
  const std::int64_t faults_before = page_faults();
  const double whole = cpu_milliseconds(classify);
  const double preparing = cpu_milliseconds([&] {
    for (const Image& frame : frames)
      session->picture_input(0).preprocessor().prepare(frame, pixels);
  });
  const double rest = (whole - preparing) / static_cast<double>(frames.size());
  const double faults =
      static_cast<double>(page_faults() - faults_before) / static_cast<double>(frames.size());

  const Gemm& dense = *session->graph().nodes.back().as<Gemm>();
  const std::int64_t batch = session->executor.concurrency().batch;
  const std::int64_t features = std::ssize(dense.weights) / dense.outputs;
  const std::vector<float> x(batch * features, 1);
  std::vector<float> y(batch * dense.outputs);
  constexpr int kCalls = 100;
  const double blas = cpu_milliseconds([&] {
    for (int call = 0; call < kCalls; ++call) {
      cpu::add_product_transposed({x.data(), batch, features},
                                  {dense.weights.data(), dense.outputs, features},
                                  {y.data(), batch, dense.outputs});
    }
  });

  fmt::print(R"({{"decode_ms": {}, "rest_ms": {}, "blas_ms": {}, "page_faults": {}, "batch": {}}})"
             "\n",
             decode / count, rest, blas / static_cast<double>(kCalls * batch), faults, batch);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2) fail(ErrorCode::invalid_argument, "usage: host_cost FOLDER_OF_PHOTOS");
  measure(argv[1]);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
