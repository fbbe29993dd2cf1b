#include "cpu/kernels/instruction_set.h"

#include <gmock/gmock.h>

#include <algorithm>
#include <cstdlib>

#include "cpu/kernels/tensor_kernels.h"
#include "support/errors.h"

namespace boxwright::cpu {
namespace {

std::string SetUnderTest() {
  const char* name = std::getenv("BOXWRIGHT_TEST_INSTRUCTION_SET");
  return name != nullptr ? name : AvailableInstructionSets().front();
}

// Holds every test in the process to one set.
class Limit : public ::testing::Environment {
  void SetUp() override {
    if (std::ranges::count(AvailableInstructionSets(), SetUnderTest()) == 0) {
      GTEST_SKIP() << "This processor lacks " << SetUnderTest();
    }
    LimitInstructionSet(SetUnderTest());
  }
};

[[maybe_unused]] const auto* const kLimit = ::testing::AddGlobalTestEnvironment(new Limit);

TEST(InstructionSet, AnUnknownOneIsRefusedWithTheChoices) {
  EXPECT_THAT(testing::ErrorText([] { LimitInstructionSet("mmx"); }),
              ::testing::AllOf(::testing::HasSubstr("[instruction-set]"), ::testing::HasSubstr("baseline")));
}

TEST(InstructionSet, NamesTheEngineForBfloat16) {
  const std::string name = SetUnderTest();
  EXPECT_EQ(ChosenBfloat16Engine() == Bfloat16Engine::kAmx, name == "amx");
  EXPECT_EQ(ChosenBfloat16Engine() == Bfloat16Engine::kAvx512, name == "avx512_bf16");
}

TEST(InstructionSet, FloatsUseNothingBeyondAvx512) {
  for (const std::string name : {"amx", "avx512_bf16", "avx512"}) {
    EXPECT_EQ(UsedInstructionSet(name, Precision::kF32), "avx512");
    EXPECT_EQ(UsedInstructionSet(name, Precision::kBf16), name);
  }
  for (const std::string name : {"avx2", "baseline", "mmx"}) {
    EXPECT_EQ(UsedInstructionSet(name, Precision::kF32), name);
  }
}

#ifdef __x86_64__
TEST(InstructionSet, TheLimitHoldsAfterTheSetsAreListedAgain) {
  EXPECT_EQ(AvailableInstructionSets().back(), "baseline");
  // Only a fused multiply-add, which the baseline lacks, keeps the last bit of this square.
  const float x = 1 + 0x1p-12F;
  float remainder = -(1 + 0x1p-11F);
  TensorKernels<float>::Get().scale_into({1, 1}, {&x, 1}, x, true, {&remainder, 1});
  EXPECT_EQ(remainder, SetUnderTest() == "baseline" ? 0 : 0x1p-24F);
}
#endif

}  // namespace
}  // namespace boxwright::cpu
