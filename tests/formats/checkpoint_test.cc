#include <fmt/format.h>
#include <fmt/ranges.h>
#include <gmock/gmock.h>

#include <cmath>
#include <deque>
#include <numeric>
#include <sstream>

#include "formats/bytes.h"
#include "formats/checkpoint_folder.h"
#include "formats/checkpoint_reader.h"
#include "formats/checkpoint_writer.h"
#include "formats/damage.h"
#include "formats/safetensors.h"
#include "formats/table.h"
#include "storage/files.h"
#include "storage/writers.h"
#include "support/child_process.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/full_disk.h"

namespace boxwright::testing {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;

constexpr std::string_view kBackbone = "model/_feature_extractor/classification_backbone/";
constexpr std::string_view kShard = ".data-00000-of-00001";
constexpr std::array<float, 6> kValues = {1, 2, 3, 4, 5, 6};

std::string Parity(const std::string& name) { return SharedPath("parity/ssd_mobilenet_v2_025/" + name); }
std::string DataOf(const std::string& prefix) { return prefix + std::string(kShard); }

std::vector<float> Floats(const CheckpointReader& reader, const CheckpointEntry* entry) {
  Require(entry != nullptr, "no such entry");
  std::vector<float> values(entry->bytes / sizeof(float));
  reader.Read(*entry, values);
  return values;
}

CheckpointWriter Small(int64_t step) {
  CheckpointWriter writer;
  writer.Add("model/a..b.Sc/kernel", {2, 3}, kValues);
  writer.AddSlot("optimizer", "model/a..b.Sc/kernel", "momentum", {2, 3}, kValues);
  writer.AddInt64("step", step);
  writer.AddString("note", "text");
  return writer;
}

// Reads all of a Small checkpoint.
int64_t StepOf(const std::string& prefix) {
  const CheckpointReader reader(prefix);
  EXPECT_THAT(Floats(reader, reader.Find("model/a..b.Sc/kernel")), ::testing::ElementsAreArray(kValues));
  EXPECT_THAT(Floats(reader, reader.FindSlot("optimizer", "model/a..b.Sc/kernel", "momentum")),
              ::testing::ElementsAreArray(kValues));
  EXPECT_EQ(reader.ReadString(*reader.Find("note")), "text");
  return reader.ReadInt64(*reader.Find("step"));
}

TEST(CheckpointReader, ListsEveryIndexOfTheCorpusAsTensorFlowDoes) {
  REQUIRE_SHARED();
  const std::map<TensorType, std::string> type_names = {
      {TensorType::kFloat, "float32"}, {TensorType::kInt64, "int64"}, {TensorType::kString, "string"}};
  const std::vector<std::string> indexes = Glob(SharedPath("corpus/checkpoints/*/*/*.index"));
  ASSERT_GE(indexes.size(), 12);
  for (const std::string& index : indexes) {
    const CheckpointReader reader(ResolveCheckpoint(index));
    std::string listing = "key\tdtype\tshape\n";
    for (const CheckpointEntry& entry : reader.entries()) {
      listing +=
          fmt::format("{}\t{}\t[{}]\n", entry.key, type_names.at(entry.type), fmt::join(entry.shape, ","));
    }
    EXPECT_TRUE(listing == Contents(ParentFolder(index) + "/variables.tsv")) << index;
    EXPECT_EQ(reader.has_object_graph(), !index.contains("/tf1_")) << index;
    if (reader.has_object_graph()) {
      EXPECT_THAT(ErrorText([&] { reader.Find("step"); }), HasSubstr("[checkpoint-data-missing]"));
    } else {
      EXPECT_EQ(reader.Find("step"), nullptr);
      EXPECT_NE(reader.FindKey("BoxPredictor_0/BoxEncodingPredictor/biases"), nullptr);
    }
  }
}

TEST(CheckpointReader, WalksToEveryRecordedVariable) {
  REQUIRE_SHARED();
  const CheckpointReader reader(ResolveCheckpoint(Parity("checkpoint")));
  const std::vector<float> norms =
      SafetensorsReader(Parity("expected.safetensors")).ReadAsFloat("before/norm");
  std::istringstream rows(Contents(Parity("variables.tsv")));
  std::string row;
  std::getline(rows, row);
  for (const float norm : norms) {
    std::getline(rows, row);
    const std::vector<float> values = Floats(reader, reader.Find(row.substr(0, row.find("/.ATTRIBUTES"))));
    EXPECT_NEAR(std::sqrt(std::inner_product(values.begin(), values.end(), values.begin(), 0.0)), norm,
                1e-5 * norm);
  }
  // Keras gives a layer two edges, and only one of them is in the key.
  const CheckpointEntry* kernel = reader.Find(fmt::format("{}layer-1/kernel", kBackbone));
  EXPECT_EQ(kernel, reader.Find(fmt::format("{}layer_with_weights-0/kernel", kBackbone)));
  EXPECT_FLOAT_EQ(Floats(reader, kernel)[1], 0.09153153F);
  EXPECT_EQ(reader.Find("model"), nullptr);
  EXPECT_EQ(reader.Find("model/absent/kernel"), nullptr);
}

TEST(CheckpointWriter, GivesTheKeysAndChecksumsOfTheOriginalsTrainingCheckpoint) {
  REQUIRE_SHARED();
  const CheckpointReader theirs(ResolveCheckpoint(Parity("train_checkpoint")));
  EXPECT_EQ(theirs.ReadInt64(*theirs.Find("step")), 1);
  CheckpointWriter writer;
  std::deque<std::vector<float>> values;
  for (const CheckpointEntry& entry : theirs.entries()) {
    const std::string path = entry.key.substr(0, entry.key.find("/.ATTRIBUTES"));
    if (entry.type == TensorType::kInt64) writer.AddInt64(path, theirs.ReadInt64(entry));
    if (entry.type != TensorType::kFloat || theirs.Find(path) == nullptr) continue;
    writer.Add(path, entry.shape, values.emplace_back(Floats(theirs, &entry)));
    if (const CheckpointEntry* slot = theirs.FindSlot("optimizer", path, "momentum")) {
      writer.AddSlot("optimizer", path, "momentum", slot->shape, values.emplace_back(Floats(theirs, slot)));
    }
  }
  const TemporaryFolder folder;
  const CheckpointReader ours(PublishCheckpoint(folder.path(), writer));
  ASSERT_EQ(ours.entries().size(), theirs.entries().size());
  // The first is the object graph, in which Keras has further edges.
  for (const CheckpointEntry& entry : std::span(theirs.entries()).subspan(1)) {
    const CheckpointEntry* own = ours.FindKey(entry.key);
    ASSERT_NE(own, nullptr) << entry.key;
    EXPECT_TRUE(own->type == entry.type && own->shape == entry.shape && own->checksum == entry.checksum);
  }
}

TEST(CheckpointWriter, BytesDoNotDependOnTheOrderOfAdding) {
  const TemporaryFolder folder;
  Small(5).Write(folder / "a");
  CheckpointWriter reversed;
  reversed.AddString("note", "text");
  reversed.AddInt64("step", 5);
  reversed.AddSlot("optimizer", "model/a..b.Sc/kernel", "momentum", {2, 3}, kValues);
  reversed.Add("model/a..b.Sc/kernel", {2, 3}, kValues);
  reversed.Write(folder / "b");
  EXPECT_EQ(Contents(folder / "a.index"), Contents(folder / "b.index"));
  EXPECT_EQ(Contents(DataOf(folder / "a")), Contents(DataOf(folder / "b")));
  EXPECT_THAT(Contents(DataOf(folder / "a")), HasSubstr("a.b/c"));
  EXPECT_EQ(StepOf(folder / "a"), 5);
  EXPECT_THROW(reversed.AddInt64("step", 6), std::logic_error);
  EXPECT_THROW(reversed.Add("short", {7}, kValues), std::logic_error);
}

TEST(CheckpointReader, ReadsEachTensorFromItsShard) {
  const TemporaryFolder folder;
  Small(5).Write(folder / "c");
  // A field that is appended to a message replaces the earlier one.
  Table table = ReadTable(folder / "c.index");
  table.at("") += "\x08\x02";
  table.at("step/.ATTRIBUTES/VARIABLE_VALUE") += std::string("\x18\x01\x20\x00", 4);
  WriteFile(folder / "c.index", SerializeTable(table));
  WriteFile(folder / "c.data-00000-of-00002", Contents(DataOf(folder / "c")));
  EXPECT_THAT(ErrorText([&] { StepOf(folder / "c"); }), HasSubstr("c.data-00001-of-00002"));
  WriteFile(folder / "c.data-00001-of-00002", FixedBytes(int64_t{5}));
  EXPECT_EQ(StepOf(folder / "c"), 5);
}

TEST(CheckpointReader, NamesAWrongTypeOrShape) {
  const TemporaryFolder folder;
  Small(5).Write(folder / "c");
  const CheckpointReader reader(folder / "c");
  std::array<float, 5> out{};
  EXPECT_THAT(ErrorText([&] { reader.Read(*reader.Find("step"), out); }), HasSubstr("is int64, not float32"));
  EXPECT_THAT(ErrorText([&] { reader.Read(*reader.Find("model/a..b.Sc/kernel"), out); }),
              AllOf(HasSubstr("[checkpoint-shape]"), HasSubstr("shape [2, 3]")));
  EXPECT_THAT(ErrorText([&] { CheckpointReader{folder / "absent"}; }), HasSubstr("[checkpoint-not-found]"));
}

TEST(CheckpointReader, DamageIsReportedOrHarmless) {
  const TemporaryFolder folder;
  Random random(1);
  for (const std::string& path : {folder / "c.index", DataOf(folder / "c")}) {
    Small(5).Write(folder / "c");
    const std::string good = Contents(path);
    for (int round = 0; round < 150; ++round) {
      WriteFile(path, Damaged(good, random));
      EXPECT_THAT(ErrorText([&] { EXPECT_EQ(StepOf(folder / "c"), 5); }),
                  ::testing::AnyOf(HasSubstr("[checkpoint-corrupt]"), IsEmpty()));
    }
  }
}

TEST(CheckpointFolder, KeepsTheNewestSevenAndEveryOtherFile) {
  const TemporaryFolder folder;
  EXPECT_EQ(LatestCheckpoint(folder / "absent"), std::nullopt);
  EXPECT_EQ(PublishCheckpoint(folder.path(), Small(0)), folder / "ckpt-1");
  const std::vector<std::string> users = {"ckpt-0.index", "ckpt-1.index.bak", "ckpt-1.data-notes", "ckpt-1",
                                          "best.index"};
  for (const std::string& name : users) WriteFile(folder / name, "mine");
  WriteFile(folder / "ckpt-2.data-00001-of-00002", "left by a killed run");
  for (int step = 1; step <= 10; ++step) PublishCheckpoint(folder.path(), Small(step));

  EXPECT_EQ(StepOf(ResolveCheckpoint(folder.path())), 10);
  EXPECT_EQ(NextCheckpointNumber(folder.path()), 12);
  EXPECT_EQ(ListCheckpoints(folder.path()).size(), 7);
  EXPECT_EQ(ListCheckpoints(folder.path()).at(0), folder / "ckpt-5");
  for (const std::string& name : users) EXPECT_EQ(Contents(folder / name), "mine");
  EXPECT_EQ(ListFolder(folder.path()).size(), 7 * 2 + 1 + users.size());
  EXPECT_THAT(Contents(folder / "checkpoint"), ::testing::StartsWith("model_checkpoint_path: \"ckpt-11\"\n"));
}

TEST(CheckpointFolder, FollowsAFolderThatWasMoved) {
  const TemporaryFolder elsewhere;
  const TemporaryFolder folder;
  Small(1).Write(elsewhere / "ckpt-3");
  Small(2).Write(folder / "ckpt-3");
  for (const std::string& written : std::vector<std::string>{"ckpt-3", "/gone/ckpt-3", "gs://bucket/ckpt-3",
                                                             R"(C:\\models\\ckpt-3)", elsewhere / "ckpt-3"}) {
    WriteFile(folder / "checkpoint", fmt::format("model_checkpoint_path: \"{}\"", written));
    EXPECT_EQ(LatestCheckpoint(folder.path()), folder / "ckpt-3") << written;
  }
  Remove(folder / "ckpt-3.index");
  EXPECT_EQ(LatestCheckpoint(folder.path()), elsewhere / "ckpt-3");
  EXPECT_EQ(PublishCheckpoint(folder.path(), Small(3), 1), folder / "ckpt-4");
  EXPECT_EQ(StepOf(elsewhere / "ckpt-3"), 1);
}

TEST(CheckpointFolder, ABadStateFileIsAnErrorAndDeletingItMendsThat) {
  const TemporaryFolder folder;
  Small(9).Write(folder / "ckpt-9");
  Small(10).Write(folder / "ckpt-10");
  const auto error_with = [&](const std::string& state) {
    WriteFile(folder / "checkpoint", state);
    return ErrorText([&] { LatestCheckpoint(folder.path()); });
  };
  EXPECT_THAT(error_with(""), HasSubstr("[checkpoint-state]"));
  EXPECT_THAT(error_with("\nmodel_checkpoint_path: \"ck"), HasSubstr("line 2"));
  EXPECT_THAT(error_with("model_checkpoint_path: \"ckpt-11\""), HasSubstr("[checkpoint-not-found]"));
  Remove(folder / "checkpoint");
  EXPECT_EQ(LatestCheckpoint(folder.path()), folder / "ckpt-10");
}

TEST(CheckpointFolder, ResolvesWhatUsersType) {
  const TemporaryFolder folder;
  const std::string prefix = PublishCheckpoint(folder / "checkpoint", Small(1));
  for (const std::string& typed : {prefix, prefix + ".index", DataOf(prefix), folder / "checkpoint/",
                                   folder / "checkpoint/checkpoint", folder.path()}) {
    EXPECT_EQ(ResolveCheckpoint(typed), prefix) << typed;
  }
  EXPECT_THAT(ErrorText([&] { ResolveCheckpoint(folder / "checkpoint/ckpt-0"); }),
              AllOf(HasSubstr("[checkpoint-not-found]"), HasSubstr("in that folder is " + prefix)));
  EXPECT_THAT(ErrorText([] { ResolveCheckpoint(TemporaryFolder().path()); }),
              HasSubstr("holds no checkpoint"));
}

TEST(CheckpointFolder, AFullDiskLeavesThePreviousCheckpointAndNothingElse) {
  const TemporaryFolder folder;
  PublishCheckpoint(folder.path(), Small(1));
  const std::vector<std::string> before = ListFolder(folder.path());
  for (rlim_t room = 0;; room += 10) {
    const std::string error = ErrorText([&] {
      const FullDisk full(room);
      PublishCheckpoint(folder.path(), Small(2));
    });
    if (error.empty()) break;
    ASSERT_THAT(error, HasSubstr("[disk-full]"));
    EXPECT_EQ(StepOf(ResolveCheckpoint(folder.path())), 1);
    EXPECT_EQ(ListFolder(folder.path()), before);
  }
  EXPECT_EQ(StepOf(ResolveCheckpoint(folder.path())), 2);
}

TEST(CheckpointFolder, AKillAtAnyMomentLeavesAWholeCheckpointAndNoLastingOrphans) {
  const TemporaryFolder folder;
  const auto publish = [&] {
    PublishCheckpoint(folder.path(), Small(NextCheckpointNumber(folder.path())), 2);
  };
  publish();
  Random random(1);
  for (int round = 0; round < 60; ++round) {
    {
      const ChildProcess trainer([&](const auto& ready) {
        ready();
        while (true) publish();
      });
      usleep(random.Below(20'000));
    }
    ASSERT_EQ(StepOf(ResolveCheckpoint(folder.path())), NextCheckpointNumber(folder.path()) - 1);
  }
  publish();
  EXPECT_EQ(ListFolder(folder.path()).size(), 2 * 2 + 1);
}

}  // namespace
}  // namespace boxwright::testing
