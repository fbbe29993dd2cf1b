#pragma once

#include <cstdint>
#include <memory>
#include <span>
#include <string>

#include "base/arithmetic.h"
#include "storage/system/descriptor.h"
#include "storage/system/scratch_file.h"

namespace boxwright {

namespace gcs {
class Reader;
}  // namespace gcs

// A regular file, open for reading. Any number of threads may read at once.
// One in a bucket holds no descriptor, stays at the version that was opened, and is read ahead.
class InputFile {
 public:
  explicit InputFile(std::string path);
  // A part of `whole` as a file of its own, which messages call `name`.
  InputFile(std::string name, const ScratchFile& whole, int64_t start, int64_t size);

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
  std::string path_;
  Descriptor descriptor_;
  int64_t start_ = 0;
  int64_t size_ = 0;
  int64_t generation_ = 0;  // Of one in a bucket.
  std::shared_ptr<gcs::Reader> remote_;
};

// Starts to fetch the first bytes of a file in a bucket that Glob has found. It does not wait.
void PrefetchStart(const std::string& path, int64_t bytes);

// Throws, having read no more than that, if the file is longer than `max_bytes`.
std::string ReadFile(const std::string& path, int64_t max_bytes);

}  // namespace boxwright
