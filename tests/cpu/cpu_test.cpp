#include <atomic>
#include <cstdlib>
#include <numeric>
#include <random>
#include <thread>

#include "cpu/blas.h"
#include "cpu/run.h"
#include "support/support.h"

namespace ferry {
namespace {

using test::fails;

/// Small whole numbers, whose sums are exact in any order.
std::vector<float> whole_numbers(std::int64_t count, std::mt19937& random) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(static_cast<int>(random() % 9) - 4);
  return values;
}

std::vector<float> run(const Graph& graph, const std::vector<float>& input, int threads = 2) {
  ThreadPool pool(threads);
  return cpu::run_graph(graph, {&input, 1}, pool)[0];
}

Graph one_node(const Shape& input, const Operator& op) {
  Graph graph;
  graph.outputs = {graph.add_node("y", op, {graph.add_input("x", input)})};
  return graph;
}

/// Both kinds of convolution, straight from their definitions.
std::vector<float> convolve(const Window& window, const Filters& filters, bool transposed,
                            const Shape& in, const Shape& out, const std::vector<float>& x) {
  const Shape& coarse = transposed ? in : out;
  const Shape& fine = transposed ? out : in;
  const std::int64_t depth = in[1] / filters.groups;
  std::vector<float> y(element_count(out));
  for (std::int64_t plane = 0; plane < out[0] * out[1]; ++plane) {
    const std::int64_t filter = plane % out[1];
    float* sums = &y[plane * out[2] * out[3]];
    std::fill_n(sums, out[2] * out[3], filters.bias[filter]);
    const float* weight = &filters.weights[filter * depth * window.y.size * window.x.size];
    for (std::int64_t c = 0; c < depth; ++c) {
      const std::int64_t channel = filter / (out[1] / filters.groups) * depth + c;
      const float* values = &x[(plane / out[1] * in[1] + channel) * in[2] * in[3]];
      for (std::int64_t tap = 0; tap < window.y.size * window.x.size; ++tap, ++weight) {
        for (std::int64_t place = 0; place < coarse[2] * coarse[3]; ++place) {
          const std::int64_t row = place / coarse[3] * window.y.stride - window.y.pad_before +
                                   tap / window.x.size * window.y.dilation;
          const std::int64_t column = place % coarse[3] * window.x.stride - window.x.pad_before +
                                      tap % window.x.size * window.x.dilation;
          if (row < 0 || row >= fine[2] || column < 0 || column >= fine[3]) continue;
          const std::int64_t other = row * fine[3] + column;
          sums[transposed ? other : place] += *weight * values[transposed ? place : other];
        }
      }
    }
  }
  return y;
}

void expect_convolution(const Shape& in, const Window& window, std::int64_t outputs,
                        std::int64_t groups, bool transposed, std::mt19937& random) {
  const Filters filters{
      outputs, groups,
      whole_numbers(outputs * in[1] / groups * window.y.size * window.x.size, random),
      whole_numbers(outputs, random)};
  const Graph graph = transposed ? one_node(in, ConvTranspose{window, filters})
                                 : one_node(in, Conv{window, filters});
  const std::vector<float> x = whole_numbers(element_count(in), random);
  EXPECT_EQ(run(graph, x), convolve(window, filters, transposed, in, graph.shape(1), x))
      << shape_text(in) << " to " << shape_text(graph.shape(1));
}

TEST(Convolution, MatchesItsDefinitionOnRandomLayers) {
  std::mt19937 random(1);
  const auto pick = [&](int low, int high) {
    return std::uniform_int_distribution<std::int64_t>(low, high)(random);
  };
  for (int trial = 0; trial < 300; ++trial) {
    const bool transposed = trial % 2 == 1;
    const auto slide = [&] {
      return Slide{pick(1, 3), pick(1, 3), pick(1, 2), pick(0, 2), pick(transposed ? -2 : 0, 2)};
    };
    const std::int64_t groups = pick(1, 3);
    const Shape in{pick(1, 2), groups * pick(1, 3), pick(5, 9), pick(5, 9)};
    expect_convolution(in, {slide(), slide()}, groups * pick(1, 5), groups, transposed, random);
  }
}

TEST(Convolution, MatchesItsDefinitionAcrossTileEdges) {
  std::mt19937 random(2);
  const Slide three{3, 1, 1, 1, 1};
  expect_convolution({1, 2, 3, 1031}, {three, three}, 5, 1, false, random);
  expect_convolution({1, 2, 2, 601}, {three, {2, 2}}, 5, 1, true, random);
  expect_convolution({1, 3, 47, 41}, {}, 5, 1, false, random);
  expect_convolution({1, 4, 3, 3}, {three, three}, std::int64_t{2} * 257, 2, false, random);
}

TEST(Dense, ABatchGivesWhatEachSampleGives) {
  std::mt19937 random(3);
  constexpr std::int64_t kFeatures = 37;
  constexpr std::int64_t kOutputs = 259;
  constexpr std::int64_t kBatch = 257;
  const Gemm gemm{kOutputs, whole_numbers(kOutputs * kFeatures, random),
                  whole_numbers(kOutputs, random)};
  const std::vector<float> x = whole_numbers(kBatch * kFeatures, random);
  std::vector<float> expected;
  for (std::int64_t sample = 0; sample < kBatch; ++sample) {
    for (std::int64_t output = 0; output < kOutputs; ++output) {
      const float* weights = &gemm.weights[output * kFeatures];
      expected.push_back(std::inner_product(weights, weights + kFeatures, &x[sample * kFeatures],
                                            gemm.bias[output]));
    }
  }
  const Graph graph = one_node({1, kFeatures}, gemm);
  ThreadPool pool(2);
  std::vector<float> y(expected.size());
  const std::span<const float> input = x;
  cpu::run_node(graph, graph.nodes[0], {&input, 1}, y, kBatch, pool);
  EXPECT_EQ(y, expected);
}

TEST(Dense, AWrongFeatureCountIsAnErrorWithBothNumbers) {
  const Graph graph = one_node({1, 2048}, Gemm{3, std::vector<float>(std::size_t{3} * 2048)});
  EXPECT_TRUE(fails([&] { run(graph, std::vector<float>(1024)); }, ErrorCode::invalid_argument,
                    {"2048", "1024"}));
  ThreadPool pool(1);
  const std::vector<float> x(2048);
  const std::span<const float> input = x;
  std::vector<float> y(2);
  EXPECT_TRUE(fails(
      [&] {
        cpu::run_node(graph, graph.nodes[0], {&input, 1}, y, 1, pool);
      },
      ErrorCode::invalid_argument, {"needs 3", "has 2"}));
}

TEST(Node, AConstantServesEverySampleOfABatch) {
  Graph graph;
  const ValueId x = graph.add_input("x", {1, 2});
  const ValueId c = graph.add_constant("c", {2}, std::vector<float>{10, 20});
  graph.add_node("y", Binary{Binary::Kind::sub}, {c, x});
  const std::vector<float> samples{1, 2, 3, 4};
  const std::vector<std::span<const float>> inputs{graph.values[c].constant.span(), samples};
  std::vector<float> y(4);
  ThreadPool pool(1);
  cpu::run_node(graph, graph.nodes[0], inputs, y, 2, pool);
  EXPECT_EQ(y, (std::vector<float>{9, 18, 7, 16}));
}

// The expected values are numpy.pad([1, 2, 3], 4, mode).
TEST(Pad, ExtendsAsNumPyDoes) {
  const auto padded = [](Pad::Kind kind) {
    return run(one_node({3}, Pad{{4}, {4}, kind}), {1, 2, 3});
  };
  EXPECT_EQ(padded(Pad::Kind::reflect), (std::vector<float>{1, 2, 3, 2, 1, 2, 3, 2, 1, 2, 3}));
  EXPECT_EQ(padded(Pad::Kind::symmetric), (std::vector<float>{3, 3, 2, 1, 1, 2, 3, 3, 2, 1, 1}));
  EXPECT_EQ(padded(Pad::Kind::wrap), (std::vector<float>{3, 1, 2, 3, 1, 2, 3, 1, 2, 3, 1}));
}

TEST(Blas, ManyThreadsNeverShareAWorkBuffer) {
  // Too large for the small-matrix kernels, which take no buffer.
  constexpr std::int64_t kSize = 104;
  std::atomic<int> wrong = 0;
  const auto multiply = [&](float factor) {
    const std::vector<float> a(kSize * kSize, factor);
    for (int round = 0; round < 40; ++round) {
      std::vector<float> sum(a.size());
      cpu::add_product({a.data(), kSize, kSize}, {a.data(), kSize, kSize},
                       {sum.data(), kSize, kSize});
      if (sum != std::vector<float>(a.size(), factor * factor * kSize)) ++wrong;
    }
  };
  {
    std::vector<std::jthread> threads;
    threads.reserve(64);
    for (int i = 1; i <= 64; ++i) threads.emplace_back(multiply, static_cast<float>(i));
  }
  EXPECT_EQ(wrong, 0);
}

#ifdef __x86_64__
TEST(Blas, UsesWideVectorsWhereTheProcessorHasThem) {
  const char* chosen = std::getenv("OPENBLAS_CORETYPE");
  if (chosen != nullptr) {
    EXPECT_STRCASEEQ(cpu::blas_kernel().c_str(), chosen);
  } else {
    const bool wide = cpu::blas_kernel() == "Haswell" || cpu::blas_kernel() == "SkylakeX";
    EXPECT_EQ(wide, __builtin_cpu_supports("avx2") != 0) << cpu::blas_kernel();
  }
}
#endif

}  // namespace
}  // namespace ferry
