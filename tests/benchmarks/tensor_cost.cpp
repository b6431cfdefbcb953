// How fast two cores take float tensors through a card that takes no time. Prints JSON.

#include <chrono>
#include <cstdio>
#include <deque>
#include <exception>

#include "api/session.h"
#include "base/fail.h"
#include "instant_card.h"

namespace {

using namespace ferry;
using namespace benchmarks;
using Clock = std::chrono::steady_clock;

/// The client makes a tensor for each request, and takes all of its outputs.
void measure(const std::string& name, std::int64_t batch) {
  execute::Setup setup = setup_on(std::make_shared<InstantCard>(), 2);
  setup.batch = batch;
  const auto session = api::open_session(name, {}, {}, std::move(setup));
  const Model model = api::model_of(session);
  const Shape& shape = model.inputs().front().shape;
  const Tensor tensor{shape, std::vector<float>(element_count(shape), 0.5F)};
  const execute::Concurrency concurrency = session->executor.concurrency();
  const auto send_for = [&](Clock::duration time) {
    std::deque<Future<std::vector<Tensor>>> futures;
    int sent = 0;
    for (const auto end = Clock::now() + time; Clock::now() < end; ++sent) {
      std::vector<Input> inputs;
      inputs.emplace_back(tensor);
      futures.push_back(model.submit(std::move(inputs)));
      if (std::ssize(futures) <= 2 * concurrency.batch * concurrency.workers) continue;
      futures.front().get();
      futures.pop_front();
    }
    for (auto& future : futures) future.get();
    return sent;
  };
  send_for(std::chrono::seconds(1));
  int images = 0;
  const auto start = Clock::now();
  const double cpu = cpu_milliseconds([&] { images = send_for(std::chrono::seconds(2)); });
  const std::chrono::duration<double> taken = Clock::now() - start;
  fmt::print(R"({{"images_per_second": {:.0f}, "cpu_ms": {:.3f}, "batch": {}}})"
             "\n",
             images / taken.count(), cpu / images, concurrency.batch);
}

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 2 && argc != 3) fail(ErrorCode::invalid_argument, "usage: tensor_cost MODEL [BATCH]");
  measure(argv[1], argc == 3 ? std::stoi(argv[2]) : 0);
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
