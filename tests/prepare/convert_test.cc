#include "prepare/convert.h"

#include <gmock/gmock.h>

#include "imaging/codec.h"
#include "storage/files.h"
#include "storage/writers.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/full_disk.h"

namespace boxwright {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Asks for a stop once it has been asked so many times.
class Impatient : public Observer {
 public:
  explicit Impatient(int patience) : patience_(patience) {}

  void Say(const std::string& /*message*/) override {}
  void Report(const Findings& /*findings*/) override {}
  void Show(const Progress& /*progress*/) override {}
  bool ShouldStop() const override { return --patience_ < 0; }

 private:
  mutable int patience_;
};

class ConvertTest : public ::testing::Test {
 protected:
  ConvertTest() {
    MakeFolders(folder_ / "data");
    WriteFile(folder_ / "data/classes.txt", "cat");
    for (int i = 1; i <= 4; ++i) {
      const std::string stem = folder_ / "data/" + std::to_string(i);
      WriteFile(stem + ".jpg", EncodeJpeg(Image({10 * i, 10})));
      WriteFile(stem + ".txt", "0 .5 .5 .5 .5");
    }
  }

  std::vector<DataSetSummary> Run(int patience) {
    ThreadPool pool(1);
    Impatient observer(patience);
    return Convert({.source = {folder_ / "data", folder_ / "data"},
                    .output = folder_ / "new/out/train",
                    .num_shards = 2,
                    .eval_output = folder_ / "new/eval"},
                   pool, observer);
  }

  testing::TemporaryFolder folder_;
};

TEST_F(ConvertTest, AStopAtAnyMomentLeavesNothing) {
  int patience = 0;
  for (; Run(patience).empty(); ++patience) ASSERT_THAT(ListFolder(folder_.path()), ElementsAre("data"));
  EXPECT_GT(patience, 16);
  EXPECT_THAT(ListFolder(folder_ / "new/out"),
              ElementsAre("label_map.pbtxt", "train-00000-of-00002", "train-00001-of-00002"));
}

TEST_F(ConvertTest, AFullDiskLeavesNothing) {
  const auto run = [&] {
    const testing::FullDisk disk(200);
    Run(INT32_MAX);
  };
  EXPECT_THAT(testing::ErrorText(run), HasSubstr("disk-full"));
  EXPECT_THAT(ListFolder(folder_.path()), ElementsAre("data"));
}

}  // namespace
}  // namespace boxwright
