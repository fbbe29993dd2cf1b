#pragma once

#include <cstdint>
#include <string>

namespace boxwright {

// `root` is where /proc and /sys are.

// The cores that affinity and cgroups allow.
int UsableCores(const std::string& root = "/");
// What this process could still take, within its cgroups' limits.
int64_t AvailableBytes(const std::string& root = "/");
int64_t PeakResidentBytes();

}  // namespace boxwright
