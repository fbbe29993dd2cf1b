#include "train/scoring.h"

#include <fmt/format.h>

#include <chrono>
#include <cmath>
#include <thread>

#include "base/stopwatch.h"
#include "base/text.h"
#include "formats/checkpoint_folder.h"
#include "storage/cloud.h"
#include "storage/system/path.h"
#include "train/best_checkpoint.h"
#include "train/course.h"
#include "train/event_log.h"
#include "train/memory_plan.h"
#include "train/model_folder.h"
#include "train/reporter.h"
#include "train/trained_model.h"

namespace boxwright {
namespace {

constexpr std::chrono::milliseconds kPause(250);
// Each look into a bucket is paid for.
constexpr std::chrono::milliseconds kCloudPause(2000);

std::string EvaluationLine(int64_t step, const Evaluation& evaluation) {
  std::string line = fmt::format("Step {}, on {} photos:", step, evaluation.photos);
  for (const Metric& metric : evaluation.metrics) {
    const std::string name = metric.tag.substr(metric.tag.find('/') + 1);
    if (name != "mAP" && name != "mAP@.50IOU" && name != "mAP@0.5IOU" && name != "total_loss") continue;
    line += fmt::format("{} {} {}", line.ends_with(':') ? "" : ",", name, Figure(metric.value));
  }
  return line;
}

class Scorer {
 public:
  Scorer(const Job& job, const ScoreOptions& options, Observer& observer)
      : job_(job),
        options_(options),
        observer_(observer),
        log_(options.model_dir, job.eval.name),
        reporter_(job, options.model_dir, options.checkpoint_dir.value_or(options.model_dir), observer) {}

  const Reporter& reporter() const { return reporter_; }

  std::optional<ScoreResult> Once(const std::string& prefix) {
    const CheckpointReader checkpoint(prefix);
    // Training may have removed it by the time that it is scored.
    Peek(checkpoint);
    observer_.Report(CompareWithRun(job_, ParentFolder(prefix)));
    TrainedModel model(job_, checkpoint, options_.machine, observer_);
    Evaluator evaluator(model.runner(), job_.model, input_, job_.eval, job_.labels,
                        job_.train.add_regularization_loss);
    const PassPlan pass = PlanEvaluation(job_, model.rig(), evaluator.input().Survey()).pass;
    evaluator.SetPace(pass.images, pass.readers);
    const int64_t step = ReadStep(checkpoint).value_or(0);
    std::optional<Evaluation> evaluation = Score(evaluator, model.weights(), step, observer_);
    if (!evaluation) return std::nullopt;
    try {
      log_.Add(step, *evaluation);
    } catch (const Error& error) {
      // The scores are worth having even from a folder that cannot be written to.
      Finding finding = error.findings().front();
      finding.severity = Severity::kWarning;
      finding.message = "the scores were not saved for TensorBoard: " + finding.message;
      observer_.Report({finding});
    }
    model.runner().Release();
    reporter_.Feature(*evaluation, step, prefix);
    reporter_.Update();
    return ScoreResult{step, prefix, *std::move(evaluation)};
  }

  std::optional<ScoreResult> Watch(const std::string& folder) {
    // The records may change while it waits, so each checkpoint indexes them anew.
    input_.index = nullptr;
    std::optional<ScoreResult> last;
    while (!last || !IsFinal(last->checkpoint)) {
      const std::optional<std::string> prefix = Await(folder, last);
      if (!prefix) break;
      since_scoring_ = {};
      if (std::optional<ScoreResult> result = Once(*prefix)) last = std::move(result);
    }
    if (last || observer_.ShouldStop()) return last;
    throw Error("checkpoint-not-found", folder,
                fmt::format("no checkpoint came in {} s", options_.timeout_seconds),
                "Start training into that folder, or raise --eval_timeout.");
  }

 private:
  // A new checkpoint waits for the config's interval, unless it is the last that can be expected.
  std::optional<std::string> Await(const std::string& folder, const std::optional<ScoreResult>& last) {
    const Stopwatch waited;
    for (bool told = false; !observer_.ShouldStop(); told = true) {
      std::optional<std::string> latest = LatestCheckpoint(folder);
      const bool is_late = waited.Seconds() >= options_.timeout_seconds;
      if (latest && (!last || *latest != last->checkpoint) &&
          (!last || is_late || since_scoring_.Seconds() >= job_.eval.interval_seconds || IsFinal(*latest))) {
        return latest;
      }
      if (is_late) break;
      if (!told) {
        observer_.Say(fmt::format("Waiting up to {} s for {} checkpoint in {}.", options_.timeout_seconds,
                                  last ? "a new" : "the first", folder));
      }
      std::this_thread::sleep_for(IsCloudPath(folder) ? kCloudPause : kPause);
    }
    return std::nullopt;
  }

  bool IsFinal(const std::string& prefix) {
    if (prefix != peeked_.first) Peek(CheckpointReader(prefix));
    return peeked_.second;
  }

  void Peek(const CheckpointReader& checkpoint) {
    peeked_ = {checkpoint.prefix(),
               HasEnded(job_.train, ReadRunRecord(checkpoint), ReadStep(checkpoint).value_or(0))};
  }

  const Job& job_;
  const ScoreOptions& options_;
  Observer& observer_;
  EvaluationLog log_;
  Reporter reporter_;
  InputSettings input_ = job_.eval_input.value();
  Stopwatch since_scoring_;
  std::pair<std::string, bool> peeked_;  // A checkpoint, and whether its run had ended.
};

}  // namespace

std::optional<ScoreResult> ScoreCheckpoints(const Job& job, const ScoreOptions& options, Observer& observer) {
  Scorer scorer(job, options, observer);
  std::optional<ScoreResult> result =
      options.checkpoint_dir ? scorer.Watch(*options.checkpoint_dir)
                             : scorer.Once(ChooseCheckpoint(options.model_dir, options.checkpoint, observer));
  scorer.reporter().NamePage();
  return result;
}

std::optional<Evaluation> Score(Evaluator& evaluator, std::span<const float> weights, int64_t step,
                                Observer& observer) {
  const Stopwatch stopwatch;
  std::optional<Evaluation> evaluation = evaluator.Run(weights, [&](int64_t done, int64_t total) {
    if (done > 0)
      observer.Show({"scoring", done, total, "", stopwatch.Seconds() / static_cast<double>(done)});
    return !observer.ShouldStop();
  });
  observer.Report(evaluator.TakeWarnings());
  if (!evaluation) return std::nullopt;
  observer.Say(EvaluationLine(step, *evaluation));
  if (!std::isfinite(evaluation->metrics.back().value.value())) {
    observer.Report({{Severity::kWarning, "eval-not-finite", fmt::format("step {}", step),
                      "the loss on the test photos is NaN or infinite, so the scores mean nothing",
                      "Early in a run from random weights this passes, once batch norm's moving statistics "
                      "have caught up. Otherwise lower the learning rate."}});
  }
  return evaluation;
}

}  // namespace boxwright
