// Times a model through the public API, from float tensors to float tensors, as the peers are
// timed. Prints JSON.

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstdio>
#include <exception>
#include <future>

#include "data/npy.h"
#include "ferry/model.h"

namespace {

using namespace ferry;
using Clock = std::chrono::steady_clock;

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

class Samples {
 public:
  explicit Samples(const data::NpyFile& file) {
    std::vector<std::int64_t> shape = file.shape();
    const std::int64_t count = std::exchange(shape.at(0), 1);
    std::int64_t size = 1;
    for (const std::int64_t extent : shape) size *= extent;
    for (std::int64_t i = 0; i < count; ++i)
      all_.push_back({Tensor{shape, file.read(i * size, size)}});
  }

  const std::vector<Input>& next() { return all_[next_++ % all_.size()]; }

 private:
  std::vector<std::vector<Input>> all_;
  std::atomic<std::size_t> next_ = 0;
};

double median_latency(const Model& model, Samples& samples, double seconds) {
  std::vector<double> times;
  for (const auto begin = Clock::now(); seconds_since(begin) < seconds;) {
    const auto start = Clock::now();
    static_cast<void>(model.run(samples.next()));
    times.push_back(seconds_since(start));
  }
  std::ranges::sort(times);
  return times[times.size() / 2];
}

/// Each client sends one request after another. The time runs until the last answer.
double rate(const Model& model, Samples& samples, int clients, double seconds) {
  const auto start = Clock::now();
  const auto client = [&] {
    int count = 0;
    for (; count == 0 || seconds_since(start) < seconds; ++count)
      static_cast<void>(model.run(samples.next()));
    return count;
  };
  std::vector<std::future<int>> counts(clients);
  for (std::future<int>& count : counts) count = std::async(std::launch::async, client);
  int total = 0;
  for (std::future<int>& count : counts) total += count.get();
  return total / seconds_since(start);
}

}  // namespace

int main(int count, char** words) try {
  if (count != 6) {
    std::fputs("usage: tensor_speed MODEL SAMPLES.npy DEVICE THREADS SECONDS\n", stderr);
    return 2;
  }
  const int threads = std::stoi(words[4]);
  const double seconds = std::stod(words[5]);
  const Model model(words[1], {.device = words[3], .threads = threads});
  Samples samples{data::NpyFile(words[2])};
  const int clients = 8 * threads;  // One batch for each thread to run, and one to wait.
  median_latency(model, samples, seconds / 10);
  const double latency = median_latency(model, samples, seconds / 2);
  rate(model, samples, clients, seconds / 10);
  std::printf("{\"latency_ms\": %.4f, \"images_per_second\": %.3f}\n", 1e3 * latency,
              rate(model, samples, clients, seconds / 2));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
