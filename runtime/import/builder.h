#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/thread_pool.h"
#include "graph/graph.h"
#include "import/import.h"
#include "import/refusals.h"
#include "import/tensor.h"

namespace ferry::import {

/// What every importer builds its graph with. It applies the options, evaluates what is constant,
/// keeps count of memory and of what is unsupported, and simplifies the result.
class Builder {
 public:
  /// `options` must outlive the builder.
  explicit Builder(const ImportOptions& options) : options_(options) {
    graph_.edition = options.edition;
  }

  [[nodiscard]] Graph& graph() { return graph_; }
  [[nodiscard]] Shape shape(ValueId id) const { return graph_.shape(id); }
  [[nodiscard]] bool is_constant(ValueId id) const { return graph_.is_constant(id); }

  /// `declared` is the model's own shape, with a size below 1 where it leaves one open, or nothing
  /// if it gives none. The options override it. An open batch is 1; another open size throws.
  ValueId add_input(const std::string& name, const std::optional<Shape>& declared,
                    ElementType type = ElementType::f32);

  ValueId add_constant(std::string name, const Tensor& tensor);
  ValueId add_scalar(std::string name, float value);

  /// Graph::add_node, except that a node of constants is run now, and gives a constant.
  ValueId add(std::string name, Operator op, std::vector<ValueId> inputs);

  /// Runs an operator that only picks elements, on integer constants. Floats would round them, so
  /// it moves their places in a table instead.
  Tensor move_integers(const std::string& name, Operator op, const std::vector<Tensor>& inputs);

  void add_output(std::string name, ValueId id);

  /// Counts memory that is about to be allocated for `what`. Throws past the options' limit.
  void reserve(std::string_view what, std::uint64_t bytes);

  /// tensor.floats(), with any copy reserved first.
  SharedArray<float> floats(std::string_view what, const Tensor& tensor);

  /// Notes a node that cannot be imported. The importer goes on, to find the others.
  void refuse(std::string_view node, std::string_view op, std::string_view reason = {});

  /// Throws one error that lists every refused node, if there are any.
  void check_refusals() const;

  /// If an input's batch is open, calls `build` to import the model once more, with a larger batch,
  /// and notes what that shows of its samples: see graph/samples.h.
  void try_larger_batch(const std::function<void(Builder&)>& build);

  /// check_refusals(), a check of the weights, and then the passes.
  Graph finish() &&;

 private:
  const ImportOptions& options_;
  Graph graph_;
  ThreadPool pool_{1};
  std::uint64_t reserved_ = 0;
  std::int64_t open_batch_ = 1;
  bool has_open_batch_ = false;
  std::vector<Refusal> refusals_;
};

}  // namespace ferry::import
