#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace boxwright {

// TensorFlow's numbers. An entry may hold one that has no name here.
enum class TensorType : int32_t { kFloat = 1, kInt32 = 3, kString = 7, kInt64 = 9 };

// One tensor of a checkpoint, and where its bytes lie.
struct CheckpointEntry {
  std::string key;
  TensorType type = TensorType::kFloat;
  std::vector<int64_t> shape;
  int shard = 0;
  int64_t offset = 0;
  int64_t bytes = 0;
  uint32_t checksum = 0;
  bool partitioned = false;  // Stored in slices, which we do not read.
};

}  // namespace boxwright
