#include "train/training.h"

#include <fmt/format.h>

#include <functional>

#include "data/part_reader.h"
#include "data/record_checksum.h"
#include "engine/trainer.h"
#include "storage/files.h"
#include "storage/folder_lock.h"
#include "train/agreement.h"
#include "train/divergence.h"
#include "train/event_log.h"
#include "train/forecast.h"
#include "train/heartbeat.h"
#include "train/model_folder.h"
#include "train/preparation.h"
#include "train/reporter.h"
#include "train/scoring.h"
#include "train/starting_point.h"
#include "train/step_times.h"

namespace boxwright {
namespace {

// A thousand steps can take hours on a CPU, which is too much to lose.
constexpr double kMostSecondsBetweenSaves = 600;
// Too long to go without a word.
constexpr double kLongSeconds = 5;
constexpr int64_t kStepsBetweenComparisons = 100;

// For a worker other than the primary, whose warnings about the job would only repeat the primary's.
class Unheard final : public Observer {
 public:
  void Say(const std::string&) override {}
  void Report(const Findings&) override {}
  void Show(const Progress&) override {}
  bool ShouldStop() const override { return false; }
};

class Run {
 public:
  // `own` hears what concerns this worker alone, and is asked whether to stop.
  Run(const Job& job, const TrainOptions& options, Team& team, Observer& own, Observer& observer,
      const StartingPoint& start)
      : job_(job),
        options_(options),
        team_(team),
        own_(own),
        observer_(observer),
        prepared_(job, options, start, observer),
        course_(job.train, options.limits, options.since_start, team, start.step(), record_),
        state_(rig_.graph(), job.train.optimizer),
        trainer_(rig_.runner(), job.train, state_),
        evaluation_log_(options.model_dir, job.eval.name),
        eval_every_n_(options.EvalEveryN()) {
    record_.dialect = start.dialect();
    record_.records = input_.records();
    if (!start.record()) record_.position = start.step() * record_.batch_size;
    if (team.is_primary()) {
      if (!prepared_.choices.SplitToKeep(record_.batch_size)) record_.other_micro_batches.clear();
      SendBriefing({record_, job.train_input.largest_photo}, team);
    }
    CompareChoices(record_, team);
    if (team.is_primary()) TakeUpFolder(start);
    ShareState(state_, rig_.graph(), team);
    const Range share = EvenPart(record_.batch_size, team.size(), team.rank());
    order_ = {
        record_.position, record_.batch_size, share, DivideUp(share.size(), record_.micro_batch),
        // A run that goes by the clock may take any number.
        job.train.steps > 0 && !record_.fit ? std::optional(job.train.steps - state_.step) : std::nullopt};
    parts_.emplace(input_, rig_.pool(), order_, prepared_.memory.pass.parts_read,
                   /*in_background=*/rig_.gpu().has_value());
  }

  TrainResult Go() && {
    Settle();
    Announce();
    if (!IsDone()) Loop();
    if (IsDone() && evaluated_step_ != state_.step) Evaluate();
    if (const std::optional<Standing>& best = ResultSoFar().best)
      observer_.Say(fmt::format("The best checkpoint is {}.", Describe(*best)));
    team_.Finish(!IsDone());
    if (reporter_) {
      reporter_->Update(state_.step, course_.last_step());
      reporter_->NamePage();
    }
    return ResultSoFar();
  }

 private:
  const TrainResult& ResultSoFar() {
    result_.best = contest_ && evaluator_ ? contest_->standing() : std::nullopt;
    result_.step = state_.step;
    result_.rank = team_.rank();
    result_.workers = team_.size();
    result_.micro_batch = record_.micro_batch;
    result_.forecast_bytes = prepared_.memory.use.peak();
    result_.forecast_gpu_bytes = prepared_.memory.use.gpu;
    result_.instruction_set = record_.instruction_set;
    result_.precision = record_.precision;
    return result_;
  }

  bool IsDone() const { return course_.IsOver(state_.step); }
  int64_t PartCount() const { return order_.parts_per_batch; }
  // In seconds. The reading of a part counts when the part is used.
  double Clock() const { return options_.since_start.Seconds() - parts_.value().SecondsAhead(); }

  void TakeUpFolder(const StartingPoint& start) {
    heartbeat_.emplace(options_.model_dir, prepared_.memory.use.peak());
    if (!start.checkpoint().empty()) observer_.Report(CompareWithRun(job_, options_.model_dir));
    start.Fill(rig_.detector().network(), Random(record_.seed).Fork("weights"), rig_.pool(), state_);
    observer_.Report(prepared_.choices.Departures());
    contest_.emplace(options_.model_dir, ScoredPhotos(), eval_every_n_);
    if (evaluator_) course_.Weigh(state_.step, contest_->stale());
    if (!evaluator_ && !IsDone()) contest_->Suspend();
    if (!IsDone() || !start.record()) SaveJobFiles(job_, options_.config_path, options_.model_dir);
    result_.checkpoint = start.checkpoint();
    saved_step_ = state_.step;
    reporter_.emplace(job_, options_.model_dir, options_.model_dir, observer_);
    reporter_->StartTraining(state_.step, IsDone(), prepared_.memory, time_sheet_);
    // This finds a full disk before hours are spent.
    if (result_.checkpoint.empty()) Save();
  }

  std::string ScoredPhotos() const {
    if (!evaluator_) return "";
    return fmt::format("{} with the checksum {:016x}{}", prepared_.evaluation_survey.value().length,
                       Checksum(*IndexRecords(job_.eval_input.value())),
                       job_.eval.use_moving_averages ? ", by moving averages" : "");
  }

  void Settle() {
    KeepingSteps([&] { course_.Settle(state_.step); });
    state_.optimizer.SetLead(course_.lead());
  }

  void Announce() {
    if (!team_.is_primary()) {
      return own_.Say(fmt::format(
          "Training from step {} as worker {}, on {} of each batch's {} photos. See {} for results.",
          state_.step, team_.rank(), order_.share.size(), record_.batch_size, team_.cluster().NameOf(0)));
    }
    if (IsDone()) return observer_.Say(course_.WhyOver());
    const std::string shared = team_.size() == 1 ? "" : fmt::format(" shared among {} workers", team_.size());
    const std::string split =
        PartCount() == 1 ? ""
                         : fmt::format(" in {} parts of up to {} {}", PartCount(), record_.micro_batch,
                                       prepared_.choices.KeepsSplit() ? "as before" : "to fit the memory");
    observer_.Say(fmt::format(
        "Training {} on {} photos: batch {}{}, {} threads, {}, {}, seed {}.", course_.Describe(state_.step),
        input_.records(), record_.batch_size, shared + split, rig_.pool().size(),
        rig_.gpu() ? record_.device : record_.instruction_set, Name(record_.precision), record_.seed));
    observer_.Say(MemoryLine(prepared_.memory, rig_.threads(), team_.size()));
    observer_.Report(course_.JudgeStart());
  }

  void Loop() {
    std::optional<TrainingLog> log;
    if (team_.is_primary())
      log.emplace(options_.model_dir, state_.step, options_.record_pictures,
                  rig_.detector().network().scaling);
    while (!IsDone()) {
      const double start = Clock();
      const std::optional<StepReport> report = Step();
      if (!report) break;
      ShowStep(*report, Clock() - start);
      if (IsDone() || state_.step % kStepsBetweenComparisons == 0)
        KeepingSteps([&] { observer_.Report(KeepInStep(state_, rig_.graph(), team_)); });
      const bool is_due =
          state_.step % options_.checkpoint_every_n == 0 || since_saved_.Seconds() > kMostSecondsBetweenSaves;
      if (IsDone() || (is_due && !watch_.is_exploding())) Save();
      if (log) log->AddStep(state_.step, IsDone(), *report, *batch_);
      if (eval_every_n_ > 0 && state_.step % eval_every_n_ == 0) Evaluate();
      const bool has_news = saved_step_ == state_.step || evaluated_step_ == state_.step;
      if (reporter_ && has_news && !IsDone()) reporter_->Update(state_.step, course_.last_step());
      if (options_.after_step) options_.after_step(ResultSoFar());
      Settle();
    }
    // An evaluator that watches the folder learns of an early end from the checkpoint.
    record_.has_stalled ? Save() : SaveIfChanged();
    if (record_.has_stalled) observer_.Say(course_.WhyOver());
    observer_.Say(fmt::format("{} at step {}, saved as {}.", IsDone() ? "Finished" : "Stopped", state_.step,
                              result_.checkpoint));
  }

  // None if it was stopped, which leaves the state as it was.
  std::optional<StepReport> Step() {
    const cpu::Profile::Phase phase(options_.machine.profile, "optimiser");
    const TimeSheet::Scope time(time_sheet_, report::Activity::kTraining);
    if (heartbeat_) heartbeat_->SetStep(state_.step);
    std::vector<std::string> photos;
    bool is_whole = false;
    KeepingSteps([&] { is_whole = AccumulateBatch(photos); });
    if (!is_whole) return std::nullopt;
    // A step that diverges spoils the state, which is then not saved.
    StepReport report = trainer_.FinishAndApply();
    if (const std::optional<Divergence> divergence = watch_.Judge(report, state_.step))
      throw divergence->ToError(result_.checkpoint, saved_step_, PhotosOfAll(photos, team_));
    record_.position += record_.batch_size;
    return report;
  }

  // False if any worker was stopped.
  bool AccumulateBatch(std::vector<std::string>& photos) {
    int64_t part = 0;
    for (; part < PartCount() && !own_.ShouldStop(); ++part) {
      const double start = Clock();
      AccumulatePart();
      ShowPart(part, Clock() - start);
      for (const Sample& sample : batch_->samples) photos.push_back(sample.where);
    }
    if (team_.size() == 1) return part == PartCount();
    const cpu::Profile::Phase phase(options_.machine.profile, "workers");
    if (team_.Any(part < PartCount())) return false;
    trainer_.SumOver(team_);
    return true;
  }

  void AccumulatePart() {
    const cpu::Profile::Phase reading(options_.machine.profile, "input");
    batch_ = &NextPart();
    own_.Report(parts_.value().TakeWarnings());
    const cpu::Profile::Phase matching(options_.machine.profile, "targets");
    trainer_.Accumulate(*batch_, Random(record_.seed).Fork("passes").Fork(record_.position));
  }

  const Batch& NextPart() {
    const TimeSheet::Scope time(time_sheet_, report::Activity::kReading);
    return parts_.value().Next();
  }

  // A bad record or a lost worker must not cost the steps since the last save.
  void KeepingSteps(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error&) {
      if (!watch_.is_exploding()) SaveIfChanged();
      throw;
    }
  }

  // The first part meets fresh memory and is slow, so the forecast waits for the second, unless that is long.
  void ShowPart(int64_t part, double seconds) {
    if (!has_forecast_ && (++parts_timed_ > 1 || seconds > kLongSeconds)) {
      TrainOptions from_now = options_;
      from_now.limits = course_.limits();
      const TimeForecast forecast = ForecastFromPart(job_, from_now, prepared_, state_.step, seconds);
      observer_.Say(ForecastLine(forecast));
      course_.ExpectClosing(forecast.evaluation);
      has_forecast_ = true;
    }
    const double step_seconds = seconds * static_cast<double>(PartCount());
    if (step_seconds < kLongSeconds || part + 1 == PartCount()) return;
    std::string detail = fmt::format("and {} of the next one's {} parts", part + 1, PartCount());
    if (result_.total_loss) detail += fmt::format(", loss {:.3f}", *result_.total_loss);
    observer_.Show({"step", state_.step, course_.last_step(), detail, step_seconds});
  }

  void ShowStep(const StepReport& report, double seconds) {
    times_.Add(seconds);
    result_.total_loss = report.losses.back().value;
    result_.images_per_second = static_cast<double>(record_.batch_size) / times_.Median();
    if (!result_.seconds_to_first_step) result_.seconds_to_first_step = options_.since_start.Seconds();
    observer_.Show(
        {"step", state_.step, course_.last_step(),
         fmt::format("loss {:.3f}, {:.3g} images/s", *result_.total_loss, *result_.images_per_second),
         times_.Median()});
  }

  void Evaluate() {
    if (!evaluator_) return;
    const cpu::Profile::Phase phase(options_.machine.profile, "scoring");
    const TimeSheet::Scope time(time_sheet_, report::Activity::kScoring);
    // Training and scoring take turns at the memory.
    parts_.value().Release();
    rig_.runner().Release();
    const Stopwatch stopwatch;
    const std::optional<Evaluation> evaluation = TryToScore();
    rig_.runner().Release();
    if (evaluation && !watch_.is_exploding()) Rank(*evaluation);
    course_.ExpectClosing(stopwatch.Seconds());
  }

  void Rank(const Evaluation& evaluation) {
    Contest& contest = contest_.value();
    const Metric& headline = evaluation.metrics.front();
    if (contest.standing() && !contest.Compares(headline)) {
      observer_.Say(fmt::format(
          "The ranking starts anew, on other photos or by another score. The best so far is kept: {}.",
          Describe(contest.standing().value())));
    }
    if (contest.Wins(state_.step, headline)) SaveIfChanged();
    contest.Enter(state_.step, headline, result_.checkpoint);
    if (contest.standing().value().step == state_.step)
      reporter_.value().Feature(evaluation, state_.step, result_.checkpoint);
    course_.Weigh(state_.step, contest.stale());
  }

  std::optional<Evaluation> TryToScore() {
    const Pages& weights = job_.eval.use_moving_averages ? state_.averages.value() : state_.weights;
    try {
      std::optional<Evaluation> evaluation =
          Score(evaluator_.value(), weights.span(), state_.step, observer_);
      if (!evaluation) return std::nullopt;
      result_.metrics = evaluation->metrics;
      evaluated_step_ = state_.step;
      evaluation_log_.Add(state_.step, *evaluation);
      return evaluation;
    } catch (const Error& error) {
      // One bad test photo must not end a night's training.
      observer_.Report(error.findings());
      if (!IsDone()) observer_.Say("Training goes on without scoring.");
      evaluator_.reset();
      return std::nullopt;
    }
  }

  void SaveIfChanged() {
    if (saved_step_ != state_.step) Save();
  }

  void Save() {
    if (!team_.is_primary()) return;
    if (!AreFinite(state_.weights.span())) {
      if (state_.step > 0)
        throw Divergence::NotFinite("model", state_.step).ToError(result_.checkpoint, saved_step_, {});
      throw Error("weights-not-finite", options_.config_path,
                  "some of the starting weights are NaN or infinite", "Start from another checkpoint.");
    }
    const TimeSheet::Scope time(time_sheet_, report::Activity::kSaving);
    course_.Clock();
    result_.checkpoint =
        SaveState(options_.model_dir, rig_.graph(), state_, record_, contest_.value().Winners());
    saved_step_ = state_.step;
    since_saved_ = {};
  }

  const Job& job_;
  const TrainOptions& options_;
  Team& team_;
  Observer& own_;
  Observer& observer_;
  Preparation prepared_;
  RunRecord& record_ = prepared_.choices.record();
  Rig& rig_ = prepared_.rig;
  InputPipeline& input_ = prepared_.input;
  std::optional<Evaluator>& evaluator_ = prepared_.evaluator;
  std::optional<Heartbeat> heartbeat_;
  Course course_;
  std::optional<Contest> contest_;  // The primary's.
  TrainingState state_;
  Trainer trainer_;
  PartOrder order_;
  std::optional<PartReader> parts_;
  const Batch* batch_ = nullptr;  // The latest part.
  EvaluationLog evaluation_log_;
  int64_t eval_every_n_;
  TimeSheet time_sheet_{options_.since_start};
  std::optional<Reporter> reporter_;  // The primary's.

  int64_t saved_step_ = 0;
  std::optional<int64_t> evaluated_step_;
  Stopwatch since_saved_;
  StepTimes times_;
  DivergenceWatch watch_;
  int64_t parts_timed_ = 0;
  bool has_forecast_ = false;
  TrainResult result_;
};

}  // namespace

TrainResult Train(Job job, TrainOptions options, Team& team, Observer& observer, StartingFiles files) {
  RequireShares(job, team.size());
  options.machine.workers = team.size();
  options.machine.workers_here = team.cluster().size_here;
  job.train_input.index = IndexRecords(job.train_input);
  CompareJobs(job, team);
  if (team.is_primary()) {
    MakeFolders(options.model_dir);
    const FolderLock lock(options.model_dir);
    observer.Report(ExplainKilledRun(options.model_dir));
    Run run(job, options, team, observer, observer,
            StartingPoint(job, options.model_dir, observer, std::move(files)));
    return std::move(run).Go();
  }
  const Briefing briefing = ReceiveBriefing(team);
  job.train_input.largest_photo = briefing.largest_photo;
  options.eval_every_n = 0;
  Unheard unheard;
  Run run(
      job, options, team, observer, unheard,
      StartingPoint(job, ChoicesFor(team.rank(), briefing.record, options.machine.memory_bytes), unheard));
  return std::move(run).Go();
}

}  // namespace boxwright
