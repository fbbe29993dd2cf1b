#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <mutex>
#include <span>
#include <string>
#include <string_view>
#include <variant>
#include <vector>

#include "formats/checkpoint_entry.h"
#include "storage/input_file.h"

// A tensor bundle: tensors by key, in PREFIX.index and PREFIX.data-*. It knows of no object graph.

namespace boxwright {

inline constexpr std::string_view kIndexSuffix = ".index";
inline constexpr std::string_view kDataInfix = ".data-";

std::string IndexPath(std::string_view prefix);

class BundleReader {
 public:
  explicit BundleReader(std::string prefix);

  const std::string& prefix() const { return prefix_; }
  // Sorted by key.
  const std::vector<CheckpointEntry>& entries() const { return entries_; }
  const CheckpointEntry* Find(std::string_view key) const;

  void Read(const CheckpointEntry& entry, std::span<float> out) const;
  int64_t ReadInt64(const CheckpointEntry& entry) const;
  std::string ReadString(const CheckpointEntry& entry) const;

 private:
  std::string Place(const CheckpointEntry& entry) const;
  void Expect(const CheckpointEntry& entry, TensorType type, int64_t elements) const;
  const InputFile& OpenShard(const CheckpointEntry& entry) const;
  void Verify(const CheckpointEntry& entry, std::string_view checked) const;
  template <typename T>
  void ReadNumbers(const CheckpointEntry& entry, TensorType type, std::span<T> out) const;

  std::string prefix_;
  int shards_ = 0;
  std::vector<CheckpointEntry> entries_;
  // Each is opened at its first use and stays open, so that it is read ahead and cannot be replaced midway.
  struct OpenShards {
    std::mutex mutex;
    std::map<int, InputFile> files;
  };
  std::shared_ptr<OpenShards> open_ = std::make_shared<OpenShards>();
};

// Integers and strings are scalars.
struct BundleTensor {
  std::vector<int64_t> shape;
  std::variant<std::span<const float>, int64_t, std::string> values;
};

using BundleTensors = std::map<std::string, BundleTensor, std::less<>>;

// Writes one shard and then the index. A failure leaves neither.
void WriteBundle(const std::string& prefix, const BundleTensors& tensors);

}  // namespace boxwright
