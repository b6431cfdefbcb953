#include <atomic>
#include <chrono>
#include <csignal>
#include <iterator>
#include <thread>
#include <vector>

#include "base/file.h"
#include "base/integers.h"
#include "base/thread_pool.h"
#include "support/support.h"

namespace ferry::test {
namespace {

TEST(AtomicFile, KeepsTheOldFileUntilCommitted) {
  const TemporaryFolder folder;
  write_file(folder / "a", bytes_of("old"));
  {
    AtomicFile abandoned(folder / "a");
    abandoned.write(bytes_of("half"));
  }
  EXPECT_EQ(read_file(folder / "a", 3), "old");
  EXPECT_EQ(std::distance(std::filesystem::directory_iterator(folder.path()), {}), 1);

  write_file(folder / "a", bytes_of("new"));
  EXPECT_EQ(text_of(map_file(folder / "a").span()), "new");
}

TEST(AtomicFile, KeepsTheOldFileIfKilledWhileWriting) {
  const TemporaryFolder folder;
  write_file(folder / "a", bytes_of("old"));
  const auto die_writing = [&] {
    AtomicFile file(folder / "a");
    file.write(bytes_of("half"));
    std::raise(SIGKILL);
  };
  EXPECT_EXIT(die_writing(), ::testing::KilledBySignal(SIGKILL), "");
  EXPECT_EQ(read_file(folder / "a", 3), "old");
}

TEST(File, ErrorsNameTheFileAndTheCause) {
  const TemporaryFolder folder;
  write_file(folder / "four", bytes_of("1234"));
  EXPECT_TRUE(fails([&] { map_file(folder / "gone"); }, ErrorCode::not_found, {"gone", "No such"}));
  EXPECT_TRUE(fails([&] { map_file(folder.path()); }, ErrorCode::invalid_data, {"folder"}));
  EXPECT_TRUE(fails([&] { read_file(folder / "four", 3); }, ErrorCode::limit_exceeded, {"four"}));
  EXPECT_TRUE(fails([] { write_file("/dev/full", bytes_of("x")); }, ErrorCode::io, {"No space"}));
}

TEST(Integers, OverflowIsAnError) {
  EXPECT_EQ(checked_multiply(std::int64_t{1} << 31, 4), std::int64_t{1} << 33);
  EXPECT_TRUE(fails([] { checked_multiply(std::int64_t{1} << 62, 2); }, ErrorCode::limit_exceeded));
}

TEST(ThreadPool, VisitsEachIndexOnceEvenWhenNested) {
  ThreadPool pool(0);
  std::vector<int> visits(900);
  pool.for_each(30, [&](std::int64_t row) {
    pool.for_each(30, [&](std::int64_t column) { ++visits[row * 30 + column]; });
  });
  EXPECT_EQ(visits, std::vector<int>(900, 1));
}

TEST(ThreadPool, AdmitsNoMoreCallersThanItHasThreads) {
  for (const int threads : {1, 2}) {
    ThreadPool pool(threads);
    std::atomic<int> inside = 0;
    std::vector<std::jthread> callers(6);
    for (std::jthread& caller : callers) {
      caller = std::jthread([&] {
        pool.for_each(3, [&](std::int64_t /*index*/) {
          EXPECT_LE(++inside, threads);
          std::this_thread::sleep_for(std::chrono::milliseconds(1));
          --inside;
        });
      });
    }
  }
}

TEST(ThreadPool, PassesErrorsToTheCaller) {
  ThreadPool pool(0);
  const auto work = [](std::int64_t index) {
    if (index == 77) fail(ErrorCode::io, "piece {}", index);
  };
  EXPECT_TRUE(fails([&] { pool.for_each(100, work); }, ErrorCode::io, {"piece 77"}));
}

}  // namespace
}  // namespace ferry::test
