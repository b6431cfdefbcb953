#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/file.h"
#include "compile/harness.h"
#include "cpu/run.h"
#include "place/layers.h"
#include "quantize/bias_correction.h"
#include "quantize/filters.h"
#include "quantize/table.h"
#include "support/support.h"

namespace ferry::test {
namespace {

TEST(Placement, LightOperatorsGoToTheDeviceOnlyWhereThatSavesATransfer) {
  Builder b;
  ValueId x = b.add(Relu{}, {b.input(4, 8, 8)});
  x = b.add(MaxPool{square(3)}, {x});
  x = b.add(Relu{}, {b.conv(x, 4)});
  x = b.add(MaxPool{square(3)}, {b.add(Softmax{}, {x})});
  const Graph graph = quantize::outline(b.finish({x}), quantize::ActivationWidth::narrow);

  std::string places;
  for (const Node& node : graph.nodes) places += node.placement == Placement::host ? 'h' : 'd';
  EXPECT_EQ(places, "hdddhh");
  EXPECT_EQ(place::host_reason(graph, graph.nodes[4]), "the engine has no such operator");
}

TEST(Placement, ASumTooLongForTheAccumulatorsStaysOnTheHost) {
  Builder b;
  Graph graph = quantize::outline(b.finish({b.conv(b.input(8192, 3, 3), 1, square(3))}),
                                  quantize::ActivationWidth::narrow);
  EXPECT_EQ(place::host_reason(graph, graph.nodes[0]),
            "it sums 73728 products, and the engine at most 65536");
  graph.nodes[0].placement = Placement::device;
  EXPECT_TRUE(
      fails([&] { place::check_placement(graph); }, ErrorCode::invalid_data, {"node0", "73728"}));
}

TEST(Layers, FuseInTheEnginesOrderAndOnlyWhatNothingElseReads) {
  Builder b;
  const ValueId shared = b.conv(b.input(4, 8, 8), 4);                  // 0
  ValueId x = b.add(LeakyRelu{0.1F}, {b.conv(shared, 4)});             // 1, 2
  x = b.add(Relu{}, {b.add(Add{}, {shared, x})});                      // 3, 4
  x = b.add(LeakyRelu{0.1F}, {b.add(Add{}, {b.conv(x, 4), shared})});  // 5, 6, 7
  std::vector<std::vector<std::size_t>> nodes;
  for (const place::Layer& layer :
       place::find_layers(quantize::outline(b.finish({x}), quantize::ActivationWidth::narrow))) {
    nodes.push_back(layer.nodes);
  }
  EXPECT_EQ(nodes, (std::vector<std::vector<std::size_t>>{{0}, {1, 2, 3, 4}, {5, 6}, {7}}));
}

TEST(Filters, EachKernelsRoundingErrorsCancel) {
  Builder b;
  const Filters exact = b.filters(b.input(32, 1, 1), 8, square(3), 1);
  const Encoding input{8, 0, b.uniform(32, 0.5F, 1)};
  const Filters rounded = quantize::round_filters(exact, input, pool());
  const Filters restored = quantize::restore_filters(rounded, input);
  for (std::size_t kernel = 0; kernel < 256; ++kernel) {
    const float step = rounded.scales[kernel / 32] / input.scales[kernel % 32];
    float total = 0;
    for (std::size_t i = kernel * 9; i < kernel * 9 + 9; ++i) {
      EXPECT_LT(std::abs(restored.weights[i] - exact.weights[i]), step);
      total += restored.weights[i] - exact.weights[i];
    }
    EXPECT_LT(std::abs(total), 0.61 * step);
  }
}

TEST(Quantizer, BiasCorrectionRemovesTheMeanError) {
  Builder b;
  const ValueId positive = b.add(Relu{}, {b.input(300, 4, 4)});
  const Graph graph = b.finish({b.conv(positive, 1, square(3))});
  const quantize::Samples samples = samples_for(graph, 4);
  const auto total_of = [&](const Graph& model) {
    double total = 0;
    for (std::size_t i = 0; i < samples.count; ++i) {
      const Tensors outputs = cpu::run_graph(model, samples.read(i), pool());
      total = std::accumulate(outputs[0].begin(), outputs[0].end(), total);
    }
    return total;
  };
  const auto mean_error = [&](const quantize::Calibration& calibration) {
    return std::abs(total_of(quantize::dequantize(quantize::quantize(graph, calibration, pool()))) -
                    total_of(graph));
  };
  quantize::Calibration calibration =
      quantize::calibrate(graph, samples, quantize::ActivationWidth::narrow, pool());
  const double corrected = mean_error(calibration);
  calibration.bias_corrections.clear();
  EXPECT_LT(corrected, mean_error(calibration) / 20);
}

TEST(Quantizer, AutomaticPrecisionWidensTheLayerThatHurts) {
  // The second layer rides on an offset of 300, which the third takes away again.
  Builder b;
  const ValueId first = b.conv(b.input(8, 6, 6), 8);
  const std::vector<float> ones(8, 1);
  const ValueId offset = b.add(BatchNormalization{ones, std::vector<float>(8, 300)}, {first});
  const Graph graph =
      b.finish({b.conv(b.add(BatchNormalization{ones, std::vector<float>(8, -300)}, {offset}), 8)});
  const quantize::Samples samples = samples_for(graph, 4);

  const Graph automatic = quantized(graph, samples, quantize::ActivationWidth::automatic);
  EXPECT_EQ(automatic.values[first].encoding.value().bits, 8);
  EXPECT_EQ(automatic.values[offset].encoding.value().bits, 16);
  EXPECT_LT(relative_error(run_plan(automatic, kLarge, samples), graph, samples), 0.05);
  const Graph narrow = quantized(graph, samples, quantize::ActivationWidth::narrow);
  EXPECT_GT(relative_error(run_plan(narrow, kLarge, samples), graph, samples), 0.15);
}

TEST(Quantizer, AnotherWidthFromATableGivesTheEncodingsOfCalibratingAtIt) {
  using enum quantize::ActivationWidth;
  Builder b;
  const Graph graph =
      b.finish({b.conv(b.add(Relu{}, {b.conv(b.input(4, 6, 6), 8, square(3))}), 4)});
  const quantize::Samples samples = samples_for(graph, 4);
  const auto direct = [&](auto width) {
    return quantize::calibrate(graph, samples, width, pool());
  };
  EXPECT_EQ(quantize::with_width(graph, direct(wide), narrow, pool()).encodings,
            direct(narrow).encodings);
  EXPECT_EQ(quantize::with_width(graph, direct(narrow), wide, pool()).encodings,
            direct(wide).encodings);
  EXPECT_EQ(direct(narrow).ranges.size(), graph.values.size());
}

// The float convolution is the reference: with no bias, its mean is the taps' means times its
// weights.
TEST(Quantizer, TapMeansGiveAConvolutionsMean) {
  for (const bool transposed : {false, true}) {
    Builder b;
    const Window window{{3, 2, 1, 1, 0}, {2, 1, 3, 2, 1}};
    const ValueId x = b.input(3, 7, 6);
    Filters filters = b.filters(x, 1, window, 1);
    filters.bias = std::vector<float>{0};
    const Graph graph = b.finish({b.add(
        transposed ? Operator(ConvTranspose{window, filters}) : Conv{window, filters}, {x})});
    const Tensors input = {b.uniform(126, 0, 1)};
    const std::vector<float> output = cpu::run_graph(graph, input, pool())[0];
    const auto layers =
        place::find_layers(quantize::outline(graph, quantize::ActivationWidth::narrow));
    const std::vector<double> means = quantize::tap_means(graph, layers.at(0), input[0], pool());
    EXPECT_NEAR(
        std::inner_product(means.begin(), means.end(), filters.weights.begin(), 0.0),
        std::accumulate(output.begin(), output.end(), 0.0) / static_cast<double>(output.size()),
        1e-6);
  }
}

TEST(Quantizer, KeepsTheScalesOfAModelQuantisedElsewhere) {
  Builder b;
  const ValueId x = b.input(2, 1, 1);
  const Filters filters{1,
                        1,
                        std::vector<float>{0.75F, -0.25F},
                        std::vector<float>{0},
                        {},
                        std::vector<float>{0.25F}};
  const ValueId y = b.add(Conv{{}, filters}, {x});
  Graph graph = b.finish({b.add(MaxPool{}, {y})});
  EXPECT_TRUE(fails([&] { quantize::quantize(graph, {}, pool()); }, ErrorCode::invalid_data,
                    {"input0", "`calibrate`"}));

  graph.values[x].encoding = Encoding{8, 100, {0.5F, 0.5F}};
  graph.values[y].encoding = Encoding{8, 7, {0.125F}};
  const Graph model = quantize::quantize(graph, {}, pool());
  EXPECT_EQ(model.values[model.outputs[0]].encoding, graph.values[y].encoding);
  const quantize::Samples sample{1, [](std::size_t) { return Tensors{{4, 1.5F}}; }};
  EXPECT_EQ(run_plan(model, kLarge, sample)[0][0][0], 2.625F);
}

TEST(Quantizer, NamesAValueThatIsNotANumber) {
  Builder b;
  const Graph graph = b.finish({b.conv(b.input(1, 1, 2), 1)});
  const quantize::Samples sample{1, [](std::size_t) { return Tensors{{1, std::nanf("")}}; }};
  EXPECT_TRUE(
      fails([&] { quantize::calibrate(graph, sample, quantize::ActivationWidth::narrow, pool()); },
            ErrorCode::invalid_data, {"input0", "not a number"}));
}

quantize::CalibrationTable read_text(const std::string& text) {
  const TemporaryFolder folder;
  write_file(folder / "net.table", bytes_of(text));
  return quantize::read_calibration_table(folder / "net.table");
}

TEST(Table, ReadsVersionOneAlsoAsWindowsSavesIt) {
  const quantize::Calibration expected{
      {{"conv 1%", {16, 300, {0.75F, 2}}}}, {{"b", {-0.5F}}}, {}, Edition::first};
  for (const char* text : {"ferry-calibration 1\nweights \"ab\"\nencoding \"conv%201%25\" 16 300 2 "
                           "-2 3 8\nbias \"b\" 1 -1 -1\nend\n",
                           "\xEF\xBB\xBF"
                           "ferry-calibration 1\r\nweights \"ab\"\r\n\r\nencoding\t\"conv%201%25\" "
                           "16 300 2 -2 3 8 \r\nbias \"b\" 1 -1 -1\r\nend"}) {
    EXPECT_EQ(read_text(text).weights_sha256, "ab");
    EXPECT_TRUE(read_text(text).calibration == expected);
  }
}

TEST(Table, KeepsEveryBitOfNumbersAndNames) {
  const TemporaryFolder folder;
  const quantize::Calibration calibration{
      {{"\xff\n\"", {8, 0, {0.1F, 1e-20F, 3e38F}}}},
      {{"", {0, -1e-45F, 1 / 3.F}}},
      {{"r", {{-0.1F, 0}, {1e-45F, 1e30F}, {-1e-3F, 1 / 3.F}, {0, 0.7F}}}}};
  quantize::write_calibration_table(folder / "a", {"", calibration});
  EXPECT_TRUE(quantize::is_calibration_table(folder / "a"));
  EXPECT_FALSE(quantize::is_calibration_table(folder.path()));
  EXPECT_TRUE(quantize::read_calibration_table(folder / "a").calibration == calibration);
}

TEST(Calibration, RefusesValuesWhoseRangeWouldOverflow) {
  Builder b;
  const Graph graph = b.finish({b.conv(b.input(1, 4, 4), 1)});
  const quantize::Samples vast{1,
                               [](std::size_t) { return Tensors{std::vector<float>(16, 1e37F)}; }};
  EXPECT_TRUE(fails([&] { quantized(graph, vast, quantize::ActivationWidth::wide); },
                    ErrorCode::invalid_data, {"vast"}));
}

TEST(Table, NamesWhatIsWrongAndWhere) {
  const std::string head = "ferry-calibration 1\nweights \"ab\"\n";
  const std::pair<std::string, const char*> cases[] = {
      {"hello", "not a calibration table"},
      {head + "encoding \"a\" 8 0 2 0 1", "truncated"},
      {head + "encoding \"a\" 8 256 1 0 1\nend", "line 3: expected a number from 0 to 255"},
      {head + "encoding \"a\" 8 0 1 0 0\nend", "line 3"},
      {head + "bias \"a\" 1 0 nan\nend", "nan"},
      {head + "bias \"a\" 1 0 1\nbias \"a\" 1 0 1\nend", "line 4"},
      {head + "bias \"%4\" 1 0 1\nend", "hexadecimal"},
      {head + "end\nbias", "after the end"}};
  for (const auto& bad : cases) {
    EXPECT_TRUE(
        fails([&] { read_text(bad.first); }, ErrorCode::invalid_data, {"net.table", bad.second}));
  }
  EXPECT_TRUE(
      fails([] { read_text("ferry-calibration 3\n"); }, ErrorCode::unsupported, {"version 3"}));
  EXPECT_TRUE(fails([] { read_text("ferry-calibration 2\nedition 9\n"); }, ErrorCode::unsupported,
                    {"edition 9"}));
}

}  // namespace
}  // namespace ferry::test
