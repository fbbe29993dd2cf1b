#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "storage/input_file.h"

namespace boxwright {

// Reads a .safetensors file, one tensor at a time.
// Error codes: not-safetensors, tensor-missing, tensor-type.
class SafetensorsReader {
 public:
  struct Entry {
    std::string type;  // As in the file: "F32", "BF16", "I64"...
    std::vector<int64_t> shape;
    int64_t offset = 0;  // From the start of the file.
    int64_t bytes = 0;
  };

  explicit SafetensorsReader(std::string path);

  const std::map<std::string, Entry>& entries() const { return entries_; }
  const std::map<std::string, std::string>& metadata() const { return metadata_; }
  bool Contains(const std::string& name) const { return entries_.contains(name); }
  // Throws if there is none.
  const Entry& Get(const std::string& name) const;

  // Converts from F32, F64, F16, BF16, I32, I64 or U8.
  std::vector<float> ReadAsFloat(const std::string& name) const;
  // T is float, double, int32_t, int64_t or uint8_t, and must be the stored type.
  template <typename T>
  std::vector<T> Read(const std::string& name) const;

 private:
  InputFile file_;
  std::map<std::string, Entry> entries_;
  std::map<std::string, std::string> metadata_;
};

}  // namespace boxwright
