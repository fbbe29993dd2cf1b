#include "formats/table.h"

#include <snappy.h>

#include "formats/bytes.h"
#include "storage/input_file.h"

namespace boxwright {
namespace {

constexpr int64_t kMaxTableBytes = int64_t{256} << 20;
constexpr uint64_t kMagic = 0xdb4775248b80fb57;
constexpr size_t kFooterBytes = 48;
constexpr size_t kTrailerBytes = 5;  // After each block: how it is packed, and a checksum.
constexpr char kPlain = 0;
constexpr char kSnappy = 1;

class TableParser {
 public:
  explicit TableParser(const std::string& path) : path_(path), file_(ReadFile(path, kMaxTableBytes)) {}

  Table Parse() {
    Check(file_.size() >= kFooterBytes && file_.ends_with(FixedBytes(kMagic)),
          "this is not a checkpoint index, or it was cut short");
    std::string_view footer = std::string_view(file_).substr(file_.size() - kFooterBytes);
    // The handle of the metaindex block, which is empty.
    Varint(footer);
    Varint(footer);
    Table blocks;
    ParseBlock(footer, blocks);
    Table table;
    for (const auto& [last_key, handle] : blocks) ParseBlock(handle, table);
    return table;
  }

 private:
  void Check(bool condition, const char* cause = "a block of the index is malformed") const {
    if (!condition) throw CorruptCheckpoint(path_, cause);
  }

  // Packing and shared prefixes let a small file stand for a huge one.
  void Spend(uint64_t bytes) {
    Check(bytes <= budget_, "the index unpacks to more than 256 MiB");
    budget_ -= bytes;
  }

  uint64_t Varint(std::string_view& bytes) const {
    const std::optional<uint64_t> value = TakeVarint(bytes);
    Check(value.has_value());
    return value.value_or(0);
  }

  std::string_view Take(std::string_view& bytes, uint64_t count) const {
    Check(count <= bytes.size());
    const std::string_view taken = bytes.substr(0, count);
    bytes.remove_prefix(count);
    return taken;
  }

  std::string ReadBlock(std::string_view handle) {
    std::string_view rest = file_;
    Take(rest, Varint(handle));
    const std::string_view stored = Take(rest, Varint(handle));
    const std::string_view trailer = Take(rest, kTrailerBytes);
    Spend(stored.size());
    Check(MaskedCrc({stored.data(), stored.size() + 1}) == LoadFixed<uint32_t>(trailer.substr(1)),
          "a block of the index does not match its checksum");
    if (trailer[0] == kPlain) return std::string(stored);
    size_t size = 0;
    Check(trailer[0] == kSnappy && snappy::GetUncompressedLength(stored.data(), stored.size(), &size));
    Spend(size);
    std::string block;
    Check(snappy::Uncompress(stored.data(), stored.size(), &block));
    return block;
  }

  void ParseBlock(std::string_view handle, Table& table) {
    const std::string block = ReadBlock(handle);
    std::string_view entries = block;
    // The block ends with offsets for seeking, and their count.
    Check(entries.size() >= 4);
    const uint64_t tail = 4 + 4 * uint64_t{LoadFixed<uint32_t>(entries.substr(entries.size() - 4))};
    Check(tail <= entries.size());
    entries.remove_suffix(tail);
    for (std::string key; !entries.empty();) {
      const uint64_t shared = Varint(entries);
      const uint64_t fresh = Varint(entries);
      const uint64_t value_size = Varint(entries);
      Check(shared <= key.size());
      Spend(shared + sizeof(Table::value_type));
      key.resize(shared);
      key += Take(entries, fresh);
      Check(table.emplace(key, Take(entries, value_size)).second, "the index has a key twice");
    }
  }

  const std::string& path_;
  std::string file_;
  uint64_t budget_ = kMaxTableBytes;
};

// Returns the block's handle. No prefixes are shared, so a reader can seek to every entry.
std::string AppendBlock(const Table& entries, std::string& file) {
  std::string block;
  std::string offsets = entries.empty() ? FixedBytes<uint32_t>(0) : "";
  for (const auto& [key, value] : entries) {
    offsets += FixedBytes<uint32_t>(block.size());
    block.append(VarintBytes(0)).append(VarintBytes(key.size())).append(VarintBytes(value.size()));
    block.append(key).append(value);
  }
  block += offsets + FixedBytes<uint32_t>(offsets.size() / 4);
  std::string handle = VarintBytes(file.size()) + VarintBytes(block.size());
  block += kPlain;
  file += block + FixedBytes(MaskedCrc(block));
  return handle;
}

}  // namespace

bool IsTable(const std::string& path) {
  const InputFile file(path);
  const std::string magic = FixedBytes(kMagic);
  return file.size() >= kFooterBytes &&
         file.Read(file.size() - std::ssize(magic), std::ssize(magic)) == magic;
}

Table ReadTable(const std::string& path) { return TableParser(path).Parse(); }

std::string SerializeTable(const Table& table) {
  std::string file;
  Table blocks;
  if (!table.empty()) blocks[table.rbegin()->first] = AppendBlock(table, file);
  std::string footer = AppendBlock({}, file);
  footer += AppendBlock(blocks, file);
  footer.resize(kFooterBytes - sizeof(kMagic));
  return file + footer + FixedBytes(kMagic);
}

Error CorruptCheckpoint(const std::string& where, const std::string& cause) {
  return {"checkpoint-corrupt", where, cause,
          "copy or download the checkpoint again, or go back to an earlier one by naming it in the first "
          "line of the file \"checkpoint\""};
}

}  // namespace boxwright
