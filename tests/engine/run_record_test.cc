#include "engine/run_record.h"

#include <gmock/gmock.h>

#include "support/errors.h"
#include "support/files.h"

namespace boxwright {
namespace {

// As `train` wrote it before there was a choice of precision, less the closing brace.
constexpr std::string_view kFirstRecord =
    R"({"batch_size":4,"dialect":"keras","format":1,"instruction_set":"avx2",)"
    R"("memory_bytes":1073741824,"micro_batch":4,"pieces":32,"position":12,"records":22,"seed":5)";

std::optional<RunRecord> WrittenAndRead(CheckpointWriter& writer) {
  const testing::TemporaryFolder folder;
  writer.Write(folder / "c");
  return ReadRunRecord(CheckpointReader(folder / "c"));
}

std::optional<RunRecord> Read(std::string_view more) {
  CheckpointWriter writer;
  writer.AddString("boxwright", std::string(kFirstRecord).append(more).append("}"));
  return WrittenAndRead(writer);
}

TEST(RunRecord, OneWithoutAPrecisionOpensWholeAsF32) {
  EXPECT_EQ(Read(""), (RunRecord{Dialect::kKeras, 5, 12, 4, 4, 1 << 30, 22, 32, "avx2", Precision::kF32}));
}

TEST(RunRecord, KeepsItsPrecision) {
  for (const Precision precision : {Precision::kF32, Precision::kBf16}) {
    const RunRecord record = {.batch_size = 8,
                              .instruction_set = "amx",
                              .precision = precision,
                              .kernels = 2,
                              .device = "Tesla T4"};
    CheckpointWriter writer;
    AddRunRecord(record, writer);
    EXPECT_EQ(WrittenAndRead(writer), record);
  }
}

TEST(RunRecord, AnUnknownPrecisionIsRefused) {
  for (const char* field : {R"(,"precision":"f8")", R"(,"precision":16)", R"(,"precision":null)"}) {
    EXPECT_THAT(testing::ErrorText([&] { Read(field); }), ::testing::HasSubstr("[checkpoint-corrupt]"));
  }
}

}  // namespace
}  // namespace boxwright
