#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "base/pages.h"
#include "compile/plan.h"
#include "execute/accelerator.h"
#include "execute/host_layout.h"
#include "execute/request.h"
#include "execute/timeline.h"

namespace ferry::execute {

/// Takes one batch at a time through a plan, in buffers that it keeps from batch to batch.
class Runner {
 public:
  /// What the runners of a plan share. It outlives them.
  struct Context {
    const compile::Plan& plan;
    const HostLayout& layout;
    Accelerator* accelerator;  // Null if the plan has no device stage.
    ThreadPool& pool;
    Timeline& timeline;
  };

  explicit Runner(const Context& context) : context_(context), graph_(*context.plan.graph) {}

  /// Each sample is delivered or given an error. A bad input fails its own sample; any other fault,
  /// the batch.
  void run(std::span<Sample> batch) noexcept;

 private:
  /// Working memory for one place in the batch.
  struct Place {
    std::vector<std::uint8_t> pixels;
    std::vector<float> values;  // Of a 16-bit picture.
    std::vector<std::span<const float>> outputs;
    image::Geometry geometry;  // Of its picture.
  };

  void grow_buffers();
  void load_inputs(std::size_t place);
  void run_stage(const compile::HostStage& stage);
  void run_stage(const compile::DeviceStage& stage);
  void pack_input(const compile::BoundaryLayout& boundary, std::size_t place,
                  std::span<std::uint8_t> image);
  void run_nodes(std::span<const std::size_t> nodes);
  void deliver(std::size_t place);
  void deliver_sparse(std::size_t place);

  /// Calls work(place) on the pool for each sample that has not failed. An exception fails it.
  template <class Work>
  void for_each_sample(const Work& work);
  [[nodiscard]] bool any_sample_left() const;

  /// A value that has a buffer, for `count` samples from `first`.
  std::span<float> buffer(ValueId value, std::size_t first, std::size_t count);
  /// The same, or a constant, or a request's own tensor.
  std::span<const float> read(ValueId value, std::size_t first, std::size_t count);
  /// The tensor that an input is, if the batch has one sample and so needs no copy. Else null.
  [[nodiscard]] const SharedArray<float>* read_in_place(ValueId value) const;

  const Context context_;
  const Graph& graph_;
  std::span<Sample> batch_;
  const SparseOutputs* sparse_ = nullptr;     // If some sample of the batch is delivered so.
  bool wants_whole_outputs_ = false;          // If some other is.
  std::span<const std::size_t> tail_;         // The nodes that only those others need.
  std::optional<Accelerator::Result> codes_;  // What the sparse ones are read from.
  std::vector<Place> places_;
  std::vector<Pages> buffers_;  // Of floats. Those of a tail that never runs cost no memory.
  std::vector<std::span<const float>> operands_;
};

}  // namespace ferry::execute
