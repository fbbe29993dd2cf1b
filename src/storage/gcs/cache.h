#pragma once

#include <condition_variable>
#include <deque>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <vector>

#include "base/arithmetic.h"
#include "storage/gcs/address.h"
#include "storage/system/scratch_file.h"

namespace boxwright::gcs {

// What is read: one version of an object, for good.
struct Pinned {
  Pinned(Address its_address, Version its_version);

  Address address;
  Version version;
  uint64_t id;  // Of both.
};

// Ranges of objects, fetched in the background into a ring on disk. The oldest make way for the newest.
class Cache {
 public:
  // The process's. Reads BOXWRIGHT_CACHE_MIB.
  static Cache& Get();
  Cache(const Cache&) = delete;
  Cache& operator=(const Cache&) = delete;
  ~Cache();

  // How far ahead a reader may ask, so that nothing is pushed out before it is read. A power of two.
  int64_t window() const { return window_; }
  // All of it if the temporary folder is in memory.
  int64_t MemoryBytes() const { return file_.IsInMemory() ? capacity_ : 0; }

  // Starts to fetch what it lacks, as far as there is room. It neither waits nor fails.
  void Prefetch(const std::shared_ptr<const Pinned>& object, Range bytes);
  // Waits for what is on its way, and itself fetches what is not.
  void Read(const Pinned& object, int64_t offset, std::span<char> out);

 private:
  using Key = std::pair<uint64_t, int64_t>;  // An object's id, and an offset in it.

  struct Extent {
    enum State { kQueued, kFetching, kReady, kFailed };

    std::shared_ptr<const Pinned> object;
    Range bytes;
    int64_t position = 0;  // In the ring, counting on at each turn.
    State state = kQueued;
    int readers = 0;

    Key key() const { return {object->id, bytes.end}; }
  };

  Cache();

  // These need the lock. The first gives the extent that holds `offset`, or else the object's next, if any.
  Extent* From(const Pinned& object, int64_t offset) const;
  bool Add(const std::shared_ptr<const Pinned>& object, Range bytes);
  void Fetch(Extent& extent, std::unique_lock<std::mutex>& lock);
  bool TryToCopy(Extent& extent, int64_t offset, std::span<char> out, std::unique_lock<std::mutex>& lock);
  void Serve(const std::stop_token& stop);

  ScratchFile file_;
  int64_t capacity_;
  int64_t window_;
  std::mutex mutex_;
  std::condition_variable_any queued_;
  std::condition_variable fetched_;
  std::deque<Extent> ring_;  // Oldest first.
  std::map<Key, Extent*> by_end_;
  std::deque<Extent*> queue_;
  int64_t next_position_ = 0;
  size_t fetching_ = 0;
  std::stop_source closing_;
  std::vector<std::jthread> threads_;
};

}  // namespace boxwright::gcs
