#include "execute/dispatcher.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <future>
#include <random>

#include "support/support.h"

namespace ferry::execute {
namespace {

using namespace std::chrono_literals;
using test::fails;

/// Work that holds each batch until it is opened.
class Gate {
 public:
  Dispatcher::Work work() {
    return [this](std::size_t worker, std::span<Sample> batch) {
      std::unique_lock lock(mutex_);
      sizes_.push_back(batch.size());
      workers_.push_back(worker);
      change_.notify_all();
      change_.wait(lock, [this] { return open_; });
    };
  }

  void await_batches(std::size_t count) {
    std::unique_lock lock(mutex_);
    change_.wait(lock, [&] { return sizes_.size() >= count; });
  }

  void open() {
    const std::lock_guard lock(mutex_);
    open_ = true;
    change_.notify_all();
  }

  [[nodiscard]] const std::vector<std::size_t>& sizes() const { return sizes_; }
  [[nodiscard]] const std::vector<std::size_t>& workers() const { return workers_; }

 private:
  std::mutex mutex_;
  std::condition_variable change_;
  bool open_ = false;
  std::vector<std::size_t> sizes_;
  std::vector<std::size_t> workers_;
};

std::shared_ptr<Ticket> submit(Dispatcher& dispatcher, std::int64_t samples = 1) {
  return dispatcher.submit({{.samples = samples}}, WhenFull::wait).front();
}

TEST(Dispatcher, BatchesAcrossRequestsAndSplitsLargeOnes) {
  Gate gate;
  Dispatcher dispatcher({.batch = 4, .workers = 1}, 100, gate.work());
  submit(dispatcher);
  gate.await_batches(1);
  submit(dispatcher);
  submit(dispatcher, 2);
  const auto last = submit(dispatcher, 7);
  gate.open();
  dispatcher.wait(*last);
  EXPECT_EQ(gate.sizes(), (std::vector<std::size_t>{1, 4, 4, 2}));
}

TEST(Dispatcher, RunsAsManyBatchesAtOnceAsItHasWorkers) {
  Gate gate;
  Dispatcher dispatcher({.batch = 2, .workers = 3}, 100, gate.work());
  const auto ticket = submit(dispatcher, 8);
  gate.await_batches(3);
  EXPECT_FALSE(dispatcher.wait_for(*ticket, 10ms));
  EXPECT_EQ(gate.sizes().size(), 3U);
  gate.open();
  EXPECT_TRUE(dispatcher.wait_for(*ticket, std::chrono::duration<double>(HUGE_VAL)));
}

TEST(Dispatcher, GivesLoneRequestsToOneWorker) {
  Gate gate;
  gate.open();
  Dispatcher dispatcher({.batch = 4, .workers = 3}, 100, gate.work());
  for (int i = 0; i < 20; ++i) dispatcher.wait(*submit(dispatcher));
  EXPECT_EQ(gate.workers(), std::vector<std::size_t>(20, 0));
}

TEST(Dispatcher, AFullQueueDeclinesOrBlocksUntilThereIsRoom) {
  Gate gate;
  Dispatcher dispatcher({}, 2, gate.work());
  submit(dispatcher);
  gate.await_batches(1);
  submit(dispatcher);
  const auto queued = submit(dispatcher);
  EXPECT_TRUE(dispatcher.submit({Request{}}, WhenFull::decline).empty());

  auto blocked = std::async(std::launch::async, [&] { return submit(dispatcher); });
  EXPECT_EQ(blocked.wait_for(20ms), std::future_status::timeout);
  EXPECT_TRUE(dispatcher.cancel(*queued));
  const auto admitted = blocked.get();
  gate.open();
  dispatcher.wait(*admitted);
  EXPECT_EQ(gate.sizes().size(), 3U);
}

TEST(Dispatcher, CancelsOnlyWhatHasNotStarted) {
  Gate gate;
  Dispatcher dispatcher({.batch = 2}, 100, gate.work());
  const auto tickets = dispatcher.submit({{}, {.samples = 5}, {}}, WhenFull::wait);
  gate.await_batches(1);
  EXPECT_FALSE(dispatcher.cancel(*tickets[0]));
  EXPECT_TRUE(dispatcher.cancel(*tickets[1]));
  EXPECT_TRUE(dispatcher.cancel(*tickets[2]));
  EXPECT_FALSE(dispatcher.wait_for(*tickets[1], 0s)) << "its first sample is still running";
  EXPECT_TRUE(dispatcher.wait_for(*tickets[2], 0s));

  gate.open();
  dispatcher.wait(*tickets[1]);
  EXPECT_NO_THROW(dispatcher.check(*tickets[0]));
  EXPECT_TRUE(fails([&] { dispatcher.check(*tickets[1]); }, ErrorCode::cancelled));
  EXPECT_EQ(gate.sizes().size(), 1U);
}

TEST(Dispatcher, AFailedSampleEndsItsOwnRequestOnly) {
  int samples_run = 0;
  Dispatcher dispatcher({.batch = 2}, 100, [&](std::size_t, std::span<Sample> batch) {
    for (Sample& sample : batch) {
      ++samples_run;
      if (sample.index == 1) sample.error = std::make_exception_ptr(std::bad_alloc());
    }
  });
  const auto tickets = dispatcher.submit({{.samples = 50}, {}}, WhenFull::wait);
  dispatcher.wait(*tickets[1]);
  EXPECT_TRUE(fails([&] { dispatcher.check(*tickets[0]); }, ErrorCode::limit_exceeded, {"memory"}));
  EXPECT_NO_THROW(dispatcher.check(*tickets[1]));
  EXPECT_EQ(samples_run, 3);
}

TEST(Dispatcher, RunsEachSampleOnceUnlessCancelledFromManyThreads) {
  Dispatcher dispatcher({.batch = 3, .workers = 3}, 8, [](std::size_t, std::span<Sample> batch) {
    for (const Sample& sample : batch) sample.request->deliver(sample.index, {});
  });
  std::vector<std::jthread> clients;
  clients.reserve(4);
  for (unsigned seed = 0; seed < 4; ++seed) {
    clients.emplace_back([&dispatcher, seed] {
      std::mt19937 random(seed);
      for (int round = 0; round < 300; ++round) {
        std::vector<int> runs(random() % 9);
        const Request request{std::ssize(runs), {}, [&](std::int64_t i, Outputs) { ++runs[i]; }};
        const auto ticket = dispatcher.submit({request}, WhenFull::wait).front();
        const bool cancelled = random() % 3 == 0 && dispatcher.cancel(*ticket);
        dispatcher.wait(*ticket);
        const auto once = std::ranges::count(runs, 1);
        EXPECT_EQ(once + std::ranges::count(runs, 0), std::ssize(runs));
        EXPECT_EQ(once < std::ssize(runs), cancelled);
      }
    });
  }
}

}  // namespace
}  // namespace ferry::execute
