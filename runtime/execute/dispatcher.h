#pragma once

#include <chrono>
#include <condition_variable>
#include <cstdint>
#include <functional>
#include <list>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "base/process.h"
#include "execute/budget.h"
#include "execute/request.h"

namespace ferry::execute {

/// A request from its submission to its end. Only its Dispatcher looks inside.
struct Ticket;

enum class WhenFull { wait, decline };

/// A bounded queue of requests, and the workers that take batches from its front. While one worker
/// waits for a unit, others decode and finish their own batches, which is how the stages overlap.
/// Workers start as they are needed. Any thread may call it. In a forked child, every request fails
/// at once, and the dispatcher must not be destroyed.
class Dispatcher {
 public:
  /// Runs one batch. It must not throw: it gives each sample that fails an error instead.
  using Work = std::function<void(std::size_t worker, std::span<Sample> batch)>;

  /// The queue is full once `capacity` samples wait in it.
  Dispatcher(Concurrency concurrency, std::int64_t capacity, Work work);
  /// Cancels what is queued, and waits for what is running.
  ~Dispatcher();

  /// Queues all of the requests, one after another, or declines them all and returns no tickets.
  std::vector<std::shared_ptr<Ticket>> submit(std::vector<Request> requests, WhenFull when_full);

  // A request has ended once no worker will touch it again.

  void wait(Ticket& ticket);
  bool wait_for(Ticket& ticket, std::chrono::duration<double> patience);
  /// Throws the Error of a request that has ended badly.
  void check(const Ticket& ticket);
  /// Withdraws the samples that have not started, and says whether there were any.
  bool cancel(Ticket& ticket);

 private:
  struct Worker;

  void check_process() const;
  void wake_workers();
  void serve(Worker& worker, std::size_t number);
  void take_batch(Worker& worker);
  void finish_batch(Worker& worker);
  bool withdraw(Ticket& ticket);

  const Concurrency concurrency_;
  const std::int64_t capacity_;
  const Work work_;
  const HomeProcess home_;

  std::mutex mutex_;  // Over all that follows, and every Ticket.
  std::condition_variable room_;
  std::list<std::shared_ptr<Ticket>> queue_;
  std::int64_t waiting_ = 0;  // Samples in the queue.
  std::vector<std::unique_ptr<Worker>> workers_;
  bool closing_ = false;
};

}  // namespace ferry::execute
