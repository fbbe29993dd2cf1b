#pragma once

#include <gtest/gtest.h>

#include <cstdlib>
#include <filesystem>
#include <string>
#include <string_view>

namespace boxwright::testing {

// A path under ../shared, which holds other people's files.
std::string SharedPath(std::string_view relative = "");

// Starts a test that reads ../shared. Without it the test skips, or fails in CI.
#define REQUIRE_SHARED()                                                   \
  if (!std::filesystem::exists(::boxwright::testing::SharedPath())) {      \
    ASSERT_EQ(std::getenv("CI"), nullptr) << "../shared is missing in CI"; \
    GTEST_SKIP() << "needs ../shared";                                     \
  }

// An empty folder that is removed with the object.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  const std::string& path() const { return path_; }
  std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

}  // namespace boxwright::testing
