#include "storage/cloud.h"

#include <sys/vfs.h>

#include <algorithm>
#include <string>

#include "storage/gcs/address.h"
#include "storage/gcs/cache.h"
#include "storage/gcs/client.h"
#include "storage/gcs/patience.h"

namespace boxwright {
namespace {

// Older kernel headers have no name for it.
constexpr int64_t kFuseType = 0x65735546;
// Measured. It holds the library's pages, the fetching threads, an upload's buffers and the events.
constexpr int64_t kClientBytes = 28 << 20;
// Each connection has its own copy of the certificate authorities.
constexpr int64_t kTlsBytes = 20 << 20;

}  // namespace

bool IsCloudPath(std::string_view path) {
  if (path.starts_with(gcs::kScheme)) return true;
  if (!path.starts_with(gcs::kMount) || path == gcs::kMount) return false;
  const std::string bucket(path.substr(0, path.find('/', gcs::kMount.size())));
  struct statfs system{};
  return statfs(bucket.c_str(), &system) != 0 || system.f_type == kFuseType;
}

bool IsCloudFault(const Finding& finding) { return finding.code.starts_with("cloud-"); }

void ThrowIfCloudFault(const Findings& findings) {
  if (const auto fault = std::ranges::find_if(findings, IsCloudFault); fault != findings.end())
    throw Error(Findings{*fault});
}

void SetCloudStopCheck(bool (*is_stopping)()) { gcs::Patience::Get().SetStopCheck(is_stopping); }

int64_t CloudMemoryBytes() {
  if (!gcs::Patience::Get().was_answered()) return 0;
  return kClientBytes + (gcs::UsesTls() ? kTlsBytes : 0) + gcs::Cache::Get().MemoryBytes();
}

int64_t CloudReadAheadBytes() { return gcs::Cache::Get().window(); }

}  // namespace boxwright
