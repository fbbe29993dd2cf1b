#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "storage/gcs/client.h"

// Every change that we make to a bucket. Within a folder that this process has claimed, each throws
// folder-locked once another has claimed it since.

namespace boxwright::gcs {

// A bucket cannot tell whether a holder still lives, so the newest claim wins, and fences the older one off.
class Claim {
 public:
  // `marker` is an object directly in the folder.
  explicit Claim(const Address& marker);
  Claim(const Claim&) = delete;
  Claim& operator=(const Claim&) = delete;
  ~Claim();

 private:
  std::string folder_;
};

void Put(const Address& object, std::string_view bytes);
void Remove(const Address& object);
// The new name appears whole, and then the old one goes.
void Rename(const Address& from, const Address& to);

// An AtomicWriter's way to an object. A short one takes one request, and a long one is sent as it is written.
class Writer {
 public:
  explicit Writer(Address object);

  void Write(std::string_view bytes);
  void Commit();

 private:
  Address object_;
  std::string buffer_;
  std::optional<LongUpload> upload_;
};

}  // namespace boxwright::gcs
