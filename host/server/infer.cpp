#include <fmt/core.h>

#include <algorithm>
#include <span>

#include "base/fail.h"
#include "base/text.h"
#include "server/protocol.h"
#include "server/routes.h"
#include "server/submission.h"

namespace ferry::server {
namespace {

using Tensors = std::vector<Tensor>;

/// Gives nothing if the queue is full. Once its first part is admitted, a request is not refused.
std::optional<Tensors> run(const Model& model, std::vector<std::vector<Input>> parts,
                           Client& client) {
  auto first = model.try_submit(std::move(parts.front()));
  if (!first) return std::nullopt;
  Submission<Tensors> work(client);
  work.add(*std::move(first));
  if (parts.size() == 1) return work.get(0);

  for (auto& part : std::span(parts).subspan(1)) work.add(model.submit(std::move(part)));
  Tensors joined;
  for (auto [name, shape] : model.outputs()) {
    if (shape.empty() || shape.front() != 1) shape.insert(shape.begin(), 1);
    shape.front() = std::ssize(parts);
    joined.push_back({std::move(shape), {}});
  }
  for (std::size_t part = 0; part < parts.size(); ++part) {
    const Tensors results =
        with_context(fmt::format("image {}", part), [&] { return work.get(part); });
    for (std::size_t i = 0; i < results.size(); ++i) {
      std::ranges::copy(results[i].values, std::back_inserter(joined[i].values));
    }
  }
  return joined;
}

}  // namespace

HttpResponse infer(const HttpRequest& request, Client& client, const std::string& name,
                   const Model& model, std::uint64_t largest, std::int64_t& samples) {
  Inference inference = read_inference(request, model);
  samples = inference.samples;
  const std::uint64_t each = bytes_a_sample(model.outputs());
  if (std::cmp_greater(samples, largest / each)) {
    fail(ErrorCode::limit_exceeded, "{} outputs of {} are over {}, the server's --max-request",
         samples, format_bytes(each), format_bytes(largest));
  }
  if (!client.reserve_answer(samples * std::max(each, answer_bytes_a_sample(inference, model)))) {
    return failure(Status::busy, "the server is busy: other answers fill its memory");
  }
  const std::optional<Tensors> results = run(model, std::move(inference.parts), client);
  if (!results) return failure(Status::busy, "the model's queue is full");
  return write_results(inference, *results, name, model);
}

}  // namespace ferry::server
