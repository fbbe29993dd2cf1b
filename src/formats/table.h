#pragma once

#include <functional>
#include <map>
#include <string>

#include "base/error.h"

// The LevelDB-style sorted table that a checkpoint's index is.

namespace boxwright {

using Table = std::map<std::string, std::string, std::less<>>;

// Whether the file ends as a table does.
bool IsTable(const std::string& path);

// Verifies checksums, and unpacks the Snappy blocks that the model zoo's indexes have.
// The limit is 256 MiB, packed or unpacked; the largest zoo model needs under 1.
Table ReadTable(const std::string& path);

std::string SerializeTable(const Table& table);

// The error for any part of a checkpoint that makes no sense.
Error CorruptCheckpoint(const std::string& where, const std::string& cause);

}  // namespace boxwright
