#include "storage/gcs/cache.h"

#include <fmt/format.h>

#include <algorithm>
#include <bit>
#include <utility>

#include "base/arithmetic.h"
#include "base/random.h"
#include "base/tally.h"
#include "storage/gcs/client.h"
#include "storage/gcs/patience.h"
#include "storage/system/environment.h"

namespace boxwright::gcs {
namespace {

constexpr int64_t kMostOnDisk = 32768 * kMiB;
constexpr int64_t kMostInMemory = 128 * kMiB;
constexpr int64_t kMostWindow = 64 * kMiB;
// A range is shared among the threads, but in no smaller pieces than this.
constexpr int64_t kLeastPiece = kMiB / 4;
// The threads only wait on the network. At 30 ms they make a thousand requests a second.
constexpr size_t kThreads = 32;
// It bounds the memory of the tables.
constexpr size_t kMostExtents = 20'000;

int64_t CapacityOf(const ScratchFile& file) {
  if (const std::optional<int> mib = CountSetting("BOXWRIGHT_CACHE_MIB", 1)) return *mib * kMiB;
  return std::clamp(file.FreeBytes() / 8, kMiB, file.IsInMemory() ? kMostInMemory : kMostOnDisk);
}

}  // namespace

Pinned::Pinned(Address its_address, Version its_version)
    : address(std::move(its_address)),
      version(its_version),
      id(Hash(fmt::format("{} {}", version.generation, address.Url()))) {}

Cache& Cache::Get() {
  static Cache cache;
  return cache;
}

Cache::Cache()
    : capacity_(CapacityOf(file_)),
      window_(std::min(static_cast<int64_t>(std::bit_floor<uint64_t>(capacity_ / 4)), kMostWindow)) {}

Cache::~Cache() {
  Patience::Get().GiveUp();
  closing_.request_stop();
}

Cache::Extent* Cache::From(const Pinned& object, int64_t offset) const {
  const auto next = by_end_.upper_bound({object.id, offset});
  return next != by_end_.end() && next->first.first == object.id ? next->second : nullptr;
}

void Cache::Prefetch(const std::shared_ptr<const Pinned>& object, Range bytes) {
  const int64_t end = std::min({bytes.end, bytes.begin + window_, object->version.size});
  const int64_t most = std::max(window_ / static_cast<int64_t>(kThreads), kLeastPiece);
  const std::scoped_lock lock(mutex_);
  for (int64_t at = bytes.begin; at < end;) {
    const Extent* next = From(*object, at);
    if (next != nullptr && next->bytes.begin <= at) {
      at = next->bytes.end;
      continue;
    }
    const Range gap = {at, std::min({end, at + most, next != nullptr ? next->bytes.begin : end})};
    if (!Add(object, gap)) return;
    at = gap.end;
  }
}

bool Cache::Add(const std::shared_ptr<const Pinned>& object, Range bytes) {
  const int64_t to_turn = capacity_ - next_position_ % capacity_;
  const int64_t position = next_position_ + (bytes.size() > to_turn ? to_turn : 0);
  while (!ring_.empty() &&
         (ring_.size() >= kMostExtents || ring_.front().position < position + bytes.size() - capacity_)) {
    const Extent& oldest = ring_.front();
    if (oldest.state < Extent::kReady || oldest.readers > 0) return false;
    if (oldest.state == Extent::kReady) by_end_.erase(oldest.key());
    ring_.pop_front();
  }
  Extent& extent = ring_.emplace_back(object, bytes, position);
  next_position_ = position + bytes.size();
  by_end_.emplace(extent.key(), &extent);
  queue_.push_back(&extent);
  if (threads_.size() < std::min(kThreads, fetching_ + queue_.size()))
    threads_.emplace_back([this] { Serve(closing_.get_token()); });
  queued_.notify_one();
  return true;
}

void Cache::Serve(const std::stop_token& stop) {
  std::unique_lock lock(mutex_);
  while (queued_.wait(lock, stop, [&] { return !queue_.empty(); }) && !stop.stop_requested())
    Fetch(*queue_.front(), lock);
}

// A failure is left for the reader to meet again, if the bytes are ever read.
void Cache::Fetch(Extent& extent, std::unique_lock<std::mutex>& lock) {
  queue_.erase(std::ranges::find(queue_, &extent));
  extent.state = Extent::kFetching;
  ++fetching_;
  lock.unlock();
  int64_t done = 0;
  const bool is_sound = Tally().Attempt([&] {
    Download(extent.object->address, extent.object->version.generation, extent.bytes,
             [&](std::string_view piece) {
               file_.WriteAt(extent.position % capacity_ + done, piece);
               done += std::ssize(piece);
               return !closing_.stop_requested();
             });
  });
  lock.lock();
  --fetching_;
  extent.state = is_sound && done == extent.bytes.size() ? Extent::kReady : Extent::kFailed;
  if (extent.state == Extent::kFailed) by_end_.erase(extent.key());
  fetched_.notify_all();
}

bool Cache::TryToCopy(Extent& extent, int64_t offset, std::span<char> out,
                      std::unique_lock<std::mutex>& lock) {
  ++extent.readers;
  if (extent.state == Extent::kQueued) Fetch(extent, lock);
  fetched_.wait(lock, [&] { return extent.state >= Extent::kReady; });
  const bool is_ready = extent.state == Extent::kReady;
  lock.unlock();
  const bool is_copied = is_ready && Tally().Attempt([&] {
    file_.ReadAt(extent.position % capacity_ + offset - extent.bytes.begin, out);
  });
  lock.lock();
  --extent.readers;
  return is_copied;
}

void Cache::Read(const Pinned& object, int64_t offset, std::span<char> out) {
  while (!out.empty()) {
    std::unique_lock lock(mutex_);
    Extent* next = From(object, offset);
    const bool is_held = next != nullptr && next->bytes.begin <= offset;
    int64_t size = std::ssize(out);
    if (next != nullptr) size = std::min(size, (is_held ? next->bytes.end : next->bytes.begin) - offset);
    if (!is_held || !TryToCopy(*next, offset, out.first(size), lock)) {
      lock.unlock();
      auto to = out.begin();
      Download(object.address, object.version.generation, {offset, offset + size},
               [&](std::string_view piece) {
                 to = std::ranges::copy(piece, to).out;
                 return true;
               });
    }
    offset += size;
    out = out.subspan(size);
  }
}

}  // namespace boxwright::gcs
