#pragma once

#include <cstdint>
#include <functional>
#include <memory>

namespace ferry::inline base {

/// The one pool that decoding, host operators and the emulator share. At most threads() threads
/// work in it at a time, callers included. Any thread may call it, and calls may nest.
class ThreadPool {
 public:
  /// 0 takes every core that the process may use, within its container's CPU quota. It never
  /// has more threads than cores, or than the process's limits allow.
  explicit ThreadPool(int threads);
  ~ThreadPool();
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;

  [[nodiscard]] int threads() const;

  /// Calls `work` as one of the pool's threads, waiting for a place if need be.
  template <class Work>
  void run(const Work& work) {
    enter(std::cref(work));
  }

  /// Calls `work(i)` for each i in [0, count), in any order. Rethrows the first exception.
  template <class Work>
  void for_each(std::int64_t count, const Work& work) {
    spread(count, std::cref(work));
  }

 private:
  void enter(const std::function<void()>& work);
  void spread(std::int64_t count, const std::function<void(std::int64_t)>& work);

  struct Arena;
  std::unique_ptr<Arena> arena_;
};

}  // namespace ferry::inline base
