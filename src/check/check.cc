#include "check/check.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "check/judge_anchors.h"
#include "check/judge_data.h"
#include "check/judge_model.h"
#include "check/judge_schedule.h"
#include "check/pictures.h"
#include "storage/files.h"
#include "train/machine.h"

namespace boxwright {
namespace check {
namespace {

// Decoding is bounded in bytes, but with little memory that bound is too high.
int ThreadsFor(const MachineOptions& machine) {
  constexpr int64_t kLeastForSeveral = 256 << 20;
  return machine.Budget() < kLeastForSeveral ? 1 : std::min(machine.ThreadCount(), UsableCores());
}

class Checker {
 public:
  Checker(Job& job, Purpose purpose, const CheckOptions& options, StartingFiles& files, Observer& observer)
      : job_(job),
        purpose_(purpose),
        options_(options),
        files_(files),
        observer_(observer),
        pool_(ThreadsFor(options.machine)) {}

  std::optional<CheckResult> Run() && {
    result_.findings = job_.findings;
    const bool trains = purpose_ != Purpose::kEval;
    if (trains && job_.has_sound_model) Add(JudgeModel(job_, options_, files_, observer_));
    if (observer_.ShouldStop()) return std::nullopt;
    // So that these need not wait for gigabytes of records.
    if (HasErrors(result_.findings)) Report();
    if (trains && !Read("train", job_.train_input, train_)) return std::nullopt;
    if (options_.scores && job_.eval_input && !Read("eval", *job_.eval_input, eval_)) return std::nullopt;
    if (trains) Add(JudgeSchedule(job_, train_ ? train_->survey().records() : 0));
    JudgeData();
    if (options_.judges_memory && !options_.precedes_run && !HasErrors(result_.findings))
      Add(JudgeMemory(job_, options_, files_, observer_));
    if (options_.out) Draw(*options_.out);
    if (options_.precedes_run && !HasErrors(result_.findings)) Remember(options_.model_dir.value());
    for (const DataSet* set : Sets()) result_.data_sets.push_back(set->Summary());
    Report();
    return std::move(result_);
  }

 private:
  // Advice would be said again at every start of a run.
  void Add(Findings findings) {
    if (options_.precedes_run)
      std::erase_if(findings, [](const Finding& one) { return one.severity == Severity::kAdvice; });
    Append(findings, result_.findings);
  }

  void Report() {
    std::ranges::stable_sort(result_.findings, {}, &Finding::severity);
    observer_.Report(result_.findings);
  }

  void AddUnlessAllowed(Findings findings) {
    for (Finding& finding : findings) {
      // Training pads such a batch itself.
      const bool is_mended = options_.precedes_run && finding.code == "resizer-no-padding";
      if (finding.severity == Severity::kError &&
          (is_mended || std::ranges::contains(options_.allowed, finding.code)))
        finding.severity = Severity::kWarning;
    }
    Add(std::move(findings));
  }

  std::vector<DataSet*> Sets() {
    std::vector<DataSet*> sets;
    if (train_) sets.push_back(&*train_);
    if (eval_) sets.push_back(&*eval_);
    return sets;
  }

  // False if it was stopped.
  bool Read(const std::string& name, InputSettings& input, std::optional<DataSet>& into) {
    DataSet set(name, input);
    if (set.paths().empty()) return true;
    if (options_.precedes_run && set.Recall(options_.model_dir.value())) {
      observer_.Say(fmt::format("The {} records are as they were when they were checked.", name));
    } else if (!set.Read(pool_, observer_)) {
      return false;
    }
    input.largest_photo = set.survey().largest.record;
    input.index = set.input().index;
    into.emplace(std::move(set));
    return true;
  }

  void JudgeData() {
    for (const DataSet* set : Sets()) AddUnlessAllowed(set->survey().findings);
    if (!HasErrors(result_.findings)) {
      for (const DataSet* set : Sets()) Add(JudgeSkipped(*set));
    }
    for (const DataSet* set : Sets()) Add(FindMissingShards(*set));
    if (train_) AddUnlessAllowed(JudgeTrainingSet(*train_, job_));
    if (train_ && job_.has_sound_model) Add(JudgeAnchors(*train_, job_));
    if (eval_) Add(JudgeEvaluationSet(*eval_));
    if (train_ && eval_) Add(FindSharedPhotos(*train_, *eval_, job_));
    if (purpose_ == Purpose::kCheck && !job_.eval_input) {
      Add({{Severity::kAdvice, "no-evaluation", job_.places.Of(""),
            "there is no eval_input_reader, so the run will not be scored",
            "Set a fifth of the photos aside for one."}});
    }
    for (const std::string& code : options_.allowed) {
      if (std::ranges::contains(result_.findings, code, &Finding::code)) continue;
      result_.findings.push_back(
          {Severity::kAdvice, "flag-no-effect", "--allow",
           fmt::format("has no effect: nothing was found with the code {}", Shown(code)),
           "Give the code that stands in brackets after an error."});
    }
  }

  void Draw(const std::string& folder) {
    MakeFolders(folder);
    int64_t drawn = 0;
    for (DataSet* set : Sets()) drawn += DrawPictures(*set, job_.model, folder, pool_, observer_);
    observer_.Say(fmt::format("Drew {} into {}.", Counted(drawn, "picture"), folder));
  }

  // A folder that cannot be written to costs only the time of reading again. Training says so itself.
  void Remember(const std::string& folder) {
    Tally().Attempt([&] {
      if (purpose_ != Purpose::kEval) MakeFolders(folder);
      for (const DataSet* set : Sets()) set->Remember(folder);
    });
  }

  Job& job_;
  Purpose purpose_;
  const CheckOptions& options_;
  StartingFiles& files_;
  Observer& observer_;
  ThreadPool pool_;
  std::optional<DataSet> train_, eval_;
  CheckResult result_;
};

}  // namespace
}  // namespace check

std::optional<CheckResult> CheckJob(Job& job, Purpose purpose, const CheckOptions& options,
                                    StartingFiles& files, Observer& observer) {
  return check::Checker(job, purpose, options, files, observer).Run();
}

void RecallIndex(Job& job, const std::string& model_dir) {
  check::DataSet set("train", job.train_input);
  Tally().Attempt([&] { set.RecallIndex(model_dir); });
  job.train_input.index = set.input().index;
}

}  // namespace boxwright
