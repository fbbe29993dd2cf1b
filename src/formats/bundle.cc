#include "formats/bundle.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/error.h"
#include "formats/bytes.h"
#include "formats/table.h"
#include "storage/files.h"
#include "storage/writers.h"
#include "tensorflow/checkpoint.pb.h"

namespace boxwright {
namespace {

std::string DataPath(std::string_view prefix, int shard, int shards) {
  return fmt::format("{}{}{:05}-of-{:05}", prefix, kDataInfix, shard, shards);
}

std::string TypeName(TensorType type) {
  switch (type) {
    case TensorType::kFloat:
      return "float32";
    case TensorType::kInt32:
      return "int32";
    case TensorType::kString:
      return "string";
    case TensorType::kInt64:
      return "int64";
  }
  return fmt::format("TensorFlow's type {}", static_cast<int>(type));
}

// A string is stored as its length, a checksum of the length, and the text. Both checksums take the
// length as 32 bits, although it is stored as a varint.
std::string LengthChecksum(std::string_view text) {
  return FixedBytes(MaskedCrc(FixedBytes<uint32_t>(text.size())));
}

std::string CheckedForm(std::string_view text) {
  return (FixedBytes<uint32_t>(text.size()) + LengthChecksum(text)).append(text);
}

// Appends the values to the shard, and describes them but for their shape and offset.
tf::BundleEntry WriteValues(const BundleTensor& tensor, AtomicWriter& shard) {
  tf::BundleEntry entry;
  const auto write = [&](TensorType type, std::string_view stored, std::string_view checked) {
    shard.Write(stored);
    entry.set_type(static_cast<int32_t>(type));
    entry.set_size(std::ssize(stored));
    entry.set_checksum(MaskedCrc(checked));
  };
  if (const auto* floats = std::get_if<std::span<const float>>(&tensor.values)) {
    write(TensorType::kFloat, BytesOf(*floats), BytesOf(*floats));
  } else if (const auto* integer = std::get_if<int64_t>(&tensor.values)) {
    write(TensorType::kInt64, FixedBytes(*integer), FixedBytes(*integer));
  } else {
    const auto& text = std::get<std::string>(tensor.values);
    write(TensorType::kString, VarintBytes(text.size()) + LengthChecksum(text) + text, CheckedForm(text));
  }
  return entry;
}

}  // namespace

std::string IndexPath(std::string_view prefix) { return std::string(prefix).append(kIndexSuffix); }

BundleReader::BundleReader(std::string prefix) : prefix_(std::move(prefix)) {
  const std::string path = IndexPath(prefix_);
  if (!Exists(path)) {
    throw Error("checkpoint-not-found", prefix_, fmt::format("there is no file {}", path),
                "give a checkpoint's path without its ending, such as model/ckpt-3");
  }
  Table table = ReadTable(path);
  tf::BundleHeader header;
  if (!table.contains("") || !header.ParseFromString(table.extract("").mapped())) {
    throw CorruptCheckpoint(path, "the index has no header");
  }
  if (header.big_endian()) {
    throw Error("checkpoint-unsupported", path, "the checkpoint was written on a big-endian machine",
                "use one written on x86 or Arm");
  }
  shards_ = header.num_shards();
  for (const auto& [key, value] : table) {
    tf::BundleEntry stored;
    const bool parsed = stored.ParseFromString(value);
    CheckpointEntry& entry = entries_.emplace_back(CheckpointEntry{.key = key,
                                                                   .type = TensorType{stored.type()},
                                                                   .shard = stored.shard(),
                                                                   .offset = stored.offset(),
                                                                   .bytes = stored.size(),
                                                                   .checksum = stored.checksum(),
                                                                   .partitioned = !stored.slices().empty()});
    for (const auto& dimension : stored.shape().dimensions()) entry.shape.push_back(dimension.size());
    if (!parsed || !TensorBytes(entry.shape, sizeof(int64_t)) || entry.shard < 0 || entry.shard >= shards_ ||
        entry.offset < 0 || entry.bytes < 0) {
      throw CorruptCheckpoint(Place(entry), "its entry in the index is malformed");
    }
  }
}

const CheckpointEntry* BundleReader::Find(std::string_view key) const {
  const auto found = std::ranges::lower_bound(entries_, key, std::less<>(), &CheckpointEntry::key);
  return found != entries_.end() && found->key == key ? &*found : nullptr;
}

std::string BundleReader::Place(const CheckpointEntry& entry) const { return prefix_ + ", " + entry.key; }

void BundleReader::Expect(const CheckpointEntry& entry, TensorType type, int64_t elements) const {
  if (entry.partitioned) {
    throw Error("checkpoint-unsupported", Place(entry), "the variable is stored in slices",
                "save the model again without a variable partitioner");
  }
  if (entry.type != type) {
    throw Error("checkpoint-type", Place(entry),
                fmt::format("the tensor is {}, not {}", TypeName(entry.type), TypeName(type)),
                "use a checkpoint of this model");
  }
  if (TensorBytes(entry.shape, 1) != elements) {
    throw Error("checkpoint-shape", Place(entry),
                fmt::format("the tensor has shape {}, but {} values are needed", entry.shape, elements),
                "use a checkpoint of this model, with the same widths and number of classes");
  }
}

const InputFile& BundleReader::OpenShard(const CheckpointEntry& entry) const {
  const std::string path = DataPath(prefix_, entry.shard, shards_);
  const std::scoped_lock lock(open_->mutex);
  if (!open_->files.contains(entry.shard) && !Exists(path)) {
    throw Error("checkpoint-data-missing", path, "the checkpoint has its index but not this file of weights",
                "copy the .data-* files along with the .index file");
  }
  const InputFile& shard = open_->files.try_emplace(entry.shard, path).first->second;
  if (entry.bytes > shard.size() - entry.offset) {
    throw CorruptCheckpoint(path, fmt::format("the file was cut short: it ends before {}", entry.key));
  }
  return shard;
}

void BundleReader::Verify(const CheckpointEntry& entry, std::string_view checked) const {
  if (MaskedCrc(checked) == entry.checksum) return;
  throw CorruptCheckpoint(Place(entry),
                          "the tensor does not match its checksum: the data file is damaged or is another "
                          "checkpoint's");
}

template <typename T>
void BundleReader::ReadNumbers(const CheckpointEntry& entry, TensorType type, std::span<T> out) const {
  Expect(entry, type, std::ssize(out));
  if (entry.bytes != out.size_bytes()) throw CorruptCheckpoint(Place(entry), "its size and shape disagree");
  OpenShard(entry).Read(entry.offset, WritableBytes(out));
  Verify(entry, BytesOf(out));
}

void BundleReader::Read(const CheckpointEntry& entry, std::span<float> out) const {
  ReadNumbers(entry, TensorType::kFloat, out);
}

int64_t BundleReader::ReadInt64(const CheckpointEntry& entry) const {
  const auto read = [&](auto value, TensorType type) -> int64_t {
    ReadNumbers(entry, type, std::span(&value, 1));
    return value;
  };
  return entry.type == TensorType::kInt32 ? read(int32_t{}, entry.type) : read(int64_t{}, TensorType::kInt64);
}

std::string BundleReader::ReadString(const CheckpointEntry& entry) const {
  Expect(entry, TensorType::kString, 1);
  const std::string stored = OpenShard(entry).Read(entry.offset, entry.bytes);
  std::string_view rest = stored;
  const std::optional<uint64_t> length = TakeVarint(rest);
  const std::string_view text = rest.substr(std::min(sizeof(uint32_t), rest.size()));
  if (length != text.size() || !rest.starts_with(LengthChecksum(text))) {
    throw CorruptCheckpoint(Place(entry), "the data file is damaged or is another checkpoint's");
  }
  Verify(entry, CheckedForm(text));
  return std::string(text);
}

void WriteBundle(const std::string& prefix, const BundleTensors& tensors) {
  tf::BundleHeader header;
  header.set_num_shards(1);
  header.mutable_version()->set_producer(1);
  Table table = {{"", header.SerializeAsString()}};

  const std::string data_path = DataPath(prefix, 0, 1);
  AtomicWriter shard(data_path);
  int64_t offset = 0;
  for (const auto& [key, tensor] : tensors) {
    tf::BundleEntry entry = WriteValues(tensor, shard);
    tf::Shape& shape = *entry.mutable_shape();
    for (const int64_t size : tensor.shape) shape.add_dimensions()->set_size(size);
    entry.set_offset(offset);
    offset += entry.size();
    table.emplace(key, entry.SerializeAsString());
  }
  shard.Commit();
  try {
    WriteFile(IndexPath(prefix), SerializeTable(table));
  } catch (const Error&) {
    Remove(data_path);
    throw;
  }
}

}  // namespace boxwright
