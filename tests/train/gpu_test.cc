#include "train/gpu.h"

#include <gmock/gmock.h>

#include <cstdlib>

#include "storage/files.h"
#include "storage/writers.h"
#include "support/errors.h"
#include "support/files.h"
#include "support/listener.h"

namespace boxwright::testing {
namespace {

using ::testing::HasSubstr;

// A machine whose plug-in is not built.
class GpuChoice : public ::testing::Test {
 protected:
  GpuChoice() {
    setenv("BOXWRIGHT_TORCH_PLUGIN", (root_ / "plugin.so").c_str(), 1);
    unsetenv("CUDA_VISIBLE_DEVICES");
  }
  ~GpuChoice() override {
    unsetenv("BOXWRIGHT_TORCH_PLUGIN");
    unsetenv("CUDA_VISIBLE_DEVICES");
  }

  void AddDriver() {
    MakeFolders(root_ / "dev");
    WriteFile(root_ / "dev/nvidiactl", "");
  }
  // What is said as the CPU is chosen.
  std::string Said(const std::string& device) {
    Listener listener;
    EXPECT_FALSE(ChooseGpu({device}, listener, root_.path()));
    return listener.text();
  }

  TemporaryFolder root_;
};

TEST_F(GpuChoice, WithoutADriverAutoIsTheCpuWithoutAWord) { EXPECT_EQ(Said("auto"), ""); }

TEST_F(GpuChoice, AGpuThatWouldStandIdleGetsAHint) {
  AddDriver();
  EXPECT_THAT(Said("auto"), AllOf(HasSubstr("[gpu-idle]"), HasSubstr("./run build --all")));
  EXPECT_EQ(Said("cpu"), "");
}

TEST_F(GpuChoice, HidingTheGpusForcesTheCpu) {
  AddDriver();
  for (const char* visible : {"-1", ""}) {
    setenv("CUDA_VISIBLE_DEVICES", visible, 1);
    EXPECT_EQ(Said("auto"), "");
    EXPECT_THAT(ErrorText([&] { Said("cuda"); }), HasSubstr("CUDA_VISIBLE_DEVICES hides"));
  }
}

TEST(Gpu, OneWithoutBfloat16RefusesItByName) {
  ThreadPool pool(1);
  const Gpu old = {.name = "Tesla T4", .has_bfloat16 = false};
  EXPECT_NE(old.MakeDevice(pool, Precision::kF32), nullptr);
  EXPECT_THAT(ErrorText([&] { old.MakeDevice(pool, Precision::kBf16); }), HasSubstr("Tesla T4 has no bf16"));
}

}  // namespace
}  // namespace boxwright::testing
