// A program of its own, since it replaces the allocator.
#include <gtest/gtest.h>

#include <atomic>
#include <cstdlib>
#include <new>

#include "api/tiny_model.h"

namespace {

constexpr std::size_t kSmallestMapBytes = 12UL * 12 * 12;

std::atomic<std::int64_t> large_allocations = 0;
std::atomic<std::int64_t> allocations_until_failure = -1;

}  // namespace

// NOLINTBEGIN(cppcoreguidelines-no-malloc): these replace new and delete, so cannot use them.
void* operator new(std::size_t bytes) {
  if (bytes >= kSmallestMapBytes) ++large_allocations;
  void* memory = allocations_until_failure-- == 0 ? nullptr : std::malloc(bytes);
  if (!memory) throw std::bad_alloc();
  return memory;
}
void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  return std::malloc(bytes);
}
void operator delete(void* memory) noexcept { std::free(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { std::free(memory); }
// NOLINTEND(cppcoreguidelines-no-malloc)

namespace ferry {
namespace {

using test::TinyModel;

TEST(Allocation, NoTensorIsAllocatedOnceWarm) {
  const TinyModel tiny;
  const std::vector<std::uint8_t> rgb = TinyModel::pixels(0);
  const Classifier classifier(tiny.file(), {.device = "emu", .threads = 1});
  std::ignore = classifier.classify(TinyModel::frame(rgb));

  EXPECT_GT(large_allocations.exchange(0), 0);
  for (int i = 0; i < 100; ++i) std::ignore = classifier.classify(TinyModel::frame(rgb));
  EXPECT_EQ(large_allocations, 0);
}

TEST(Allocation, EachFailureIsAnErrorAndTheNextInferenceIsRight) {
  const TinyModel tiny;
  const std::vector<std::uint8_t> rgb = TinyModel::pixels(0);
  for (const char* device : {"emu", "cpu"}) {
    const Classifier classifier(tiny.file(), {.device = device, .threads = 1});
    const auto best_score = [&] { return classifier.classify(TinyModel::frame(rgb))[0].score; };
    const float expected = best_score();

    std::int64_t errors = 0;
    for (std::int64_t victim = 0;; ++victim) {
      allocations_until_failure = victim;
      try {
        const float score = best_score();
        if (allocations_until_failure.exchange(-1) >= 0) break;
        EXPECT_EQ(score, expected);
      } catch (const Error& error) {
        EXPECT_EQ(error.code(), ErrorCode::limit_exceeded) << error.what();
        ++errors;
      }
      ASSERT_EQ(best_score(), expected) << device << " after allocation " << victim;
    }
    EXPECT_GT(errors, 5);
  }
}

}  // namespace
}  // namespace ferry
