#include "train/run_choices.h"

#include <gmock/gmock.h>

#include "cpu/kernels/instruction_set.h"

namespace boxwright {
namespace {

RunRecord NewRun(const MachineOptions& machine) { return RunChoices(std::nullopt, "", machine, 0).record(); }

TEST(RunChoices, ARunResumesWithoutAWarningOnEverySetAndInEitherPrecision) {
  for (const std::string& name : cpu::AvailableInstructionSets()) {
    for (const Precision precision : {Precision::kF32, Precision::kBf16}) {
      const RunRecord saved = NewRun({.instruction_set = name, .precision = precision});
      EXPECT_EQ(saved.instruction_set, cpu::UsedInstructionSet(name, precision));
      for (const MachineOptions& machine : {MachineOptions(), MachineOptions{.instruction_set = name}}) {
        RunChoices resumed(saved, "", machine, std::nullopt);
        EXPECT_EQ(resumed.record(), saved);
        EXPECT_EQ(resumed.machine().precision, precision);
        EXPECT_THAT(resumed.Departures(), ::testing::IsEmpty());
      }
    }
  }
}

TEST(RunChoices, ARunKeepsItsPiecesUnlessEarlierKernelsMadeIt) {
  RunRecord saved = NewRun({.threads = 2});
  EXPECT_EQ(RunChoices(saved, "", {.threads = 16}, 0).record().pieces, saved.pieces);
  saved.kernels = 1;
  RunChoices resumed(saved, "", {.threads = 16}, 0);
  EXPECT_EQ(resumed.record(), NewRun({.threads = 16}));
  EXPECT_GT(resumed.record().pieces, saved.pieces);
  ASSERT_EQ(resumed.Departures().size(), 1);
  EXPECT_THAT(resumed.Departures()[0].message, ::testing::HasSubstr("version of the kernels"));
}

TEST(RunChoices, ARunThatTurnsToBfloat16TakesTheBestSetUnlessItWasHeldToLess) {
  const auto turned = [](const MachineOptions& first) {
    return RunChoices(NewRun(first), "", {.precision = Precision::kBf16}, 0).record().instruction_set;
  };
  EXPECT_EQ(turned({}), cpu::AvailableInstructionSets().front());
  EXPECT_EQ(turned({.instruction_set = "baseline"}), "baseline");
}

}  // namespace
}  // namespace boxwright
