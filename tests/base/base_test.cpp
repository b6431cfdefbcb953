#include <atomic>
#include <chrono>
#include <csignal>
#include <fstream>
#include <iterator>
#include <optional>
#include <thread>
#include <tuple>
#include <vector>

#include "base/cgroups.h"
#include "base/file.h"
#include "base/input_file.h"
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
  EXPECT_EQ(text_of(read_whole_file(folder / "a").span()), "new");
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
  EXPECT_TRUE(
      fails([&] { read_whole_file(folder / "gone"); }, ErrorCode::not_found, {"gone", "No such"}));
  EXPECT_TRUE(fails([&] { read_whole_file(folder.path()); }, ErrorCode::invalid_data, {"folder"}));
  EXPECT_TRUE(fails([&] { read_file(folder / "four", 3); }, ErrorCode::limit_exceeded, {"four"}));
  EXPECT_TRUE(fails([] { write_file("/dev/full", bytes_of("x")); }, ErrorCode::io, {"No space"}));
}

TEST(File, WhatWasReadOutlivesTheFilesContents) {
  const TemporaryFolder folder;
  const std::string old(3 << 20, 'a');
  write_file(folder / "a", bytes_of(old));
  const SharedBytes bytes = read_whole_file(folder / "a");
  std::ofstream(folder / "a") << "b";
  EXPECT_TRUE(text_of(bytes.span()) == old);
}

TEST(InputFile, ReadsPartsUpToTheEnd) {
  const TemporaryFolder folder;
  write_file(folder / "a", bytes_of("0123456789"));
  const InputFile file(folder / "a");
  EXPECT_EQ(text_of(file.read(2, 3).span()), "234");
  EXPECT_EQ(text_of(file.read(8, 100).span()), "89");
  EXPECT_TRUE(file.read(11, 1).empty());

  // No machine could read this much.
  std::filesystem::resize_file(folder / "a", std::uint64_t{1} << 40);
  EXPECT_TRUE(file_starts_with(folder / "a", "012"));
  EXPECT_FALSE(file_starts_with(folder / "a", "1"));
  EXPECT_FALSE(file_starts_with(folder / "gone", "0"));
}

TEST(InputFile, RefusesAFileThatIsWrittenToButNotOneThatIsReplaced) {
  const TemporaryFolder folder;
  for (const char* later : {"", "short", "same length", "a longer text"}) {
    write_file(folder / "a", bytes_of("0123456789."));
    std::filesystem::last_write_time(
        folder / "a", std::filesystem::last_write_time(folder / "a") - std::chrono::hours(1));
    const InputFile file(folder / "a");
    std::ofstream(folder / "a") << later;
    EXPECT_TRUE(fails([&] { std::ignore = file.read(0, 11); }, ErrorCode::io, {"/a: changed"}));
  }
  const InputFile file(folder / "a");
  write_file(folder / "a", bytes_of("renamed over it"));
  EXPECT_EQ(text_of(file.read(0, 100).span()), "a longer text");
}

class CpuQuota : public ::testing::Test {
 protected:
  void put(std::string_view name, std::string_view text) {
    std::filesystem::create_directories((root_ / name).parent_path());
    write_file(root_ / name, bytes_of(text));
  }

  [[nodiscard]] std::optional<int> quota() const { return cpu_quota(root_.path()); }

 private:
  TemporaryFolder root_;
};

TEST_F(CpuQuota, IsTheTightestOfVersion2RoundedUp) {
  EXPECT_EQ(quota(), std::nullopt);
  put("proc/self/cgroup", "0::/pod/job\n");
  put("sys/fs/cgroup/pod/job/cpu.max", "max 100000\n");
  EXPECT_EQ(quota(), std::nullopt);
  put("sys/fs/cgroup/pod/cpu.max", "250000 100000\n");
  EXPECT_EQ(quota(), 3);
  put("sys/fs/cgroup/pod/job/cpu.max", "800000 100000\n");
  EXPECT_EQ(quota(), 3);
  put("sys/fs/cgroup/cpu.max", "10000 100000\n");
  EXPECT_EQ(quota(), 1);
}

TEST_F(CpuQuota, IsFoundInAVersion1ContainerThatSeesOnlyItsOwnGroup) {
  put("proc/self/cgroup", "5:cpuset:/other\n4:cpu,cpuacct:/docker/1f\n0::/\n");
  put("sys/fs/cgroup/cpu/other/cpu.cfs_quota_us", "50000\n");
  put("sys/fs/cgroup/cpu/other/cpu.cfs_period_us", "50000\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_period_us", "50000\n");
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "-1\n");
  EXPECT_EQ(quota(), std::nullopt);
  put("sys/fs/cgroup/cpu/cpu.cfs_quota_us", "200000\n");
  EXPECT_EQ(quota(), 4);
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

TEST(ThreadPool, KeepsAllOfItsPlacesAfterErrors) {
  ThreadPool pool(0);
  for (std::int64_t bad = 0; bad < 40; ++bad) {
    const auto work = [&](std::int64_t index) {
      if (index % 20 == bad % 20) fail(ErrorCode::io, "a piece");
    };
    EXPECT_TRUE(fails([&] { pool.for_each(40, work); }, ErrorCode::io));
  }
  std::atomic<int> inside = 0;
  const auto meet_the_others = [&] {
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::minutes(1);
    for (++inside; inside < pool.threads() && std::chrono::steady_clock::now() < deadline;) {
      std::this_thread::yield();
    }
    EXPECT_EQ(inside, pool.threads());
  };
  std::vector<std::jthread> callers(pool.threads());
  for (std::jthread& caller : callers) caller = std::jthread([&] { pool.run(meet_the_others); });
}

}  // namespace
}  // namespace ferry::test
