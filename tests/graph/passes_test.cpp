#include "graph/passes.h"

#include <cmath>
#include <random>

#include "cpu/run.h"
#include "graph/affine.h"
#include "graph/check.h"
#include "graph/windows.h"
#include "support/support.h"

namespace ferry {
namespace {

std::string operators(const Graph& graph) {
  std::string text;
  for (const Node& node : graph.nodes)
    text += (text.empty() ? "" : " ") + std::string(node.op_name());
  return text;
}

/// Graphs of feature maps, rich in what the passes look for and in near misses of it.
class RandomGraph {
 public:
  RandomGraph(unsigned seed, std::int64_t batch) : random_(seed) {
    maps_.push_back(graph.add_input("x", {batch, 3, 3, 3}));
    for (int i = 0; i < 7; ++i) {
      maps_.push_back(grow(pick(0, 4) != 0 ? maps_.back() : earlier()));
    }
    for (const ValueId id : {maps_.back(), earlier()}) {
      graph.outputs.push_back(graph.add_node("out" + std::to_string(graph.outputs.size()),
                                             Reshape{graph.shape(id)}, {id}));
    }
  }

  std::vector<float> numbers(std::int64_t count) {
    std::vector<float> values(count);
    for (float& value : values) {
      value =
          std::uniform_real_distribution<float>(0.5, 1.5)(random_) * (pick(0, 1) != 0 ? 1.F : -1.F);
    }
    return values;
  }

  Graph graph;

 private:
  std::int64_t pick(std::int64_t low, std::int64_t high) {
    return std::uniform_int_distribution<std::int64_t>(low, high)(random_);
  }
  ValueId earlier() { return maps_[pick(0, std::ssize(maps_) - 1)]; }
  ValueId constant(const Shape& shape) {
    return graph.add_constant("c", shape, numbers(element_count(shape)));
  }
  ValueId add(const Operator& op, std::vector<ValueId> inputs) {
    return graph.add_node("n", op, std::move(inputs));
  }

  Window window(const Shape& in) {
    const auto slide = [&](std::int64_t size) {
      const std::int64_t taps = pick(1, std::min<std::int64_t>(size, 3));
      return Slide{taps, pick(1, 2), 1, pick(0, taps / 2), pick(0, taps / 2)};
    };
    return {slide(in[2]), slide(in[3])};
  }

  ValueId arithmetic(ValueId x, Shape shape) {
    const std::int64_t varying = pick(-1, 3);
    for (std::int64_t axis = 0; axis < 4; ++axis) shape[axis] = axis == varying ? shape[axis] : 1;
    const ValueId c = constant({shape.begin() + pick(0, 3), shape.end()});
    const auto kind = std::array{Binary::Kind::sub, Binary::Kind::mul, Binary::Kind::div,
                                 Binary::Kind::max, Binary::Kind::min}[pick(0, 4)];
    const bool x_first = kind == Binary::Kind::div || pick(0, 1) != 0;
    return add(pick(0, 4) == 0 ? Operator(Add{}) : Binary{kind},
               {x_first ? x : c, x_first ? c : x});
  }

  ValueId resize(ValueId x, const Shape& in) {
    const auto alignment = static_cast<Alignment>(pick(0, 2));
    const auto rounding = static_cast<Rounding>(pick(0, 3));
    const auto axis = [&](std::int64_t size) {
      const std::int64_t factor = pick(1, size < 6 ? 3 : 1);
      return rounded(sampling(alignment, size, size * factor, static_cast<double>(factor)),
                     rounding);
    };
    return add(Resize{Resize::Kind::nearest, axis(in[2]), axis(in[3])}, {x});
  }

  ValueId grow(ValueId x) {
    const Shape in = graph.shape(x);
    switch (pick(0, 15)) {
      case 0:
      case 1: {
        const Window taps = window(in);
        return add(Conv{taps, {3, 1, numbers(3 * in[1] * taps.y.size * taps.x.size), numbers(3)}},
                   {x});
      }
      case 2:
        return add(BatchNormalization{numbers(in[1]), numbers(in[1])}, {x});
      case 3:
        return add(Relu{}, {x});
      case 4:
        return add(Clip{static_cast<float>(pick(-1, 1)), static_cast<float>(pick(1, 3))}, {x});
      case 5:
      case 6:
        return add(Pad{{0, 0, pick(0, 2), pick(0, 1)},
                       {0, 0, pick(0, 1), pick(0, 1)},
                       Pad::Kind::constant,
                       pick(0, 3) == 0 ? 1.F : 0.F},
                   {x});
      case 7:
        return add(MaxPool{window(in)}, {x});
      case 8: {
        const Window taps = window(in);
        return add(AveragePool{taps, {pick(0, taps.y.pad_before), 0, 0, pick(0, taps.x.pad_after)}},
                   {x});
      }
      case 9: {
        Shape order{0, 1, 2, 3};
        std::shuffle(order.begin() + (pick(0, 3) != 0 ? 1 : 0), order.end(), random_);
        return add(Transpose{order}, {x});
      }
      case 10:
        return add(Reduce{static_cast<Reduce::Kind>(pick(0, 3)), {pick(0, 2), 3}}, {x});
      case 11:
        return add(MatMul{}, {x, constant({in[3], 3})});
      case 12:
        return resize(x, in);
      default:
        return arithmetic(x, in);
    }
  }

  std::mt19937 random_;
  std::vector<ValueId> maps_;
};

void expect_close(std::span<const float> actual, std::span<const float> expected) {
  ASSERT_EQ(actual.size(), expected.size());
  float peak = 1;
  for (const float value : expected) peak = std::max(peak, std::abs(value));
  for (std::size_t i = 0; i < actual.size(); ++i) ASSERT_NEAR(actual[i], expected[i], 1e-4 * peak);
}

TEST(Simplify, KeepsWhatRandomGraphsCompute) {
  ThreadPool pool(1);
  std::size_t before = 0;
  std::size_t after = 0;
  for (unsigned seed = 0; seed < 1500; ++seed) {
    RandomGraph random(seed, 1);
    const Graph simple = simplify(random.graph);
    SCOPED_TRACE(operators(random.graph) + " -> " + operators(simple));
    check_graph(simple);
    const std::vector<std::vector<float>> x{random.numbers(27)};
    const auto expected = cpu::run_graph(random.graph, x, pool);
    const auto actual = cpu::run_graph(simple, x, pool);
    for (const int i : {0, 1}) {
      expect_close(actual[i], expected[i]);
      EXPECT_EQ(simple.values[simple.outputs[i]].name, "out" + std::to_string(i));
    }
    before += random.graph.nodes.size();
    after += simple.nodes.size();
  }
  EXPECT_LT(after, before * 2 / 3);
}

TEST(SeparateSamples, SeparatesOnlyWhatGivesTheSameResult) {
  ThreadPool pool(1);
  int separated = 0;
  constexpr int kTrials = 500;
  for (unsigned seed = 0; seed < kTrials; ++seed) {
    RandomGraph random(seed, 3);
    const Graph single = separate_samples(random.graph);
    check_graph(single);
    if (single.shape(single.inputs[0])[0] != 1) continue;
    SCOPED_TRACE(operators(single));
    ++separated;
    const std::vector<std::vector<float>> x{random.numbers(81)};
    std::vector<float> joined;
    for (auto sample = x[0].begin(); sample != x[0].end(); sample += 27) {
      const std::vector<std::vector<float>> one{{sample, sample + 27}};
      std::ranges::copy(cpu::run_graph(single, one, pool)[0], std::back_inserter(joined));
    }
    expect_close(joined, cpu::run_graph(random.graph, x, pool)[0]);
  }
  EXPECT_GT(separated, kTrials / 2);
  EXPECT_LT(separated, kTrials);
}

TEST(Simplify, GivesAnExportersNetworkTheDevicesOperators) {
  Graph graph;
  ValueId x = graph.add_input("x", {1, 2, 8, 8});
  const auto then = [&](const Operator& op) { x = graph.add_node("n", op, {x}); };
  const auto with = [&](const Operator& op, const Shape& shape) {
    x = graph.add_node(
        "n", op, {x, graph.add_constant("c", shape, std::vector<float>(element_count(shape), 6))});
  };
  const Pad border{{0, 0, 1, 1}, {0, 0, 1, 1}};
  then(border);
  then(Conv{{{3}, {3}}, {2, 1, std::vector<float>(36, 1)}});
  with(Binary{Binary::Kind::mul}, {2, 1, 1});
  with(Add{}, {1, 2, 1, 1});
  then(Relu{});
  with(Binary{Binary::Kind::min}, {});
  then(Transpose{{0, 2, 3, 1}});
  then(Transpose{{0, 3, 1, 2}});
  then(border);
  then(MaxPool{{{3, 2}, {3, 2}}});
  const Sampling twice = rounded(sampling(Alignment::half_pixel, 4, 8, 2), Rounding::half_down);
  then(Resize{Resize::Kind::nearest, twice, twice});
  with(Binary{Binary::Kind::div}, {});
  then(Reduce{Reduce::Kind::mean, {2, 3}, false});
  with(MatMul{}, {2, 5});
  with(Add{}, {5});
  graph.outputs = {x};
  EXPECT_EQ(operators(simplify(graph)),
            "Conv Clip MaxPool Upsample BatchNormalization GlobalAveragePool Reshape Gemm");
}

TEST(Simplify, NeverReadsLargeWeights) {
  constexpr std::int64_t kFeatures = kMostCopiedWeights;
  const float one = 1;
  const SharedArray<float> unreadable(nullptr, {&one, 2 * kFeatures});
  Graph graph;
  const ValueId x = graph.add_input("x", {1, kFeatures});
  const BatchNormalization norm{std::vector{2.F, 2.F}, std::vector{0.F, 0.F}};
  graph.outputs = {
      graph.add_node("norm", norm, {graph.add_node("dense", Gemm{2, unreadable}, {x})}),
      graph.add_node("product", MatMul{},
                     {x, graph.add_constant("w", {kFeatures, 2}, unreadable)})};
  EXPECT_EQ(operators(simplify(graph)), "Gemm BatchNormalization MatMul");
}

}  // namespace
}  // namespace ferry
