#include "train/run_choices.h"

#include <gmock/gmock.h>

#include "cpu/instruction_set.h"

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

TEST(RunChoices, ARunThatTurnsToBfloat16TakesTheBestSetUnlessItWasHeldToLess) {
  const auto turned = [](const MachineOptions& first) {
    return RunChoices(NewRun(first), "", {.precision = Precision::kBf16}, 0).record().instruction_set;
  };
  EXPECT_EQ(turned({}), cpu::AvailableInstructionSets().front());
  EXPECT_EQ(turned({.instruction_set = "baseline"}), "baseline");
}

}  // namespace
}  // namespace boxwright
