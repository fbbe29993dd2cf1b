#include "graph/timetable.h"

#include <algorithm>

namespace boxwright {
namespace {

using Kind = Timetable::Action::Kind;

template <typename Actions, typename Visit>
void ForEachBuffer(Actions& actions, const Visit& visit) {
  for (auto& action : actions) {
    for (auto* buffer : {&action.output, &action.gradient, &action.kept, &action.workspace}) {
      if (buffer->size > 0) visit(*buffer);
    }
  }
}

}  // namespace

Timetable::Timetable(std::span<const StepNeeds> steps) : steps_(steps), dropped_(steps.size()) {
  Arrange();
  for (size_t step = 0; step < steps.size(); ++step)
    dropped_[step] = !read_back_[step] && !steps[step].is_result;
}

bool Timetable::CanToggle(int step) const { return read_back_[step] && !steps_[step].is_result; }

void Timetable::Toggle(int step) {
  dropped_[step].flip();
  Arrange();
}

void Timetable::Arrange() {
  const auto count = static_cast<int>(steps_.size());
  actions_.clear();
  made_at_.resize(count);
  first_deposit_.assign(count, -1);
  repeated_work_ = 0;
  for (int step = 0; step < count; ++step) AddForward(Kind::kForward, step);
  read_back_.assign(count, false);
  for (int step = count - 1; step >= 0; --step) AddBackward(step);
  for (int step = 0; step < count; ++step) {
    if (steps_[step].is_result) actions_[step].output.last = now() - 1;
    if (steps_[step].keeps_workspace)
      actions_[step].workspace = {steps_[step].forward_workspace, 0, now() - 1};
  }
}

void Timetable::Use(std::span<const int> outputs) {
  for (const int step : outputs) actions_[made_at_[step]].output.last = now();
}

void Timetable::AddForward(Kind kind, int step) {
  const StepNeeds& needs = steps_[step];
  const int time = now();
  Use(needs.forward_reads);
  made_at_[step] = time;
  actions_.push_back({kind,
                      step,
                      {needs.output, time, time},
                      {needs.kept, time, time},
                      {needs.forward_workspace, time, time}});
}

// NOLINTNEXTLINE(misc-no-recursion): no deeper than the network.
void Timetable::Restore(int step) {
  read_back_[step] = true;
  if (!dropped_[step] || RunsAgain(step)) return;
  for (const int input : steps_[step].forward_reads) Restore(input);
  AddForward(Kind::kAgain, step);
  repeated_work_ += steps_[step].work;
}

void Timetable::AddBackward(int step) {
  const StepNeeds& needs = steps_[step];
  const bool reads_kept = needs.runs_backward && needs.kept > 0;
  for (const int input : needs.backward_reads) Restore(input);
  if (reads_kept) Restore(step);
  const int time = now();
  Use(needs.backward_reads);
  if (reads_kept) actions_[made_at_[step]].kept.last = time;
  for (const int input : needs.deposits) {
    if (first_deposit_[input] < 0) first_deposit_[input] = time;
  }
  const int deposited = first_deposit_[step] < 0 ? time : first_deposit_[step];
  actions_.push_back(
      {.kind = Kind::kBackward,
       .step = step,
       .workspace = {needs.backward_workspace, time, time},
       .gradient = {needs.gradient, needs.is_loss ? static_cast<int>(steps_.size()) : deposited, time}});
}

std::vector<int64_t> Timetable::Usage() const {
  std::vector<int64_t> changes(actions_.size() + 1);
  ForEachBuffer(actions_, [&](const Buffer& buffer) {
    changes[buffer.first] += buffer.size;
    changes[buffer.last + 1] -= buffer.size;
  });
  std::vector<int64_t> usage(2 * steps_.size());
  int64_t in_use = 0;
  for (size_t time = 0, slot = 0; time < actions_.size(); ++time) {
    in_use += changes[time];
    usage[slot] = std::max(usage[slot], in_use);
    if (actions_[time].kind != Kind::kAgain) ++slot;
  }
  return usage;
}

int64_t Timetable::Pack(int64_t alignment) {
  std::vector<Buffer*> buffers;
  ForEachBuffer(actions_, [&](Buffer& buffer) { buffers.push_back(&buffer); });
  return PackBuffers(buffers, alignment);
}

}  // namespace boxwright
