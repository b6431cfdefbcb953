// The forerunners' crashes that docs/robustness.md lists as cases 1 and 3.

#include <zlib.h>

#include <algorithm>
#include <memory>

#include "base/file.h"
#include "cpu/run.h"
#include "import/tensorflow/recorded.h"
#include "support/support.h"

namespace ferry::test {
namespace {

TEST(CrashCase1, TensorFlowResNet50RunsFromTheDeviceThroughItsDenseLayer) {
  const Graph graph = import_recorded("resnet50.pb");
  EXPECT_TRUE(matches_tensorflow("resnet50", graph));
  EXPECT_EQ(std::ranges::count_if(graph.nodes, &Node::is<Conv>), 53);
  EXPECT_EQ(host_operators(graph), "Transpose Gemm");

  const quantize::Samples input = recorded_inputs(graph);
  const Graph narrow = quantized(graph, input, quantize::ActivationWidth::narrow);
  EXPECT_TRUE(matches_tensorflow("resnet50", narrow, run_plan(narrow, kLarge, input)[0], 0.05F));
}

TEST(CrashCase1, AWrongFeatureSizeIsAnErrorThatGivesBothNumbers) {
  const import::ImportOptions options{.input_shapes = {{"", {1, 1024}}},
                                      .inputs = {"resnet50/avg_pool/Mean"}};
  EXPECT_TRUE(fails([&] { import_recorded("resnet50.pb", options); }, ErrorCode::invalid_data,
                    {"resnet50.pb", "predictions", "2048", "1024"}));
}

/// The last `count` bytes of one of MNIST's files.
std::vector<std::uint8_t> mnist_tail(const std::string& name, std::size_t count) {
  const std::unique_ptr<gzFile_s, decltype(&gzclose)> file(
      gzopen(data_path("mnist/t10k-" + name + "-ubyte.gz").c_str(), "rb"), gzclose);
  std::vector<std::uint8_t> bytes(8 << 20);
  const int size = gzread(file.get(), bytes.data(), bytes.size());
  if (size < static_cast<int>(count)) throw std::runtime_error("cannot read MNIST's " + name);
  return {bytes.data() + size - count, bytes.data() + size};
}

TEST(CrashCase3, KerasMnistNetworkKeepsItsAccuracyOnDigitsThatItWasNotTrainedOn) {
  FERRY_SKIP_WITHOUT_DATA();
  constexpr std::size_t kDigits = 10000;
  constexpr std::size_t kHeldOut = 3000;  // The last ones.
  constexpr std::size_t kBatch = 50;
  constexpr std::size_t kPixels = std::size_t{28} * 28;
  const std::vector<std::uint8_t> pixels = mnist_tail("images-idx3", kDigits * kPixels);
  const std::vector<std::uint8_t> labels = mnist_tail("labels-idx1", kHeldOut);
  const std::string keras =
      read_file(source_path("tests/import/tensorflow/graphs/mnist_answers.txt"), 4096);
  const auto digits = [&](std::size_t first, std::size_t count) {
    return quantize::Samples{count, [&, first](std::size_t index) {
                               const std::uint8_t* digit = &pixels[(first + index) * kPixels];
                               Tensors input{std::vector<float>(digit, digit + kPixels)};
                               for (float& pixel : input[0]) pixel /= 255;
                               return input;
                             }};
  };

  const Graph graph = import_recorded("mnist.pb");
  EXPECT_TRUE(matches_tensorflow("mnist", graph));
  EXPECT_EQ(host_operators(graph), "Gemm Relu Gemm Relu Gemm Softmax");
  const Graph narrow = quantized(graph, digits(0, 100), quantize::ActivationWidth::narrow);

  int right = 0;
  int right_in_keras = 0;
  for (std::size_t index = 0; index < kHeldOut;) {
    for (const Tensors& scores :
         run_plan(narrow, kLarge, digits(kDigits - kHeldOut + index, kBatch))) {
      right += std::ranges::max_element(scores[0]) - scores[0].begin() == labels[index] ? 1 : 0;
      right_in_keras += keras.at(index) - '0' == labels[index] ? 1 : 0;
      ++index;
    }
  }
  EXPECT_GT(right_in_keras, 0.95 * kHeldOut);
  EXPECT_NEAR(right, right_in_keras, 0.003 * kHeldOut);
}

}  // namespace
}  // namespace ferry::test
