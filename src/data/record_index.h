#pragma once

#include <cstdint>
#include <span>
#include <string>
#include <vector>

namespace boxwright {

// The records of several files, numbered through. It holds 8 bytes a record and no open file.
class RecordIndex {
 public:
  struct Record {
    std::string where;  // "train.record, record 7".
    std::string bytes;
  };

  // Each pattern must match a file, and the files together must hold a record.
  explicit RecordIndex(std::span<const std::string> patterns);

  int64_t size() const { return std::ssize(offsets_); }
  // Any number of threads may read at once.
  Record Read(int64_t number) const;

 private:
  struct File {
    std::string path;
    int64_t first_record = 0;
  };

  std::vector<File> files_;
  std::vector<int64_t> offsets_;
};

}  // namespace boxwright
