#pragma once

#include <system_error>
#include <thread>
#include <utility>

#include "base/fail.h"

// fork() copies a process's memory but only one of its threads. In the child, a queue has no
// workers and a lock may be held for ever, so what owns threads can be neither used nor destroyed.

namespace ferry::inline base {

/// A count that is one higher in each child of fork(). Unlike getpid(), it costs no system call.
int fork_depth();

/// The process in which this was made.
class HomeProcess {
 public:
  /// Whether the caller is in a forked child of it.
  [[nodiscard]] bool forked() const { return fork_depth() != depth_; }

 private:
  int depth_ = fork_depth();
};

/// Throws limit_exceeded if the system refuses.
template <class Work>
std::thread start_thread(Work work) {
  try {
    return std::thread(std::move(work));
  } catch (const std::system_error& error) {
    fail(ErrorCode::limit_exceeded,
         "out of memory or of threads: cannot start one: {}\nraise `ulimit -v` or `ulimit -u`",
         error.what());
  }
}

}  // namespace ferry::inline base
