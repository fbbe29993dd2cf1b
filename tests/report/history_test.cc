#include "report/history.h"

#include <gmock/gmock.h>

#include <cmath>

#include "formats/bytes.h"
#include "formats/events.h"
#include "formats/tfrecord.h"
#include "storage/files.h"
#include "storage/writers.h"
#include "support/files.h"

namespace boxwright::report {
namespace {

using ::testing::ElementsAre;
using ::testing::FieldsAre;
using testing::TemporaryFolder;

constexpr const char* kLoss = "Loss/total_loss";

std::string Field(int number, const std::string& bytes) {
  return VarintBytes(number << 3 | 2) + VarintBytes(bytes.size()) + bytes;
}

// An event as TensorFlow writes it. `value` follows the tag.
std::string EventAt(int step, const std::string& value) {
  return FrameRecord("\x10" + VarintBytes(step) + Field(5, Field(1, Field(1, kLoss) + value)));
}

std::string TensorEvent(int step, float loss) {
  return EventAt(step, Field(8, "\x08\x01" + Field(4, FixedBytes(loss))));
}

TEST(History, JoinsTheOriginalsFilesToOursAndDropsTheStepsThatAKilledRunLost) {
  const TemporaryFolder folder;
  MakeFolders(folder / "train");
  WriteFile(folder / "train/events.out.tfevents.1.old", EventAt(50, "\x15" + FixedBytes(9.F)));
  const std::string torn = TensorEvent(400, 5).substr(0, 30);
  WriteFile(folder / "train/events.out.tfevents.10.host.7.0.v2",
            TensorEvent(100, 8) + TensorEvent(200, 7) + TensorEvent(300, 6) + torn);
  WriteFile(folder / "train/events.out.tfevents.11.damaged", "not a record at all");
  EventWriter resumed(folder / "train");
  resumed.AddImage(kLoss, 101, {1, 1}, std::string(100'000, 'x'));
  resumed.AddScalar(kLoss, 101, 4);
  resumed.AddScalar(kLoss, 102, NAN);

  HistoryReader reader(folder / "train", folder / "eval");
  EXPECT_THAT(reader.Read().training[kLoss],
              ElementsAre(FieldsAre(50, 9), FieldsAre(100, 8), FieldsAre(101, 4)));
  resumed.AddScalar(kLoss, 200, 3);
  EXPECT_THAT(reader.Read().training[kLoss].back(), FieldsAre(200, 3));
}

TEST(History, KeepsOneScoreAStepInWhateverOrderTheyCome) {
  const TemporaryFolder folder;
  const std::string tag = "DetectionBoxes_Precision/mAP";
  EventWriter events(folder / "eval");
  for (const auto& [step, value] : {std::pair(20, 0.5F), {30, 0.75F}, {10, 0.25F}, {20, 1.F}, {40, -1.F}})
    events.AddScalar(tag, step, value);
  EXPECT_THAT(HistoryReader(folder / "train", folder / "eval").Read().scoring[tag],
              ElementsAre(FieldsAre(10, 0.25), FieldsAre(20, 1), FieldsAre(30, 0.75)));
}

TEST(EventReader, GoesOnWhereItRanOutOfTimeOrARecordWasUnfinished) {
  const TemporaryFolder folder;
  AppendWriter file(folder / "events.out.tfevents.1.host.7.0.v2");
  const std::string last = TensorEvent(3, 1);
  file.Append(TensorEvent(1, 1) + TensorEvent(2, 1) + last.substr(0, 20));
  EventReader reader(folder.path());
  std::vector<int64_t> steps;
  const auto take = [&](std::string_view, int64_t step, float) { steps.push_back(step); };
  EXPECT_FALSE(reader.ReadMore(0, take));
  EXPECT_THAT(steps, ElementsAre(1));
  EXPECT_TRUE(reader.ReadMore(HUGE_VAL, take));
  file.Append(last.substr(20));
  WriteFile(folder / "events.out.tfevents.2.host.7.1.v2", TensorEvent(4, 1));
  EXPECT_TRUE(reader.ReadMore(HUGE_VAL, take));
  EXPECT_THAT(steps, ElementsAre(1, 2, 3, 4));
}

TEST(ThinnedCurve, SpansAnyRunInFewPointsThatLieOnIt) {
  constexpr int64_t kSteps = 10'000'000;
  ThinnedCurve curve;
  for (int64_t step = 100; step <= kSteps; step += 100) curve.Add(step, 3.0 * static_cast<double>(step));
  const std::vector<Point> points = curve.Points();
  EXPECT_LE(points.size(), ThinnedCurve::kMostPoints);
  EXPECT_GE(points.size(), ThinnedCurve::kMostPoints / 2);
  EXPECT_LT(points.front().x, 0.01 * kSteps);
  EXPECT_GT(points.back().x, 0.99 * kSteps);
  for (const Point& point : points) EXPECT_DOUBLE_EQ(point.y, 3 * point.x);
}

}  // namespace
}  // namespace boxwright::report
