#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <string>

#include "base/fail.h"
#include "support/support.h"

namespace ferry::test {

/// Runs the current test again, in a process of its own under scripts/virtual-card, and returns
/// true; or, in that process, returns false. The test passes only if that process also ends.
inline bool rerun_on_virtual_card(const std::string& options) {
  if (std::getenv("FERRY_VIRTUAL_ROOT") != nullptr) return false;
  const ::testing::TestInfo& test = *::testing::UnitTest::GetInstance()->current_test_info();
  const std::string command = fmt::format(
      "env -u XILINX_XRT timeout 200 '{}' {} -- '{}' --gtest_brief=1 --gtest_filter={}.{}",
      source_path("scripts/virtual-card").string(), options,
      std::filesystem::read_symlink("/proc/self/exe").string(), test.test_suite_name(),
      test.name());
  EXPECT_EQ(std::system(command.c_str()), 0) << command;
  return true;
}

}  // namespace ferry::test

#define ON_VIRTUAL_CARD(options) \
  if (::ferry::test::rerun_on_virtual_card(options)) return
