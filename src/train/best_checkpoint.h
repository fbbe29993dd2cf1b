#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "base/observer.h"
#include "detection/metric.h"

// Which of a model folder's checkpoints scored best. The folder's best_checkpoint.json says so.
namespace boxwright {

struct Standing {
  std::string checkpoint;  // Its name in the folder.
  int64_t step = 0;
  std::string tag;
  double score = 0;
  std::string photos;                // Scores compare only if this and the tag are the same.
  int64_t scored_step = 0;           // Of the last evaluation.
  int64_t stale = 0;                 // The evaluations since the score last rose.
  int64_t every = 0;                 // The steps between evaluations, or 0 if training has gone on without.
  std::vector<std::string> earlier;  // The best of rankings that were started anew.
};

// None if the folder has no best checkpoint, or no longer has it.
std::optional<Standing> ReadStanding(const std::string& model_dir);

// Keeps the standing of a run that trains. Hold the folder's lock.
class Contest {
 public:
  // `photos` tells the evaluation photos from others.
  Contest(std::string model_dir, std::string photos, int64_t every);

  const std::optional<Standing>& standing() const { return standing_; }
  // Of a score that compares with this run's.
  int64_t stale() const { return standing_ && standing_->photos == photos_ ? standing_->stale : 0; }
  // The names of the checkpoints that are not to be removed.
  std::vector<std::string> Winners() const;
  bool Compares(const Metric& metric) const;
  // Whether the weights that scored this have to be saved before they are entered.
  bool Wins(int64_t step, const Metric& metric) const;
  // `checkpoint` is the prefix of the latest.
  void Enter(int64_t step, const Metric& metric, const std::string& checkpoint);
  // For a run that goes on without scoring.
  void Suspend();

 private:
  void Write() const;

  std::string model_dir_;
  std::string photos_;
  int64_t every_;
  std::optional<Standing> standing_;
};

// "ckpt-4, of step 300, with mAP 0.612".
std::string Describe(const Standing& standing);

// The prefix that `choice` means: "latest", "best" or a path. With none it is the best, unless training has
// left that behind. It says which.
std::string ChooseCheckpoint(const std::string& model_dir, const std::optional<std::string>& choice,
                             Observer& observer);

}  // namespace boxwright
