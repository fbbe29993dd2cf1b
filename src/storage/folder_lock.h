#pragma once

#include <memory>
#include <string>

#include "storage/system/descriptor.h"

namespace boxwright {

namespace gcs {
class Claim;
}  // namespace gcs

// Keeps other holders off an existing folder until the object or its process ends, however it ends.
// In a bucket the newest holder wins, and it is the older one's next write there that throws folder-locked.
class FolderLock {
 public:
  // Throws folder-locked, naming the holder's process, rather than wait.
  explicit FolderLock(const std::string& folder);

 private:
  Descriptor descriptor_;
  std::shared_ptr<gcs::Claim> remote_;
};

}  // namespace boxwright
