#pragma once

#include <cstdint>
#include <string>
#include <string_view>

namespace boxwright::gcs {

inline constexpr std::string_view kScheme = "gs://";
inline constexpr std::string_view kMount = "/gcs/";

// A place in Cloud Storage.
struct Address {
  // Takes either spelling, and resolves ".", ".." and doubled slashes. Throws cloud-address.
  explicit Address(std::string written);

  // The same for every spelling.
  std::string Url() const;
  // What the names start with that lie in it, if it is a folder.
  std::string Prefix() const { return name.empty() ? "" : name + "/"; }

  std::string path;  // As it was written, for messages.
  std::string bucket;
  std::string name;  // Empty for the bucket itself.
};

// One version of an object.
struct Version {
  int64_t generation = 0;  // 0 stands for an object that is absent.
  int64_t size = 0;
  bool is_gzipped = false;  // The service unpacks it on the way, and then serves no ranges.
};

}  // namespace boxwright::gcs
