#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "storage/gcs/cache.h"

namespace boxwright::gcs {

// The latest version of an object. Throws file-not-found or not-a-file.
std::shared_ptr<const Pinned> Pin(const Address& object);
// Gives all of an object to `take`, with one request. Throws as Pin does.
void ReadWhole(const Address& object, const std::function<void(std::string_view)>& take);

// An InputFile's way to an object. The longer it is read, the further it reads ahead.
class Reader {
 public:
  explicit Reader(std::shared_ptr<const Pinned> object) : object_(std::move(object)) {}

  void Read(int64_t offset, std::span<char> out);
  void Prefetch(Range bytes) const { Cache::Get().Prefetch(object_, bytes); }
  void StopReadingAhead() { ahead_ = 0; }

 private:
  std::shared_ptr<const Pinned> object_;
  std::atomic<int64_t> ahead_ = 128 << 10;
};

}  // namespace boxwright::gcs
