#include "server/allowance.h"

#include <gtest/gtest.h>

#include <array>
#include <vector>

namespace ferry::server {
namespace {

using namespace std::chrono_literals;

class FullAllowance : public ::testing::Test {
 protected:
  static constexpr std::uint64_t kEach = 1 << 20;

  FullAllowance() {
    for (int i = 0; i < 3; ++i) {
      held_[i].evict = [this, i] { evicted_.push_back(i); };
      held_[i].moved(kEach, start_);
      EXPECT_TRUE(allowance_.resize(held_[i], kEach, start_));
    }
  }

  const Clock::time_point start_ = Clock::time_point(1h);
  Allowance allowance_{3 * kEach, 5s};
  std::array<Allowance::Share, 3> held_;
  Allowance::Share newcomer_;
  std::vector<int> evicted_;
};

TEST_F(FullAllowance, AdmitsOnlySmallBodiesUntilOneIsReleased) {
  EXPECT_TRUE(allowance_.resize(newcomer_, Allowance::kSmall, start_ + 4s));
  EXPECT_FALSE(allowance_.resize(newcomer_, Allowance::kSmall + 1, start_ + 4s));
  allowance_.set(held_[1], 0);
  EXPECT_TRUE(allowance_.resize(newcomer_, kEach, start_ + 4s));
  EXPECT_TRUE(evicted_.empty());
}

TEST_F(FullAllowance, EvictsTheLongestStalledAndNoMoreThanItNeeds) {
  held_[0].moved(kEach, start_ + 1s);
  held_[2].moved(kEach, start_ + 2s);
  EXPECT_TRUE(allowance_.resize(newcomer_, kEach + 1, start_ + 10s));
  EXPECT_EQ(evicted_, (std::vector{1, 0}));
}

TEST_F(FullAllowance, ATrickleHasStalledButASteadyClientOrARunningRequestHasNot) {
  held_[0].paid_until.reset();
  for (auto time = 1s; time <= 10s; ++time) {
    held_[1].moved(200'000, start_ + time);
    held_[2].moved(10, start_ + time);
  }
  EXPECT_FALSE(allowance_.resize(newcomer_, 2 * kEach, start_ + 10s));
  EXPECT_TRUE(evicted_.empty());
  EXPECT_TRUE(allowance_.resize(newcomer_, kEach, start_ + 10s));
  EXPECT_EQ(evicted_, std::vector{2});
}

TEST_F(FullAllowance, ABodyThatIsAloneAlwaysFits) {
  for (Allowance::Share& share : held_) allowance_.set(share, 0);
  EXPECT_TRUE(allowance_.resize(newcomer_, 5 * kEach, start_));
  EXPECT_FALSE(allowance_.resize(held_[0], kEach, start_));
}

}  // namespace
}  // namespace ferry::server
