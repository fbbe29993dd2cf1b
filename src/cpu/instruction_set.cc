#include "cpu/instruction_set.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>

#include <algorithm>
#include <array>

#include "base/error.h"

namespace boxwright::cpu {
namespace {

struct InstructionSet {
  std::string_view name;
  int64_t highway_target;  // 0: every processor has it.
};

constexpr std::array<InstructionSet, 3> kInstructionSets = {{
    {"avx512", HWY_AVX3},
    {"avx2", HWY_AVX2},
    {"baseline", 0},
}};

}  // namespace

std::vector<std::string> AvailableInstructionSets() {
  // Asked once only: asking Highway again would undo a limit.
  static const int64_t kSupported = hwy::SupportedTargets();
  std::vector<std::string> names;
  for (const InstructionSet& set : kInstructionSets) {
    if ((kSupported & set.highway_target) == set.highway_target) names.emplace_back(set.name);
  }
  return names;
}

void LimitInstructionSet(std::string_view name) {
  const std::vector<std::string> available = AvailableInstructionSets();
  if (std::ranges::find(available, name) == available.end()) {
    throw Error("instruction-set", "--instruction_set",
                fmt::format("this processor does not run \"{}\"", name),
                fmt::format("choose one of {}", fmt::join(available, ", ")));
  }
  if (name == available.front()) return;
  const auto* chosen = std::ranges::find(kInstructionSets, name, &InstructionSet::name);
  int64_t better = 0;
  for (const auto* set = kInstructionSets.begin(); set != chosen; ++set) better |= set->highway_target;
  hwy::DisableTargets(better);
}

}  // namespace boxwright::cpu
