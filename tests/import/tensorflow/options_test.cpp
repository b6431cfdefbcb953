// Options, messages and odd files, on graphs that are typed here in the text format.

#include <fmt/format.h>

#include <fstream>
#include <random>

#include "base/file.h"
#include "cpu/run.h"
#include "import/tensorflow/recorded.h"
#include "support/support.h"

namespace ferry::test {
namespace {

std::string node(std::string_view name, std::string_view op,
                 const std::vector<std::string>& inputs = {}, std::string_view attributes = {}) {
  std::string text = fmt::format("node {{ name: '{}' op: '{}' ", name, op);
  for (const std::string& input : inputs) text += fmt::format("input: '{}' ", input);
  return text.append(attributes) + "}\n";
}

std::string attribute(std::string_view key, std::string_view value) {
  return fmt::format("attr {{ key: '{}' value {{ {} }} }} ", key, value);
}

std::string dims(const Shape& shape) {
  std::string text;
  for (const std::int64_t size : shape) text += fmt::format("dim {{ size: {} }} ", size);
  return "{ " + text + "}";
}

std::string placeholder(std::string_view name, const Shape& shape,
                        const std::string& type = "FLOAT") {
  return node(name, "Placeholder", {},
              attribute("dtype", "type: DT_" + type) + attribute("shape", "shape " + dims(shape)));
}

std::string constant(std::string_view name, const Shape& shape, std::string_view elements) {
  const char* type = elements.starts_with("float") ? "DT_FLOAT" : "DT_INT32";
  const std::string tensor =
      fmt::format("tensor {{ dtype: {} tensor_shape {} {} }}", type, dims(shape), elements);
  return node(name, "Const", {}, attribute("value", tensor));
}

const std::string kX = placeholder("x", {-1, 2});
const std::string kChain = kX + node("net/a", "Neg", {"x"}) + node("net/b", "Relu", {"net/a:0"}) +
                           node("net/c", "Square", {"net/b"});

class Typed : public ::testing::Test {
 protected:
  Graph import(std::string_view bytes, const import::ImportOptions& options = {}) {
    std::ofstream(folder_ / "net.pbtxt") << bytes;
    return import::import_model(folder_ / "net.pbtxt", options).graph;
  }

  Tensors run(std::string_view text, const import::ImportOptions& options = {}) {
    return cpu::run_graph(import(text, options), Tensors{{-3, 2}}, pool());
  }

  ::testing::AssertionResult refused(std::string_view text, ErrorCode code,
                                     std::initializer_list<std::string_view> words,
                                     const import::ImportOptions& options = {}) {
    return fails([&] { import(text, options); }, code, words);
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(Typed, OptionsChooseTheEnds) {
  EXPECT_EQ(run(kChain), (Tensors{{9, 0}}));
  EXPECT_EQ(run(kChain, {.outputs = {"net/b:0", "net/a"}}), (Tensors{{3, 0}, {3, -2}}));
  EXPECT_EQ(run(kChain, {.input_shapes = {{"net/a:0", {1, 2}}}, .inputs = {"net/a:0"}}),
            (Tensors{{0, 4}}));
}

TEST_F(Typed, WrongOptionsAreNamed) {
  constexpr ErrorCode kWrong = ErrorCode::invalid_argument;
  EXPECT_TRUE(
      refused(kChain, kWrong, {"net.pbtxt", "no node \"net\"", "net/c"}, {.outputs = {"net"}}));
  EXPECT_TRUE(refused(kChain, kWrong, {"\"net/a\"", "`input_shapes`"}, {.inputs = {"net/a"}}));
  EXPECT_TRUE(refused(kChain, kWrong, {"no output depends on \"net/c\""},
                      {.inputs = {"net/c"}, .outputs = {"net/a"}}));
  EXPECT_TRUE(refused(kChain, kWrong, {"\"net/a:1\""}, {.outputs = {"net/a:1"}}));
  EXPECT_TRUE(refused(placeholder("x", {-1, -1, -1, 3}) + node("y", "Relu", {"x"}), kWrong,
                      {"?x?x3", "`input_shapes`"}));
}

TEST_F(Typed, AllUnsupportedNodesAreListedAtOnceAndCanBeCutOff) {
  const std::string text = placeholder("file", {}, "STRING") +
                           node("jpeg", "DecodeJpeg", {"file"}) + node("relu", "Relu", {"jpeg"}) +
                           node("best", "Unique", {"relu"}) + node("sums", "Cumprod", {"best"}) +
                           node("more", "Cumprod", {"sums"});
  EXPECT_TRUE(refused(text, ErrorCode::unsupported,
                      {"5 of its nodes", "DecodeJpeg: \"jpeg\"", "Unique: \"best\"",
                       "Cumprod: \"sums\", \"more\"", "`output_nodes`"}));
  EXPECT_EQ(run(text, {.input_shapes = {{"", {1, 2}}}, .inputs = {"jpeg"}, .outputs = {"relu"}}),
            (Tensors{{0, 2}}));
}

TEST_F(Typed, ComparisonsChoicesAndSumsRunOnComputedValues) {
  const std::string start = kX + constant("half", {}, "float_val: 0.5") +
                            constant("one", {}, "int_val: 1") + node("low", "Less", {"x", "half"}) +
                            node("high", "LogicalNot", {"low"});
  EXPECT_EQ(run(start + node("y", "SelectV2", {"high", "x", "half"}), {.outputs = {"y"}}),
            (Tensors{{0.5F, 2}}));
  EXPECT_EQ(run(start + node("y", "Cumsum", {"x", "one"}, attribute("reverse", "b: true")),
                {.outputs = {"y"}}),
            (Tensors{{-1, 2}}));
  EXPECT_EQ(run(start + node("y", "TopKV2", {"x", "one"}), {.outputs = {"y", "y:1"}}),
            (Tensors{{2}, {1}}));
  const std::string top_in_a_function =
      "library { function { signature { name: 'f' input_arg { name: 'a' } input_arg { name: 'k' } "
      "output_arg { name: 'best' } output_arg { name: 'where' } } "
      "node_def { name: 'top' op: 'TopKV2' input: 'a' input: 'k' } "
      "ret { key: 'best' value: 'top:values:0' } ret { key: 'where' value: 'top:indices:0' } } }";
  EXPECT_EQ(
      run(start + node("y", "f", {"x", "one"}) + top_in_a_function, {.outputs = {"y", "y:1"}}),
      (Tensors{{2}, {1}}));
  const std::string to_integers =
      attribute("SrcT", "type: DT_FLOAT") + attribute("DstT", "type: DT_INT32");
  EXPECT_EQ(
      run(start + node("halved", "Mul", {"x", "half"}) + node("y", "Cast", {"halved"}, to_integers),
          {.outputs = {"y"}}),
      (Tensors{{-1, 1}}));
}

TEST_F(Typed, NaNAmongWeightsAndSamplesThatMeetAreNoticed) {
  EXPECT_TRUE(refused(kX + constant("w", {2, 1}, "float_val: 1 float_val: nan") +
                          node("dense", "MatMul", {"x", "w"}),
                      ErrorCode::invalid_data, {"\"dense\"", "NaN"}));
  EXPECT_EQ(import(kChain).batch_obstacle, "");
  const Graph centred =
      import(kX + constant("axis", {}, "int_val: 0") + node("mean", "Mean", {"x", "axis"}) +
             node("y", "Sub", {"x", "mean"}));
  EXPECT_NE(centred.batch_obstacle.find("\"mean\""), std::string::npos);
}

TEST_F(Typed, WhatWouldGiveOtherAnswersThanTensorFlowIsRefused) {
  constexpr ErrorCode kNo = ErrorCode::unsupported;
  const std::string one = constant("one", {2}, "float_val: 1");
  EXPECT_TRUE(refused(placeholder("x", {1, 5, 5, 2}) + one +
                          node("norm", "FusedBatchNorm", {"x", "one", "one", "one", "one"}),
                      kNo, {"\"norm\"", "training mode"}));
  EXPECT_TRUE(refused(kX + node("w", "VariableV2") + node("y", "Mul", {"x", "w"}), kNo,
                      {"not frozen", "\"w\"", "convert_variables_to_constants"}));
  EXPECT_TRUE(refused(kX + placeholder("is_test", {}, "BOOL") +
                          node("s", "Switch", {"x", "is_test"}) + node("y", "Neg", {"s:1"}),
                      kNo, {"\"is_test\""}));
  EXPECT_TRUE(
      refused(kX + node("y", "Cast", {"x"},
                        attribute("SrcT", "type: DT_INT32") + attribute("DstT", "type: DT_UINT8")),
              kNo, {"Cast", "wrap"}));
  EXPECT_TRUE(refused(kX + node("in", "Enter", {"x"}) + node("m", "Merge", {"in", "next"}) +
                          node("next", "NextIteration", {"m"}) + node("y", "Exit", {"m"}),
                      kNo, {"Enter", "NextIteration", "Exit"}));
}

TEST_F(Typed, ATrainingFlagIsFalseWhateverItsDefault) {
  const auto branching_on = [](const std::string& flag) {
    return kX + constant("yes", {}, "int_val: 1") +
           node(flag, "PlaceholderWithDefault", {"yes"}, attribute("dtype", "type: DT_BOOL")) +
           node("s", "Switch", {"x", flag}) + node("no", "Relu", {"s"}) +
           node("so", "Neg", {"s:1"}) + node("y", "Merge", {"no", "so"});
  };
  EXPECT_EQ(run(branching_on("net/is_training")), (Tensors{{0, 2}}));
  EXPECT_EQ(run(branching_on("train/mirror")), (Tensors{{3, -2}}));
}

TEST_F(Typed, SaversAndSummariesAreNotOutputs) {
  EXPECT_EQ(run(kChain + node("watch", "HistogramSummary", {"net/c"}) + node("w", "VariableV2") +
                node("set", "Assign", {"w", "x"}) + node("init", "NoOp", {"^set"})),
            (Tensors{{9, 0}}));
}

TEST_F(Typed, ASumThatOnlyLooksLikeARectifierStaysWhatItIs) {
  const std::string scaled =
      kX + constant("k", {}, "float_val: 0.5") + node("m", "Mul", {"x", "k"});
  EXPECT_EQ(run(scaled + node("y", "Minimum", {"x", "m"})), (Tensors{{-3, 1}}));
  EXPECT_EQ(run(scaled + node("s", "Sub", {"m", "k"}) + node("y", "Maximum", {"x", "s"})),
            (Tensors{{-2, 2}}));
}

TEST_F(Typed, SizesPastAFloatsPrecisionStayExact) {
  const Graph graph =
      import(placeholder("x", {1, 4099, 4099}) + node("shape", "Shape", {"x"}) +
             constant("axis", {}, "int_val: 0") + node("count", "Prod", {"shape", "axis"}) +
             constant("one", {}, "int_val: 1") + node("to", "Pack", {"one", "count"}) +
             node("y", "Reshape", {"x", "to"}));
  EXPECT_EQ(graph.shape(graph.outputs[0]), (Shape{1, 16'801'801}));
}

TEST_F(Typed, TextAsEditorsSaveIt) {
  std::string text = "\xef\xbb\xbf# caf\xe9\r\n\r\n";
  for (const char c : kChain + "versions { producer: 27 }\n") {
    text += c == '\n' ? "\r\n" : std::string(1, c == ' ' ? '\t' : c);
  }
  EXPECT_EQ(run(text), (Tensors{{9, 0}}));
}

TEST_F(Typed, DamageIsNamed) {
  constexpr ErrorCode kBad = ErrorCode::invalid_data;
  EXPECT_TRUE(refused(kChain + "node { name: }", kBad, {"net.pbtxt", "line 5"}));
  EXPECT_TRUE(refused(kChain + kX, kBad, {"two nodes named \"x\""}));
  EXPECT_TRUE(refused(kX + node("y", "Relu", {"z"}), kBad, {"\"y\" reads \"z\""}));
  EXPECT_TRUE(refused(
      kX + node("a", "Add", {"x", "b"}) + node("b", "Relu", {"a"}) + node("y", "Relu", {"b"}), kBad,
      {"depends on itself"}));
  EXPECT_TRUE(
      refused(kX + constant("k", {2}, "float_val: [1, 2, 3]") + node("y", "Mul", {"x", "k"}), kBad,
              {"\"k\"", "3 elements"}));
  const std::string whole =
      read_file(source_path("tests/import/tensorflow/graphs/mnist.pb"), 1 << 20);
  EXPECT_TRUE(refused(whole.substr(0, whole.size() / 2), kBad, {"cut short"}));
}

TEST_F(Typed, ASmallFileCannotAskForMuchMemory) {
  EXPECT_TRUE(refused(
      kX + constant("w", {2, 500'000'000}, "float_val: 1") + node("y", "MatMul", {"x", "w"}),
      ErrorCode::limit_exceeded, {"\"w\"", "`max_memory`"}, {.memory_limit = 1 << 30}));
  EXPECT_TRUE(refused(kX + node("y", "f", {"x"}) +
                          "library { function { signature { name: 'f' input_arg { name: 'a' } } "
                          "node_def { name: 'again' op: 'f' input: 'a' } } }",
                      ErrorCode::limit_exceeded, {"calls \"f\""}));
  EXPECT_TRUE(refused(kX + node(std::string(5000, 'y'), "f", {"x"}) +
                          "library { function { signature { name: 'f' input_arg { name: 'a' } } "
                          "node_def { name: 'r' op: 'Relu' input: 'a' } } }",
                      ErrorCode::limit_exceeded, {"4096 bytes"}));
}

TEST_F(Typed, AGraphWithChangedBytesIsReadOrRefused) {
  std::mt19937 random(1);
  int read = 0;
  int refusals = 0;
  for (const std::string name : {"keras_classifier", "keras_segmenter", "movement", "dilation",
                                 "transposed", "mathematics", "training_leftovers"}) {
    const std::string whole =
        read_file(source_path("tests/import/tensorflow/graphs/" + name + ".pb"), 1 << 20);
    for (int trial = 0; trial < 150; ++trial) {
      std::string bytes = whole;
      // Small bytes are sizes, axes and types. Most others are names, which fail too early to tell.
      std::size_t place = 0;
      do place = random() % bytes.size();
      while (static_cast<std::uint8_t>(bytes[place]) > 6);
      bytes[place] = static_cast<char>(random() % 2 == 0 ? random() % 8 : random());
      try {
        import(bytes, {.memory_limit = 1 << 24});
        ++read;
      } catch (const Error& error) {
        EXPECT_NE(error.code(), ErrorCode::internal) << error.what();
        ++refusals;
      }
    }
  }
  EXPECT_GT(read, 50);
  EXPECT_GT(refusals, 50);
}

}  // namespace
}  // namespace ferry::test
