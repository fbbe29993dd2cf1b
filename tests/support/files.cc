#include "support/files.h"

#include "base/error.h"

namespace boxwright::testing {

std::string SharedPath(std::string_view relative) {
  return (std::filesystem::path(BOXWRIGHT_SHARED_DIR) / relative).lexically_normal();
}

TemporaryFolder::TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "boxwright-test-XXXXXX") {
  Require(mkdtemp(path_.data()) != nullptr, "cannot make a temporary folder");
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

}  // namespace boxwright::testing
