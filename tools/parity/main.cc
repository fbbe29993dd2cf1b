#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "base/error.h"
#include "comparison.h"
#include "cpu/kernels/instruction_set.h"
#include "printer.h"
#include "storage/files.h"
#include "train/rig.h"

namespace boxwright::parity {
namespace {

constexpr std::string_view kInstructionSetFlag = "--instruction_set=";
constexpr std::string_view kPrecisionFlag = "--precision=";
constexpr std::string_view kDeviceFlag = "--device=";

// The kind of a case is told from its tensors, so that its folder may have any name.
void Compare(Comparison& comparison) {
  const SafetensorsReader& file = comparison.file();
  if (file.Contains("input/images")) return CompareModel(comparison);
  if (file.Contains("pixels")) return CompareStartingWeights(comparison);
  if (file.Contains("keep_sizes")) return CompareImageResize(comparison);
  if (file.Contains("gradients")) return CompareLearningRate(comparison);
  if (file.Contains("truth/boxes")) return CompareCocoMetrics(comparison);
  throw std::logic_error("this kind of case is not built");
}

bool RunCase(const std::string& folder, const MachineOptions& machine) {
  const std::string name = BaseName(folder);
  try {
    Comparison comparison(folder, machine);
    Compare(comparison);
    const std::vector<Comparison::Check>& checks = comparison.checks();
    Require(!checks.empty(), "nothing was compared");
    const auto share = [](const Comparison::Check& check) {
      return check.error / std::max(check.allowed, 1e-30);
    };
    const Comparison::Check& worst = *std::ranges::max_element(checks, {}, share);
    fmt::print("{} {:<34} {:>3} checks; largest error {:.2g} of {:.2g} allowed, in {}\n",
               worst.passed() ? "pass" : "FAIL", name, checks.size(), worst.error, worst.allowed, worst.name);
    for (const Comparison::Check& check : checks) {
      if (!check.passed())
        fmt::print("       {}: {:.2g}, but {:.2g} is allowed\n", check.name, check.error, check.allowed);
    }
    return worst.passed();
  } catch (const std::exception& error) {
    fmt::print("FAIL {:<34} {}\n", name, error.what());
    return false;
  }
}

// Takes the flag out of the words, and gives its last value.
std::optional<std::string> TakeFlag(std::vector<std::string>& words, std::string_view flag) {
  std::optional<std::string> value;
  for (const std::string& word : words) {
    if (word.starts_with(flag)) value = word.substr(flag.size());
  }
  std::erase_if(words, [&](const std::string& word) { return word.starts_with(flag); });
  return value;
}

int Run(std::vector<std::string> words) {
  const std::optional<std::string> instruction_set = TakeFlag(words, kInstructionSetFlag);
  if (instruction_set) cpu::LimitInstructionSet(*instruction_set);
  const std::string device = TakeFlag(words, kDeviceFlag).value_or(instruction_set ? "cpu" : "auto");
  // What is allowed stays that of f32, so in bf16 the failed checks list its errors.
  const std::string asked = TakeFlag(words, kPrecisionFlag).value_or("auto");
  const std::optional<Precision> precision =
      asked == "auto" ? MachineOptions().ChosenPrecision() : PrecisionNamed(asked);
  if (words.empty() || !precision || std::ranges::count(kDeviceChoices, device) == 0 ||
      std::ranges::any_of(words, [](const std::string& word) { return word.starts_with('-'); })) {
    fmt::print(stderr, "usage: boxwright-parity DIR [CASE...] [{}NAME] [{}f32|bf16] [{}{}]\n",
               kInstructionSetFlag, kPrecisionFlag, kDeviceFlag, fmt::join(kDeviceChoices, "|"));
    return 2;
  }
  std::vector<std::string> cases(words.begin() + 1, words.end());
  if (cases.empty()) {
    std::ranges::copy_if(ListFolder(words[0]), std::back_inserter(cases), [&](const std::string& name) {
      return IsFolder(JoinPath(words[0], name)) && !name.starts_with('.') && name != "__pycache__";
    });
  }
  if (cases.empty())
    throw Error("no-cases", words[0], "the folder holds no cases",
                "Name the folder that has one subfolder for each.");
  Printer printer;
  const MachineOptions machine = {.precision = precision, .gpu = ChooseGpu({device}, printer)};
  const auto passed = std::ranges::count_if(
      cases, [&](const std::string& name) { return RunCase(JoinPath(words[0], name), machine); });
  fmt::print("{} of {} cases agree with the original\n", passed, cases.size());
  return passed == std::ssize(cases) ? 0 : 1;
}

}  // namespace
}  // namespace boxwright::parity

int main(int argc, char** argv) {
  try {
    return boxwright::parity::Run({argv + 1, argv + argc});
  } catch (const std::exception& error) {
    fmt::print(stderr, "{}\n", error.what());
    return 1;
  }
}
