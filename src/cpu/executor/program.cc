#include "cpu/executor/program.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>

#include "cpu/executor/fusion.h"
#include "graph/recomputing.h"

namespace boxwright::cpu {
namespace {

// What it costs to read or write a float of a tensor, in multiplications.
constexpr int64_t kCostOfMoving = 12;

std::vector<StepNeeds> NeedsOf(const Request& request, const Program& program) {
  std::vector<StepNeeds> all;
  std::map<const Tensor*, int> maker;  // Fed tensors have none.
  for (const auto& step : program.steps) {
    const Tensor& output = step->output();
    const int64_t size = ElementCount(output.shape());
    const auto self = static_cast<int>(all.size());
    StepNeeds needs = {.output = output.stored_floats(),
                       .gradient = output.has_gradient() ? output.stored_floats() : 0,
                       .kept = step->kept.size,
                       .forward_workspace = step->forward_workspace.size,
                       .backward_workspace = step->workspace.size,
                       .keeps_workspace = request.same_weights && step->PreparesWeights(),
                       .runs_backward = step->runs_backward(),
                       .work = step->Multiplications() + kCostOfMoving * size};
    for (int index = 0; index < std::ssize(step->inputs()); ++index) {
      const Operand& input = step->input(index);
      needs.work += kCostOfMoving * ElementCount(input->shape());
      const auto made = maker.find(input.tensor);
      if (made == maker.end()) continue;
      needs.forward_reads.push_back(made->second);
      const bool masks = input.takes_gradient && input->epilogue.gradient_needs_raw();
      if (masks || (step->runs_backward() && step->BackwardReads(index)))
        needs.backward_reads.push_back(made->second);
      if (input.takes_gradient) needs.deposits.push_back(made->second);
    }
    if (step->runs_backward() && output.epilogue.needs_moments()) needs.backward_reads.push_back(self);
    maker[&output] = self;
    all.push_back(std::move(needs));
  }
  for (const auto& [tensor, step] : maker) {
    const auto is_it = [&](Value value) { return program.tensor_of[value] == tensor; };
    all[step].is_loss = std::ranges::any_of(request.losses, is_it);
    all[step].is_result = all[step].is_loss || std::ranges::any_of(request.results, is_it);
  }
  return all;
}

void PlaceBuffers(const Request& request, Program& program) {
  const std::vector<StepNeeds> needs = NeedsOf(request, program);
  Timetable table = request.arena_limit ? FitTimetable(needs, *request.arena_limit / kFloatBytes, kLineFloats)
                                        : Timetable(needs);
  program.arena_floats = table.Pack(kLineFloats);
  program.actions = table.actions();
  program.usage = table.Usage();
  int64_t work = 1;
  // The way back takes two gradients.
  for (const StepNeeds& step : needs) work += step.work * (step.runs_backward ? 3 : 1);
  program.work = static_cast<double>(work + table.repeated_work());
  program.recomputed = static_cast<double>(table.repeated_work()) / static_cast<double>(work);
  for (const auto& step : program.steps) program.scratch = Larger(program.scratch, step->Scratch());
}

// The first deposit into a gradient stores, so that no gradient has to be zeroed.
void OrderDeposits(const Request& request, Program& program) {
  std::set<const Tensor*> started;
  for (const Value loss : request.losses) started.insert(program.tensor_of[loss]);
  for (const auto& step : std::views::reverse(program.steps)) {
    for (Operand& input : step->inputs()) {
      if (input.takes_gradient) input.adds = !started.insert(input.tensor).second;
    }
  }
}

}  // namespace

Program Compile(const Graph& graph, const Request& request, const Tuning& tuning) {
  Program program = {.values = Bind(graph, request)};
  Fuse(graph, request.training, tuning, program);
  OrderDeposits(request, program);
  PlaceBuffers(request, program);
  return program;
}

}  // namespace boxwright::cpu
