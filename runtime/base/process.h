#pragma once

#include <unistd.h>

// fork() copies a process's memory but only one of its threads. In the child, a queue has no
// workers and a lock may be held for ever, so what owns threads can be neither used nor destroyed.

namespace ferry::inline base {

/// The process in which this was made.
class HomeProcess {
 public:
  /// Whether the caller is in a forked child of it.
  [[nodiscard]] bool forked() const { return ::getpid() != id_; }

 private:
  pid_t id_ = ::getpid();
};

}  // namespace ferry::inline base
