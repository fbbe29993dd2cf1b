#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <string_view>

#include "storage/system/descriptor.h"

namespace boxwright {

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
  // Another hold on the same file. `name` is for messages.
  Descriptor Duplicate(const std::string& name) const;

 private:
  std::string folder_;
  Descriptor descriptor_;
  int64_t size_ = 0;
};

}  // namespace boxwright
