#pragma once

#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/arithmetic.h"
#include "storage/gcs/address.h"

// The requests that we make of Cloud Storage, each repeated within our Patience. Any thread may make them.
// Error codes: cloud-credentials, cloud-permission, cloud-no-bucket, cloud-unavailable, cloud-refused,
// cloud-file-changed.

namespace boxwright::gcs {

// The generation that an object must have for a change to be made, if any.
using Condition = std::optional<int64_t>;
// Takes bytes as they arrive. False ends the download.
using Sink = std::function<bool(std::string_view bytes)>;

struct Listed {
  std::string name;                // Less the prefix. A folder's ends in a slash.
  std::optional<Version> version;  // None for a folder.
};

// Of the application default credentials, for another of Google's services. It is renewed as need be.
std::string AccessToken(const std::string& where);

bool UsesTls();

void RequireBucket(const Address& address);
std::optional<Version> Stat(const Address& object);
// What lies directly in the folder and starts with `start`, until `take` gives false.
void List(const Address& folder, std::string_view start, const std::function<bool(Listed)>& take);

// All of the latest version, checked against its checksum. False if there is none.
bool Download(const Address& object, const Sink& sink);
void Download(const Address& object, int64_t generation, Range bytes, const Sink& sink);

// The new generation, or none if the condition failed.
std::optional<int64_t> Upload(const Address& object, std::string_view bytes, Condition condition);
// False if the condition failed. An absent object is no failure.
bool Delete(const Address& object, Condition condition);
void Copy(const Address& from, const Address& to);

// An upload in chunks, each of which is resumed if it is cut. Nothing appears without Finish.
class LongUpload {
 public:
  static constexpr size_t kChunkBytes = 4 << 20;

  LongUpload(const Address& object, Condition condition);
  LongUpload(const LongUpload&) = delete;
  LongUpload& operator=(const LongUpload&) = delete;
  ~LongUpload();

  void Write(std::string_view bytes);
  // As for Upload.
  std::optional<int64_t> Finish();

 private:
  struct Stream;
  Address object_;
  std::unique_ptr<Stream> stream_;
};

}  // namespace boxwright::gcs
