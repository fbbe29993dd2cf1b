#include "train/rig.h"

#include <algorithm>
#include <utility>

#include "cpu/kernels/instruction_set.h"
#include "train/machine.h"

namespace boxwright {
namespace {

// A lane shares its loops with no other thread, so they are cut as little as can be.
constexpr int kPiecesOfLane = 4;

std::unique_ptr<Device> MakeDevice(ThreadPool& pool, const MachineOptions& machine, int pieces) {
  if (machine.gpu) return machine.gpu->MakeDevice(pool, machine.ChosenPrecision());
  if (machine.instruction_set) cpu::LimitInstructionSet(*machine.instruction_set);
  return cpu::MakeDevice(pool, {.pieces = pieces, .precision = machine.ChosenPrecision()}, machine.profile);
}

// A profile is of one device, and a GPU wants whole batches.
Runner::DeviceMaker LaneMaker(const MachineOptions& machine) {
  if (machine.profile != nullptr || machine.gpu) return {};
  return [&](ThreadPool& alone) { return MakeDevice(alone, machine, kPiecesOfLane); };
}

}  // namespace

int MachineOptions::ThreadCount() const {
  return threads ? *threads : std::max(UsableCores() / workers_here, 1);
}

int64_t MachineOptions::Budget() const {
  return (memory_bytes ? *memory_bytes : BudgetWithin(AvailableBytes())) / workers_here;
}

Rig::Rig(const ModelSettings& model, Dialect dialect, const MachineOptions& machine, int pieces)
    : workers_(machine.workers),
      budget_(machine.Budget()),
      gpu_(machine.gpu),
      precision_(machine.ChosenPrecision()),
      pool_(machine.ThreadCount()),
      detector_(MakeDetector(model, dialect)),
      device_(MakeDevice(pool_, machine, pieces)),
      runner_(*detector_, *device_, pool_, LaneMaker(machine)) {}

Rig::Rig(const ModelSettings& model, Dialect dialect, const MachineOptions& machine)
    : Rig(model, dialect, machine, cpu::Tuning::PiecesFor(machine.ThreadCount())) {}

bool Rig::EmulatesPrecision() const {
  return !gpu_ && precision_ == Precision::kBf16 &&
         cpu::ChosenBfloat16Engine() == cpu::Bfloat16Engine::kEmulated;
}

Findings Rig::Notes() const {
  if (!EmulatesPrecision()) return {};
  return {{Severity::kAdvice, "precision-emulated", "--precision",
           "bf16 is emulated, since neither AMX nor AVX512-BF16 is in use: it saves memory, but multiplies "
           "no faster",
           "Unless memory is short, give --precision f32."}};
}

}  // namespace boxwright
