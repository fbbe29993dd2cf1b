#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "base/arithmetic.h"
#include "storage/cloud.h"
#include "storage/descriptor.h"
#include "storage/path.h"

// All file access, on this machine or in Cloud Storage. Failures are Errors with one of these codes:
// file-not-found, file-permission, not-a-file, not-a-folder, file-too-large, file-truncated, disk-full,
// file-io, folder-locked, unsupported-url for a scheme other than gs://, and those that start with cloud-.

namespace boxwright {

namespace gcs {
class Appender;
class Claim;
class Reader;
class Writer;
}  // namespace gcs

struct FolderEntry {
  std::string name;
  bool is_folder = false;
};

bool Exists(const std::string& path);
// In a bucket, a folder exists only while it holds a file.
bool IsFolder(const std::string& path);
// Whether it exists and is no folder.
bool IsFile(const std::string& path);
// The same for all the paths of one file, whether or not it exists. Links are followed.
std::string RealPath(const std::string& path);
// The names (not paths) in a folder, sorted.
std::vector<std::string> ListFolder(const std::string& folder);
// The same with their kinds, which in a bucket spares a request for each.
std::vector<FolderEntry> ListEntries(const std::string& folder);
// The files that match `*`, `?` and `[...]`, sorted; none is not an error. A path that exists is
// taken as it stands. As in a shell, wildcards pass over names that start with a dot.
std::vector<std::string> Glob(const std::string& pattern);
// With its parents. It may exist already.
void MakeFolders(const std::string& folder);
// Removes a file or an empty folder, if it is there.
void Remove(const std::string& path);
// What was at `to` is replaced at a stroke. Both are on one disk, or both in buckets.
void Rename(const std::string& from, const std::string& to);

// A regular file, open for reading. Any number of threads may read at once.
// One in a bucket holds no descriptor, stays at the version that was opened, and is read ahead.
class InputFile {
 public:
  explicit InputFile(std::string path);

  const std::string& path() const { return path_; }
  // As it was when the file was opened.
  int64_t size() const { return size_; }
  // In nanoseconds since 1970. In a bucket it is the generation, which also changes with each write.
  int64_t ModificationTime() const;

  // Fills `out`, or throws.
  void Read(int64_t offset, std::span<char> out) const;
  std::string Read(int64_t offset, int64_t size) const;

  // These two concern only a file in a bucket.
  // Starts to fetch bytes that will be read soon. See CloudReadAheadBytes.
  void Prefetch(Range bytes) const;
  // For a file that is read out of order.
  void StopReadingAhead();

 private:
  friend class ScratchFile;
  InputFile(std::string path, Descriptor descriptor, int64_t start, int64_t size);

  std::string path_;
  Descriptor descriptor_;
  int64_t start_ = 0;
  int64_t size_ = 0;
  int64_t generation_ = 0;  // Of one in a bucket.
  std::shared_ptr<gcs::Reader> remote_;
};

// Starts to fetch the first bytes of a file in a bucket that Glob has found. It does not wait.
void PrefetchStart(const std::string& path, int64_t bytes);

// Room in the temporary folder. It has no name, so it goes with its process, however that ends.
class ScratchFile {
 public:
  ScratchFile();

  int64_t size() const { return size_; }
  void Append(std::string_view bytes);
  // Any number of threads may use these two at once. They leave size() as it is.
  void WriteAt(int64_t offset, std::string_view bytes) const;
  void ReadAt(int64_t offset, std::span<char> out) const;
  // Of the temporary folder.
  int64_t FreeBytes() const;
  bool IsInMemory() const;
  // A part of it as a file of its own, which messages call `name`.
  InputFile Part(std::string name, int64_t start, int64_t size) const;

 private:
  std::string folder_;
  Descriptor descriptor_;
  int64_t size_ = 0;
};

// Throws, having read no more than that, if the file is longer than `max_bytes`.
std::string ReadFile(const std::string& path, int64_t max_bytes);

// Writes a file that appears whole or not at all, and survives a power cut once committed.
// Without Commit, whatever was at `path` stays and nothing else is left.
class AtomicWriter {
 public:
  explicit AtomicWriter(std::string path);
  AtomicWriter(const AtomicWriter&) = delete;
  AtomicWriter& operator=(const AtomicWriter&) = delete;
  ~AtomicWriter();

  void Write(std::string_view bytes);
  void Commit();

 private:
  void Flush();

  std::string path_;
  std::string temporary_;  // Empty once committed.
  Descriptor descriptor_;
  std::string buffer_;
  std::unique_ptr<gcs::Writer> remote_;
};

// An AtomicWriter in one call.
void WriteFile(const std::string& path, std::string_view bytes);

// Removes what the AtomicWriters of a killed process left in the folder. Hold its FolderLock.
void RemoveTemporaries(const std::string& folder);

// Adds to the end of a file, which it makes if need be. There must be one writer a file.
class AppendWriter {
 public:
  explicit AppendWriter(std::string path);

  // Readers see the bytes at once, or in a bucket a second later. On failure the file is as it was.
  void Append(std::string_view bytes);
  // Returns once readers see all of it.
  void Flush();
  // Whether to go on in another file: one in a bucket is sent whole each time.
  bool IsFull() const;

 private:
  std::string path_;
  Descriptor descriptor_;
  std::shared_ptr<gcs::Appender> remote_;
};

// Keeps other holders off an existing folder until the object or its process ends, however it ends.
// In a bucket the newest holder wins, and it is the older one's next write there that throws folder-locked.
class FolderLock {
 public:
  // Throws folder-locked, naming the holder's process, rather than wait.
  explicit FolderLock(const std::string& folder);

 private:
  Descriptor descriptor_;
  std::shared_ptr<gcs::Claim> remote_;
};

}  // namespace boxwright
