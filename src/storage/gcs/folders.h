#pragma once

#include <optional>
#include <string>
#include <vector>

#include "storage/gcs/address.h"
#include "storage/system/path.h"

// A bucket has no folders, only names with slashes. A folder exists while a name starts with it.

namespace boxwright::gcs {

bool IsFolder(const Address& folder);
// Unsorted. An absent folder is empty.
std::vector<FolderEntry> ListEntries(const Address& folder);
// Unsorted.
std::vector<std::string> Glob(const Address& pattern);

// What the latest Glob to match it saw, which spares a request for each of a thousand shards.
std::optional<Version> VersionInLastGlob(const Address& object);
void ForgetVersion(const Address& object);

}  // namespace boxwright::gcs
