#include "base/thread_pool.h"

#include <oneapi/tbb/info.h>
#include <oneapi/tbb/parallel_for.h>
#include <oneapi/tbb/task_arena.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <mutex>
#include <system_error>
#include <thread>
#include <vector>

#include "base/cgroups.h"

#ifdef FERRY_ANNOTATE_THREADS
#include <sanitizer/tsan_interface.h>
#endif

namespace ferry::inline base {
namespace {

/// Shows ThreadSanitizer that forked work follows its caller's past and precedes its future.
class ForkJoin {
 public:
  ForkJoin() { release(fork_); }
  ~ForkJoin() { acquire(join_); }

  template <class Work>
  void operator()(const Work& work) {
    struct Finish {
      char& join;
      ~Finish() { release(join); }
    } finish{join_};
    acquire(fork_);
    work();
  }

 private:
#ifdef FERRY_ANNOTATE_THREADS
  static void release(char& event) { __tsan_release(&event); }
  static void acquire(char& event) { __tsan_acquire(&event); }
#else
  static void release(char& /*event*/) {}
  static void acquire(char& /*event*/) {}
#endif
  char fork_ = 0;
  char join_ = 0;
};

/// How many of `wanted` more threads the process's limits allow at once.
int threads_allowed(int wanted) {
  std::mutex gate;
  std::vector<std::jthread> started;
  started.reserve(wanted);
  const std::lock_guard closed(gate);
  try {
    while (std::ssize(started) < wanted)
      started.emplace_back([&] { const std::lock_guard pass(gate); });
    return wanted;
  } catch (const std::system_error&) {
    return static_cast<int>(started.size());
  }
}

}  // namespace

struct ThreadPool::Arena : tbb::task_arena {
  using task_arena::task_arena;

  /// An arena always admits two threads, so a pool of one takes turns by this instead.
  std::recursive_mutex turn;
};

ThreadPool::ThreadPool(int threads) {
  const int cores = tbb::info::default_concurrency();
  // oneTBB sees which cores it may run on, but not for how much of the time.
  if (threads <= 0) threads = cpu_quota().value_or(cores);
  // It starts its threads when work first comes, and hangs or aborts if one is refused. So it is
  // given no more than there is room for, and is made to start them while the room is there.
  threads = 1 + threads_allowed(std::min(threads, cores) - 1);
  arena_ = std::make_unique<Arena>(threads);
  arena_->initialize();
  std::atomic<int> arrived = 0;
  // They may exist already, and be busy in another pool.
  const auto deadline = std::chrono::steady_clock::now() + std::chrono::milliseconds(2);
  for_each(threads, [&](std::int64_t /*index*/) {
    ++arrived;
    while (arrived < threads && std::chrono::steady_clock::now() < deadline)
      std::this_thread::yield();
  });
}

ThreadPool::~ThreadPool() = default;

int ThreadPool::threads() const { return arena_->max_concurrency(); }

void ThreadPool::enter(const std::function<void()>& work) {
  if (threads() == 1) {
    const std::lock_guard lock(arena_->turn);
    return work();
  }
  ForkJoin forked;
  arena_->execute([&] { forked(work); });
}

void ThreadPool::spread(std::int64_t count, const std::function<void(std::int64_t)>& work) {
  run([&] {
    if (count == 1 || threads() == 1) {
      for (std::int64_t index = 0; index < count; ++index) work(index);
      return;
    }
    ForkJoin forked;
    const auto one = [&](std::int64_t index) { forked([&] { work(index); }); };
    // Isolated, so that a caller waiting for its last piece does not start someone else's job.
    tbb::this_task_arena::isolate([&] { tbb::parallel_for(std::int64_t{0}, count, one); });
  });
}

}  // namespace ferry::inline base
