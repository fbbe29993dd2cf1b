#include "storage/gcs/reader.h"

#include <algorithm>

#include "base/error.h"
#include "storage/gcs/client.h"
#include "storage/gcs/folders.h"

namespace boxwright::gcs {
namespace {

Error NotAFile(const Address& object) {
  if (IsFolder(object)) return {"not-a-file", object.path, "this is a folder", "give the path of a file"};
  return {"file-not-found", object.path, "the bucket has no such file", "check the path; capitals count"};
}

}  // namespace

std::shared_ptr<const Pinned> Pin(const Address& object) {
  std::optional<Version> version = VersionInLastGlob(object);
  if (!version) version = Stat(object);
  if (!version) throw NotAFile(object);
  return std::make_shared<Pinned>(object, *version);
}

void ReadWhole(const Address& object, const std::function<void(std::string_view)>& take) {
  const bool is_there = Download(object, [&](std::string_view piece) {
    take(piece);
    return true;
  });
  if (!is_there) throw NotAFile(object);
}

void Reader::Read(int64_t offset, std::span<char> out) {
  Cache& cache = Cache::Get();
  while (!out.empty()) {
    const int64_t size = std::min(std::ssize(out), cache.window() / 2);
    if (const int64_t ahead = std::min(2 * ahead_, cache.window()); ahead > 0) {
      ahead_ = ahead;
      // To a round offset, or each small read would add a small request.
      const int64_t step = ahead / 4;
      Prefetch({offset, (offset + std::max(ahead, size + step)) / step * step});
    }
    cache.Read(*object_, offset, out.first(size));
    offset += size;
    out = out.subspan(size);
  }
}

}  // namespace boxwright::gcs
