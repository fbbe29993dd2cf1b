#include <algorithm>
#include <array>

#include "engine/run_record.h"
#include "formats/bundle.h"
#include "formats/bytes.h"
#include "formats/checkpoint_folder.h"
#include "formats/object_graph.h"
#include "formats/single_file_checkpoint.h"
#include "formats/table.h"
#include "fuzz/target.h"
#include "storage/input_file.h"
#include "storage/system/path.h"
#include "storage/system/scratch_file.h"

// The first part of the input names a layer of the format. The other parts are put in at that layer, under
// checksums that match.

namespace boxwright::fuzz {
namespace {

using namespace std::string_literals;
using Strings = std::span<const std::string>;

constexpr std::array<float, 2> kValues = {1, 2};
constexpr std::string_view kData = "c.data-00000-of-00001";

void ReadCheckpoint() {
  const CheckpointReader reader(ScratchPath("c"));
  for (const CheckpointEntry& entry : reader.entries()) {
    std::vector<float> values(std::min<int64_t>(entry.bytes / 4, 1024));
    IsAccepted([&] { reader.Read(entry, values); });
    IsAccepted([&] { reader.ReadInt64(entry); });
    IsAccepted([&] { reader.ReadString(entry); });
  }
  reader.FindSlot("optimizer", "model/kernel", "momentum");
  ReadRunRecord(reader);
}

// A table whose one block is `block`, the last byte of which says how it is packed.
std::string TableAround(const std::string& block) {
  const auto checked = [](const std::string& bytes) { return bytes + FixedBytes(MaskedCrc(bytes)); };
  const auto handle = [](size_t at, const std::string& bytes) {
    return VarintBytes(at) + VarintBytes(bytes.size() - 1);
  };
  const std::string entry = handle(0, block);
  const std::string index = "\0\0"s + VarintBytes(entry.size()) + entry + FixedBytes<uint32_t>(0) + '\0';
  std::string footer = "\0\0"s + handle(checked(block).size(), index);
  footer.resize(40);
  const std::string empty = SerializeTable({});
  return checked(block) + checked(index) + footer + empty.substr(empty.size() - 8);
}

void RunTable(const std::string& file) {
  const Table table = ReadTable(ScratchFile("table", file));
  Table again;
  Require(
      IsAccepted([&] { again = ReadTable(ScratchFile("table", SerializeTable(table))); }) && again == table,
      "a table is read as it was written");
}

Table TableOf(Strings keys_and_values) {
  Table table;
  for (size_t i = 1; i < keys_and_values.size(); i += 2) table[keys_and_values[i - 1]] = keys_and_values[i];
  return table;
}

void RunSingleFile(Strings keys_and_values) {
  const std::string path = ScratchFile("table", SerializeTable(TableOf(keys_and_values)));
  for (const auto& [name, tensor] : ReadSingleFileCheckpoint(path)) {
    Require(TensorBytes(tensor.shape, 1) == std::ssize(tensor.values), "a tensor fills its shape");
  }
}

void RunStateFile(const std::string& text) {
  ScratchFile("ckpt-1.index", "");
  const std::string folder = ParentFolder(ScratchFile("checkpoint", text));
  ListCheckpoints(folder);
  Require(NextCheckpointNumber(folder) > 0, "checkpoints are numbered from 1");
  ResolveCheckpoint(folder);
}

}  // namespace

std::vector<std::string> Seeds() {
  CheckpointWriter writer;
  writer.Add("model/kernel", {2}, kValues);
  writer.AddSlot("optimizer", "model/kernel", "momentum", {2}, kValues);
  writer.AddInt64("step", 3);
  AddRunRecord({.batch_size = 8, .micro_batch = 4, .records = 9, .pieces = 2}, writer);
  writer.Write(ScratchPath("c"));
  const CheckpointReader reader(ScratchPath("c"));
  std::vector<std::string> bundle = {"bundle", ReadFile(ScratchPath(kData), 1 << 20)};
  for (const auto& [key, value] : ReadTable(ScratchPath("c.index")))
    bundle.insert(bundle.end(), {key, value});
  const std::string block = "\0\1\1ab\1\1\0c\0\0\0\0"s;
  return {Joined(bundle),
          Joined({"table", SerializeTable({{"a", "1"}, {"b", "2"}})}),
          Joined({"block", block + '\0'}),
          Joined({"block", "\x0D\x30" + block + '\1'}),  // Snappy: 13 bytes, in one literal.
          Joined({"graph", reader.ReadString(*reader.FindKey(kObjectGraphKey)),
                  reader.ReadString(*reader.Find("boxwright"))}),
          Joined({"single", "", "\n\15\n\13\n\1w\22\4\22\2\10\1\30\1", "w", "\22\13\n\1w\32\6\52\4abcd"}),
          Joined({"state",
                  "model_checkpoint_path: 'ckpt-1'\nall_model_checkpoint_paths: 'ckpt-1'\n"
                  "all_model_checkpoint_timestamps: 1.5\n"})};
}

void Run(std::string_view input) {
  std::vector<std::string> parts = Parts(input);
  parts.resize(std::max<size_t>(parts.size(), 3));
  const std::string& layer = parts[0];
  if (layer == "block") {
    RunTable(TableAround(parts[1]));
  } else if (layer == "bundle") {
    ScratchFile(kData, parts[1]);
    ScratchFile("c.index", SerializeTable(TableOf(Strings(parts).subspan(2))));
    ReadCheckpoint();
  } else if (layer == "graph") {
    WriteBundle(ScratchPath("c"), {{std::string(kObjectGraphKey), {.values = parts[1]}},
                                   {VariableKey("boxwright"), {.values = parts[2]}},
                                   {SlotKey({"optimizer", "model/kernel", "momentum"}), {{2}, kValues}}});
    ReadCheckpoint();
  } else if (layer == "single") {
    RunSingleFile(Strings(parts).subspan(1));
  } else if (layer == "state") {
    RunStateFile(parts[1]);
  } else {
    RunTable(parts[1]);
  }
}

}  // namespace boxwright::fuzz
