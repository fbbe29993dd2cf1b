#pragma once

#include <cstdint>
#include <span>
#include <vector>

#include "graph/buffer_packing.h"

namespace boxwright {

// What one step of a pass reads and holds. Steps are named by their index, which is their order.
struct StepNeeds {
  std::vector<int> forward_reads;   // The steps whose outputs it reads.
  std::vector<int> backward_reads;  // The same going backward, where it may read its own.
  std::vector<int> deposits;        // The steps whose outputs it passes a gradient to.

  int64_t output = 0;
  int64_t gradient = 0;
  int64_t kept = 0;  // Written going forward, and read going backward if it runs backward.
  int64_t forward_workspace = 0;
  int64_t backward_workspace = 0;

  bool keeps_workspace = false;  // Nothing else uses its forward workspace, from one pass to the next.
  bool runs_backward = false;
  bool is_result = false;  // Its output outlasts the pass.
  bool is_loss = false;    // Its gradient is there from the start of the way back.
  int64_t work = 0;        // Of going forward, in any unit.
};

// When each step runs, and where its buffers then lie. The steps run forward in order and then backward. An
// output that is marked as dropped is not kept for the way back: its step runs again when it is first needed.
class Timetable {
 public:
  struct Action {
    enum class Kind { kForward, kAgain, kBackward };

    Kind kind;
    int step;
    // Those that the action is the first to use. `gradient` is given with kBackward, its last use.
    Buffer output, kept, workspace, gradient;
  };

  // Only what the way back does not read is dropped. `steps` must outlive the timetable.
  explicit Timetable(std::span<const StepNeeds> steps);

  // Whether Toggle would change anything.
  bool CanToggle(int step) const;
  // Drops a step's output, or keeps it after all.
  void Toggle(int step);

  // The most memory in use during each step forward, and then during each step backward with what is run
  // again for it. Packing needs at least the largest of these.
  std::vector<int64_t> Usage() const;
  // Gives each buffer its offset, and returns the size that holds them all.
  int64_t Pack(int64_t alignment);

  const std::vector<Action>& actions() const { return actions_; }
  bool RunsAgain(int step) const { return made_at_[step] != step; }
  int64_t repeated_work() const { return repeated_work_; }

 private:
  void Arrange();
  void AddForward(Action::Kind kind, int step);
  void AddBackward(int step);
  void Restore(int step);
  void Use(std::span<const int> outputs);
  int now() const { return static_cast<int>(actions_.size()); }

  std::span<const StepNeeds> steps_;
  std::vector<bool> dropped_;
  std::vector<Action> actions_;
  std::vector<int> made_at_;        // For each step, the latest action to run it forward.
  std::vector<int> first_deposit_;  // For each step; -1 until there is one.
  std::vector<bool> read_back_;     // For each step, whether the way back reads what it makes.
  int64_t repeated_work_ = 0;
};

}  // namespace boxwright
