#include "execute/dispatcher.h"

#include <algorithm>
#include <optional>
#include <string>

#include "base/fail.h"
#include "execute/clock.h"
#include "ferry/error.h"

namespace ferry::execute {
namespace {

/// An error as plain data, so that each thread that throws it has a copy of its own.
struct Failure {
  ErrorCode code = ErrorCode::internal;
  std::string message;
};

Failure failure_of(const std::exception_ptr& thrown) noexcept {
  try {
    try {
      throw_as_error(thrown);
    } catch (const Error& error) {
      return {error.code(), error.what()};
    }
  } catch (...) {
    return {ErrorCode::limit_exceeded, "out of memory"};  // Short enough to need none.
  }
}

}  // namespace

struct Ticket {
  Request request;
  std::int64_t next = 0;     // The first sample that is still in the queue.
  std::int64_t running = 0;  // Samples in workers' batches.
  std::list<std::shared_ptr<Ticket>>::iterator position;
  std::optional<Failure> failure;
  std::condition_variable change;

  [[nodiscard]] std::int64_t queued() const { return request.samples - next; }
  [[nodiscard]] bool ended() const { return queued() == 0 && running == 0; }
};

struct Dispatcher::Worker {
  enum class State { asleep, called, busy };

  State state = State::asleep;
  std::condition_variable call;
  std::vector<Sample> batch;
  std::vector<std::shared_ptr<Ticket>> tickets;  // One for each sample of the batch.
  std::thread thread;
};

Dispatcher::Dispatcher(Concurrency concurrency, std::int64_t capacity, Work work)
    : concurrency_(concurrency), capacity_(capacity), work_(std::move(work)) {
  for (std::int64_t i = 0; i < concurrency.workers; ++i) {
    Worker& worker = *workers_.emplace_back(std::make_unique<Worker>());
    worker.batch.reserve(concurrency.batch);
    worker.tickets.reserve(concurrency.batch);
  }
  // With one worker certain, a later failure to start another costs speed and nothing else.
  workers_.front()->thread = start_thread([this] { serve(*workers_.front(), 0); });
}

Dispatcher::~Dispatcher() {
  {
    const std::lock_guard lock(mutex_);
    closing_ = true;
    while (!queue_.empty()) withdraw(*queue_.front());
  }
  for (const auto& worker : workers_) {
    worker->call.notify_one();
    if (worker->thread.joinable()) worker->thread.join();
  }
}

std::vector<std::shared_ptr<Ticket>> Dispatcher::submit(std::vector<Request> requests,
                                                        WhenFull when_full) {
  check_process();
  std::vector<std::shared_ptr<Ticket>> tickets;
  std::list<std::shared_ptr<Ticket>> arrivals;
  std::int64_t samples = 0;
  for (Request& request : requests) {
    const auto& ticket = tickets.emplace_back(std::make_shared<Ticket>());
    ticket->request = std::move(request);
    if (ticket->queued() > 0) ticket->position = arrivals.insert(arrivals.end(), ticket);
    samples += ticket->queued();
  }

  std::unique_lock lock(mutex_);
  if (waiting_ >= capacity_ && when_full == WhenFull::decline) return {};
  room_.wait(lock, [&] { return waiting_ < capacity_; });
  queue_.splice(queue_.end(), arrivals);
  waiting_ += samples;
  wake_workers();
  return tickets;
}

void Dispatcher::check_process() const {
  if (!home_.forked()) return;
  fail(ErrorCode::invalid_argument,
       "a model's threads do not survive fork()\nopen it in the child process");
}

/// Calls one worker for each batch in the queue, the first ones first: their buffers are warm.
void Dispatcher::wake_workers() {
  std::int64_t unclaimed = waiting_;
  for (std::size_t i = 0; i < workers_.size() && unclaimed > 0; ++i) {
    Worker& worker = *workers_[i];
    if (worker.state == Worker::State::busy) continue;
    if (!worker.thread.joinable()) {
      try {
        worker.thread = std::thread([this, &worker, i] { serve(worker, i); });
      } catch (const std::exception&) {
        return;
      }
    }
    worker.state = Worker::State::called;
    worker.call.notify_one();
    unclaimed -= concurrency_.batch;
  }
}

void Dispatcher::serve(Worker& worker, std::size_t number) {
  std::unique_lock lock(mutex_);
  while (true) {
    worker.call.wait(lock, [&] { return closing_ || worker.state == Worker::State::called; });
    if (closing_) return;
    worker.state = Worker::State::busy;
    while (!queue_.empty()) {
      take_batch(worker);
      lock.unlock();
      work_(number, worker.batch);
      lock.lock();
      finish_batch(worker);
    }
    worker.state = Worker::State::asleep;
  }
}

void Dispatcher::take_batch(Worker& worker) {
  while (!queue_.empty() && std::ssize(worker.batch) < concurrency_.batch) {
    Ticket& ticket = *worker.tickets.emplace_back(queue_.front());
    worker.batch.push_back({&ticket.request, ticket.next++});
    ++ticket.running;
    --waiting_;
    if (ticket.queued() == 0) queue_.pop_front();
  }
  room_.notify_all();
}

void Dispatcher::finish_batch(Worker& worker) {
  for (std::size_t i = 0; i < worker.batch.size(); ++i) {
    Ticket& ticket = *worker.tickets[i];
    if (worker.batch[i].error && !ticket.failure) {
      ticket.failure = failure_of(worker.batch[i].error);
      withdraw(ticket);
    }
    --ticket.running;
    if (ticket.ended()) ticket.change.notify_all();
  }
  worker.batch.clear();
  worker.tickets.clear();
}

bool Dispatcher::withdraw(Ticket& ticket) {
  if (ticket.queued() == 0) return false;
  if (!ticket.failure) ticket.failure = {ErrorCode::cancelled, "cancelled"};
  waiting_ -= ticket.queued();
  ticket.next = ticket.request.samples;
  ticket.change.notify_all();
  room_.notify_all();
  queue_.erase(ticket.position);  // Last, since the queue may be the ticket's only owner.
  return true;
}

bool Dispatcher::cancel(Ticket& ticket) {
  if (home_.forked()) return false;
  const std::lock_guard lock(mutex_);
  return withdraw(ticket);
}

void Dispatcher::wait(Ticket& ticket) {
  if (home_.forked()) return;
  std::unique_lock lock(mutex_);
  ticket.change.wait(lock, [&] { return ticket.ended(); });
}

bool Dispatcher::wait_for(Ticket& ticket, std::chrono::duration<double> patience) {
  if (home_.forked()) return true;
  std::unique_lock lock(mutex_);
  return ticket.change.wait_for(lock, bounded(patience), [&] { return ticket.ended(); });
}

void Dispatcher::check(const Ticket& ticket) {
  check_process();
  const std::lock_guard lock(mutex_);
  if (ticket.failure) throw Error(ticket.failure->code, ticket.failure->message);
}

}  // namespace ferry::execute
