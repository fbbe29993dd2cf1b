#include "train/best_checkpoint.h"

#include <fmt/format.h>

#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"
#include "engine/checkpoints.h"
#include "formats/checkpoint_folder.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/writers.h"

namespace boxwright {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Standing, checkpoint, step, tag, score, photos, scored_step, stale, every,
                                   earlier)

namespace {

constexpr int64_t kMaxStandingBytes = 1 << 20;

std::string StandingPath(const std::string& model_dir) { return JoinPath(model_dir, "best_checkpoint.json"); }

Standing ParseStanding(const std::string& path) {
  try {
    return nlohmann::json::parse(ReadFile(path, kMaxStandingBytes));
  } catch (const nlohmann::json::exception& fault) {
    throw Error("checkpoint-state", path,
                "it does not say which checkpoint is the best: " + Shown(fault.what()),
                "Move it away. The checkpoints are not affected.");
  }
}

// A checkpoint that has not been scored is likely to be better if the scores were still rising, or if it is
// much later.
bool IsLeftBehind(const Standing& best, int64_t latest_step) {
  const int64_t unscored = latest_step - best.scored_step;
  return unscored > 0 && (best.step == best.scored_step || unscored > best.every);
}

}  // namespace

std::optional<Standing> ReadStanding(const std::string& model_dir) {
  if (!Exists(StandingPath(model_dir))) return std::nullopt;
  Standing standing = ParseStanding(StandingPath(model_dir));
  const std::string prefix = JoinPath(model_dir, standing.checkpoint);
  if (!Exists(prefix + ".index") || ReadStep(CheckpointReader(prefix)) != standing.step) return std::nullopt;
  return standing;
}

Contest::Contest(std::string model_dir, std::string photos, int64_t every)
    : model_dir_(std::move(model_dir)),
      photos_(std::move(photos)),
      every_(every),
      standing_(ReadStanding(model_dir_)) {
  // Else it might come to name a new run's checkpoint.
  if (!standing_) Remove(StandingPath(model_dir_));
}

std::vector<std::string> Contest::Winners() const {
  if (!standing_) return {};
  std::vector<std::string> names = standing_->earlier;
  names.push_back(standing_->checkpoint);
  return names;
}

bool Contest::Compares(const Metric& metric) const {
  return standing_ && standing_->photos == photos_ && standing_->tag == metric.tag;
}

// Of two that score the same, the later has had more training.
bool Contest::Wins(int64_t step, const Metric& metric) const {
  if (!Compares(metric)) return true;
  const Standing& best = standing_.value();
  return step > best.scored_step && metric.value.value_or(0) >= best.score;
}

void Contest::Enter(int64_t step, const Metric& metric, const std::string& checkpoint) {
  // A run that resumes may score a step again.
  if (Compares(metric) && step <= standing_.value().scored_step) return;
  const double score = metric.value.value_or(0);
  // A model that finds nothing yet has not begun to stall.
  const bool stalls = Compares(metric) && standing_.value().score > 0 && score <= standing_.value().score;
  const int64_t stale = stalls ? standing_.value().stale + 1 : 0;
  if (Wins(step, metric)) {
    std::vector<std::string> earlier = Compares(metric) ? standing_.value().earlier : Winners();
    standing_ = {BaseName(checkpoint), step, metric.tag, score, photos_};
    standing_->earlier = std::move(earlier);
  }
  Standing& standing = standing_.value();
  standing.scored_step = step;
  standing.stale = stale;
  standing.every = every_;
  Write();
}

void Contest::Suspend() {
  if (standing_ && std::exchange(standing_->every, 0) != 0) Write();
}

void Contest::Write() const {
  WriteFile(StandingPath(model_dir_), nlohmann::json(standing_.value()).dump(2) + "\n");
}

std::string Describe(const Standing& standing) {
  return fmt::format("{}, of step {}, with {} {}", Shown(standing.checkpoint), standing.step,
                     Shown(standing.tag.substr(standing.tag.find('/') + 1)), Figure(standing.score));
}

std::string ChooseCheckpoint(const std::string& model_dir, const std::optional<std::string>& choice,
                             Observer& observer) {
  if (choice && choice != "best" && choice != "latest") return ResolveCheckpoint(*choice);
  std::string latest = ResolveCheckpoint(model_dir);
  if (choice == "latest") return latest;
  const std::optional<Standing> best = IsFolder(model_dir) ? ReadStanding(model_dir) : std::nullopt;
  if (!best && choice) {
    throw Error("checkpoint-not-found", model_dir, "none of its checkpoints was scored in training",
                "Leave --checkpoint out, to use the latest.");
  }
  if (!best) return latest;
  const int64_t latest_step = ReadStep(CheckpointReader(latest)).value_or(0);
  if (!choice && IsLeftBehind(*best, latest_step)) {
    observer.Say(
        fmt::format("Using the latest checkpoint, of step {}, which has not been scored. "
                    "--checkpoint best gives {}.",
                    latest_step, Describe(*best)));
    return latest;
  }
  observer.Say(
      fmt::format("Using the best checkpoint: {}.{}", Describe(*best),
                  choice || best->step == latest_step ? "" : " --checkpoint latest gives the latest."));
  return JoinPath(model_dir, best->checkpoint);
}

}  // namespace boxwright
