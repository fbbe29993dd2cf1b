#include "cpu/kernels/instruction_set.h"

#include <fmt/ranges.h>
#include <hwy/targets.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>

#include "base/error.h"

namespace boxwright::cpu {
namespace {

struct InstructionSet {
  std::string_view name;
  int64_t highway_target;  // 0: every processor has it.
  Bfloat16Engine engine = Bfloat16Engine::kEmulated;
};

constexpr std::array<InstructionSet, 5> kInstructionSets = {{
    {"amx", HWY_AVX3, Bfloat16Engine::kAmx},
    {"avx512_bf16", HWY_AVX3, Bfloat16Engine::kAvx512},
    {"avx512", HWY_AVX3},
    {"avx2", HWY_AVX2},
    {"baseline", 0},
}};

Bfloat16Engine BestEngine() {
#if HWY_ARCH_X86_64
  // These also ask whether the system saves the registers. Operands for AMX are packed with AVX512-BF16.
  if (!__builtin_cpu_supports("avx512bf16")) return Bfloat16Engine::kEmulated;
  // Linux ends a process that touches a tile without having asked. Its answer holds for all threads.
  constexpr int64_t kRequestPermission = 0x1023;  // ARCH_REQ_XCOMP_PERM, which older headers lack.
  constexpr int64_t kTileData = 18;
  const bool has_tiles = __builtin_cpu_supports("amx-tile") && __builtin_cpu_supports("amx-bf16") &&
                         syscall(SYS_arch_prctl, kRequestPermission, kTileData) == 0;
  return has_tiles ? Bfloat16Engine::kAmx : Bfloat16Engine::kAvx512;
#else
  return Bfloat16Engine::kEmulated;
#endif
}

bool Runs(const InstructionSet& set) {
  // Asked once only: asking Highway again would undo a limit.
  static const int64_t kSupported = hwy::SupportedTargets();
  static const Bfloat16Engine kBestEngine = BestEngine();
  return (kSupported & set.highway_target) == set.highway_target && set.engine <= kBestEngine;
}

const InstructionSet* Find(std::string_view name) {
  return std::ranges::find(kInstructionSets, name, &InstructionSet::name);
}

std::atomic<Bfloat16Engine>& ChosenEngine() {
  static std::atomic<Bfloat16Engine> engine = std::ranges::find_if(kInstructionSets, Runs)->engine;
  return engine;
}

}  // namespace

std::vector<std::string> AvailableInstructionSets() {
  std::vector<std::string> names;
  for (const InstructionSet& set : kInstructionSets) {
    if (Runs(set)) names.emplace_back(set.name);
  }
  return names;
}

std::string UsedInstructionSet(std::string_view name, Precision precision) {
  const InstructionSet* set = Find(name);
  if (set == kInstructionSets.end() || precision == Precision::kBf16) return std::string(name);
  while (set->engine != Bfloat16Engine::kEmulated) ++set;
  return std::string(set->name);
}

void LimitInstructionSet(std::string_view name) {
  const InstructionSet* chosen = Find(name);
  if (chosen == kInstructionSets.end() || !Runs(*chosen)) {
    throw Error("instruction-set", "--instruction_set",
                fmt::format("this processor does not run \"{}\"", name),
                fmt::format("choose one of {}", fmt::join(AvailableInstructionSets(), ", ")));
  }
  ChosenEngine() = chosen->engine;
  int64_t better = 0;
  for (const auto* set = kInstructionSets.begin(); set->highway_target != chosen->highway_target; ++set) {
    if (Runs(*set)) better |= set->highway_target;
  }
  static std::atomic<int64_t> disabled = 0;
  if (disabled.exchange(better) != better) hwy::DisableTargets(better);
}

Bfloat16Engine ChosenBfloat16Engine() { return ChosenEngine(); }

}  // namespace boxwright::cpu
