// The fuzz targets' short, seeded pass.

#include <random>

#include "base/environment.h"
#include "fuzz/targets.h"
#include "support/support.h"

namespace ferry::fuzz {
namespace {

std::string mutated(std::string bytes, std::mt19937& random) {
  for (auto changes = 1 + random() % 3; changes > 0 && !bytes.empty(); --changes) {
    const std::size_t place = random() % bytes.size();
    switch (random() % 8) {
      case 0:
        bytes.erase(place, 1 + random() % 8);
        break;
      case 1:
        bytes.insert(place, bytes.substr(random() % bytes.size(), 1 + random() % 16));
        break;
      case 2:
        bytes[place] = static_cast<char>(random());
        break;
      default:
        bytes[place] = static_cast<char>(bytes[place] ^ 1 << random() % 8);
    }
  }
  return bytes;
}

class Fuzz : public ::testing::TestWithParam<std::size_t> {
 protected:
  const Target& target = targets()[GetParam()];
};

TEST_P(Fuzz, TakesItsSeedsAndSurvivesTheirMutations) {
  const std::vector<std::string> seeds = target.seeds();
  for (const std::string& seed : seeds) ASSERT_NO_THROW(target.read(seed));

  const int trials = std::stoi(variable({"FERRY_FUZZ_TRIALS"}).value_or("300"));
  std::mt19937 random(1);
  int accepted = 0;
  for (int trial = 0; trial < trials; ++trial) {
    const std::string input = mutated(seeds[trial % seeds.size()], random);
    ASSERT_NO_THROW(accepted += accepts(target, input)) << "trial " << trial;
  }
  EXPECT_GT(accepted, 0);
  EXPECT_LT(accepted, trials);
}

INSTANTIATE_TEST_SUITE_P(Targets, Fuzz, ::testing::Range<std::size_t>(0, targets().size()),
                         [](const auto& it) { return std::string(targets()[it.param].name); });

}  // namespace
}  // namespace ferry::fuzz
