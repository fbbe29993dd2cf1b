#pragma once

#include <memory>
#include <string>
#include <string_view>

#include "storage/system/descriptor.h"

namespace boxwright {

namespace gcs {
class Appender;
class Writer;
}  // namespace gcs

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

}  // namespace boxwright
