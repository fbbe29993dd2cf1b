#include "storage/gcs/changes.h"

#include <fmt/format.h>
#include <unistd.h>

#include <map>
#include <mutex>
#include <random>
#include <utility>

#include "base/error.h"
#include "storage/gcs/folders.h"
#include "storage/system/path.h"

namespace boxwright::gcs {
namespace {

constexpr size_t kMostInOneRequest = 2 << 20;
// A condition fails once for a generation that we did not know, and once for each reply that is lost.
constexpr int kMostAttempts = 20;

// A change in a claimed folder first learns the object's generation, then sees that the claim stands, and is
// then made only to that generation. So however late it lands, it undoes nothing of a newer claim's.
class Fences {
 public:
  static Fences& Get() {
    static Fences fences;
    return fences;
  }

  void Add(const std::string& folder, const Address& marker, std::string token) {
    const std::scoped_lock lock(mutex_);
    by_folder_.insert_or_assign(folder, Fence{marker, std::move(token)});
  }

  void Drop(const std::string& folder) {
    const std::scoped_lock lock(mutex_);
    by_folder_.erase(folder);
    std::erase_if(written_, [&](const auto& entry) { return entry.first.starts_with(folder); });
  }

  // With `guesses`, the generation is the one that we wrote, or that of an absent object.
  Condition Pass(const Address& object, bool guesses) {
    ForgetVersion(object);
    std::unique_lock lock(mutex_);
    const std::optional<Fence> fence = Around(object);
    if (!fence) return std::nullopt;
    const auto written = written_.find(object.Url());
    int64_t generation = written == written_.end() ? 0 : written->second;
    lock.unlock();
    if (!guesses) generation = Stat(object).value_or(Version()).generation;
    Check(*fence);
    return generation;
  }

  void Note(const Address& object, int64_t generation) {
    const std::scoped_lock lock(mutex_);
    if (generation == 0) written_.erase(object.Url());
    if (generation != 0 && Around(object)) written_[object.Url()] = generation;
  }

  bool WasWritten(const Address& object) {
    const std::scoped_lock lock(mutex_);
    return written_.contains(object.Url());
  }

 private:
  struct Fence {
    Address marker;
    std::string token;
  };

  std::optional<Fence> Around(const Address& object) const {
    for (const auto& [folder, fence] : by_folder_) {
      if (object.Url().starts_with(folder)) return fence;
    }
    return std::nullopt;
  }

  static void Check(const Fence& fence) {
    std::string token;
    const bool is_there = Download(fence.marker, [&](std::string_view piece) {
      token += piece;
      return token.size() <= fence.token.size();
    });
    if (token == fence.token) return;
    throw Error("folder-locked", ParentFolder(fence.marker.path),
                is_there ? "a newer run has taken this folder over, so this one writes no more to it"
                         : "the folder was emptied while this run was using it",
                "give each run a folder of its own");
  }

  std::mutex mutex_;
  std::map<std::string, Fence> by_folder_;
  std::map<std::string, int64_t> written_;
};

Error Contested(const Address& object) {
  return {"cloud-file-changed", object.path, "another program wrote this file at the same time",
          "Give each run a folder of its own, and run this again."};
}

}  // namespace

Claim::Claim(const Address& marker) : folder_(marker.Url().substr(0, marker.Url().rfind('/') + 1)) {
  std::random_device random;
  std::string token = fmt::format("{} {:08x}{:08x}\n", getpid(), random(), random());
  if (!Upload(marker, token, std::nullopt)) throw Contested(marker);
  Fences::Get().Add(folder_, marker, std::move(token));
}

// The marker stays, so that an older holder goes on seeing that it has lost.
Claim::~Claim() { Fences::Get().Drop(folder_); }

void Put(const Address& object, std::string_view bytes) {
  Fences& fences = Fences::Get();
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    if (const std::optional<int64_t> generation = Upload(object, bytes, fences.Pass(object, attempt == 0)))
      return fences.Note(object, *generation);
  }
  throw Contested(object);
}

void Remove(const Address& object) {
  if (object.name.empty()) return;
  Fences& fences = Fences::Get();
  for (int attempt = 0; attempt < kMostAttempts; ++attempt) {
    const Condition condition = fences.Pass(object, attempt == 0 && fences.WasWritten(object));
    if (condition == 0 || Delete(object, condition)) return fences.Note(object, 0);
  }
  throw Contested(object);
}

void Rename(const Address& from, const Address& to) {
  Fences::Get().Pass(to, true);
  Copy(from, to);
  Remove(from);
}

Writer::Writer(Address object) : object_(std::move(object)) {
  if (object_.name.empty() || object_.path.ends_with('/'))
    throw Error("not-a-file", object_.path, "this is a folder", "give the path of a file");
}

void Writer::Write(std::string_view bytes) {
  if (!upload_ && buffer_.size() + bytes.size() > kMostInOneRequest) {
    upload_.emplace(object_, Fences::Get().Pass(object_, false));
    upload_->Write(std::exchange(buffer_, {}));
  }
  if (upload_) return upload_->Write(bytes);
  buffer_ += bytes;
}

void Writer::Commit() {
  if (!upload_) return Put(object_, buffer_);
  // The claim may have been lost while the bytes were sent.
  Fences::Get().Pass(object_, true);
  const std::optional<int64_t> generation = upload_->Finish();
  if (!generation) throw Contested(object_);
  Fences::Get().Note(object_, *generation);
}

}  // namespace boxwright::gcs
