#pragma once

#include <cstdint>
#include <string_view>

#include "base/error.h"

// What callers of files.h may need to know of Cloud Storage.

namespace boxwright {

// gs://BUCKET/..., or /gcs/BUCKET/... unless that is an ordinary folder here. A gcsfuse mount is passed by:
// it has no locks, its renames need not be atomic, and what it says of a file may be a minute old.
bool IsCloudPath(std::string_view path);

// Whether a finding is of the service or of access to it, and so says nothing of a file's content.
bool IsCloudFault(const Finding& finding);
// For those who go on past bad records, so that an outage never passes for one.
void ThrowIfCloudFault(const Findings& findings);

// Once `is_stopping` gives true, a failing request is repeated for a few seconds only. Any thread may call
// it.
void SetCloudStopCheck(bool (*is_stopping)());

// The most that the connections and buffers take. It is 0 until a bucket has been used.
int64_t CloudMemoryBytes();
// How much one reader may have prefetched and not yet read.
int64_t CloudReadAheadBytes();

}  // namespace boxwright
