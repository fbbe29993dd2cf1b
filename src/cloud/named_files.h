#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cloud/field.h"
#include "config/job.h"

namespace boxwright::cloud {

// Whether a cloud machine can open the path: an address, or a place where Vertex AI mounts storage.
bool IsRemote(std::string_view path);
// Whether it is on a mounted file server, which cannot be seen from here.
bool IsOnFileServer(std::string_view path);

// A path of a config.
struct NamedFile {
  enum class Kind : uint8_t { kLabelMap, kRecords, kWeights };

  Kind kind;
  Field path;  // As it was resolved.
};

// Those that were found, each once.
std::vector<NamedFile> NamedFiles(const Job& job);

}  // namespace boxwright::cloud
