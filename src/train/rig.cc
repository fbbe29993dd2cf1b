#include "train/rig.h"

#include <utility>

#include "cpu/instruction_set.h"
#include "train/machine.h"

namespace boxwright {
namespace {

// The libraries and the executors' own tables.
constexpr int64_t kProgramBytes = int64_t{96} << 20;
// Its tiles, and the rows it is resizing.
constexpr int64_t kThreadBytes = int64_t{16} << 20;

// Other programs need room to grow too.
int64_t DefaultBudget() { return AvailableBytes() / 8 * 7; }

std::unique_ptr<Detector> MakeInDialect(ModelSettings model, Dialect dialect) {
  model.backbone().dialect = dialect;
  return MakeDetector(model);
}

std::unique_ptr<Device> MakeCpu(ThreadPool& pool, const MachineOptions& machine, int pieces) {
  if (machine.instruction_set) cpu::LimitInstructionSet(*machine.instruction_set);
  return cpu::MakeDevice(pool, {.pieces = pieces}, machine.profile);
}

}  // namespace

int MachineOptions::ThreadCount() const { return threads ? *threads : UsableCores(); }

Rig::Rig(ModelSettings model, Dialect dialect, const MachineOptions& machine, int pieces)
    : budget_(machine.memory_bytes ? *machine.memory_bytes : DefaultBudget()),
      pool_(machine.ThreadCount()),
      detector_(MakeInDialect(std::move(model), dialect)),
      device_(MakeCpu(pool_, machine, pieces)),
      runner_(*detector_, *device_, pool_) {}

Rig::Rig(ModelSettings model, Dialect dialect, const MachineOptions& machine)
    : Rig(std::move(model), dialect, machine, cpu::Tuning::PiecesFor(machine.ThreadCount())) {}

int64_t Rig::BytesForPass(int64_t kept) const {
  return budget_ - kProgramBytes - kThreadBytes * pool_.size() - kept;
}

}  // namespace boxwright
