#include "cli/commands.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <cstdlib>
#include <iostream>

#include "base/overloaded.h"
#include "base/tally.h"
#include "cli/arguments.h"
#include "cli/cloud_commands.h"
#include "cli/console.h"
#include "cli/export_report.h"
#include "cli/failure.h"
#include "cli/guidance.h"
#include "cli/json.h"
#include "cli/plan_report.h"
#include "cli/profile_report.h"
#include "cli/signals.h"
#include "cli/teamwork.h"
#include "cli/text.h"
#include "formats/checkpoint_folder.h"
#include "train/starting_point.h"

namespace boxwright::cli {
namespace {

void SampleEvaluation(const Arguments& arguments, Job& job) {
  if (job.eval_input && arguments.sample_1_of_n_eval_examples) {
    job.eval_input->sample_1_of_n_examples = *arguments.sample_1_of_n_eval_examples;
  }
}

class Command {
 public:
  explicit Command(std::span<const std::string> words)
      : words_(words), json_(WantsJson(words)), console_(false, [] { return CaughtSignal() != 0; }) {}
  Command(std::span<const std::string> words, const Caller& caller)
      : words_(words), json_(true), caller_(&caller), console_(caller.is_quiet, caller.should_stop) {}

  // Returns the text, if help was asked for.
  std::optional<std::string> Try() {
    try {
      std::variant<Arguments, Help> parsed = ParseArguments(words_);
      if (const auto* help = std::get_if<Help>(&parsed)) return help->text;
      Run(std::get<Arguments>(std::move(parsed)));
    } catch (const std::exception& error) {
      Fail(FindingsOf(error));
    }
    return std::nullopt;
  }

  Answer Conclude() {
    console_.Clear();
    document_["findings"] = ToJson(console_.findings());
    return {ToText(document_), console_.findings()};
  }

  int Finish() {
    console_.Clear();
    if (json_) std::cout << Conclude().json << '\n';
    if (!std::cout.flush() && CaughtSignal() == 0)
      Fail({{Severity::kError, "file-io", "standard output", "it could not be written", "Check the disk."}});
    if (std::ranges::contains(console_.findings(), kUsageCode, &Finding::code)) return 2;
    if (HasErrors(console_.findings())) return 1;
    return CaughtSignal() != 0 ? 128 + CaughtSignal() : 0;
  }

 private:
  void Run(Arguments arguments) {
    if (!WasStartedByPrimary()) {
      if (!arguments.saved_flags_note.empty()) console_.Say(arguments.saved_flags_note);
      ThrowIfErrors(arguments.findings);
      console_.Report(arguments.findings);
    }
    if (arguments.cloud) {
      const auto print = [this](const std::string& text) { Print(text); };
      const std::string model_dir = RunCloudCommand(arguments, console_, document_, print);
      return NameNext(NextCloudStep(arguments, model_dir));
    }
    cpu::Profile profile;
    std::visit(
        [&](auto& options) {
          if constexpr (OneOf<std::decay_t<decltype(options)>, TrainOptions, ScoreOptions, DetectOptions,
                              PlanOptions>) {
            if (arguments.profile) options.machine.profile = &profile;
            // A worker's GPU depends on its place.
            if (!std::holds_alternative<TrainOptions>(arguments.command))
              options.machine.gpu = ChooseGpu(arguments.gpu, console_);
            Run(arguments, options);
            AddDevice(options.machine, document_);
          } else {
            Run(arguments, options);
          }
        },
        arguments.command);
    if (!profile.layers.empty() && !WasStartedByPrimary()) console_.Say(ProfileReport(profile));
    NameNext(NextStep(arguments));
  }

  void NameNext(const std::string& step) {
    if (caller_ == nullptr && has_ended_well_ && !HasErrors(console_.findings()) && !console_.ShouldStop())
      console_.Say("Next: " + step);
  }

  void Fail(const Findings& findings) { console_.Report(findings); }

  Purpose PurposeOfTraining(const std::string& model_dir) {
    return starting_files_.Resumable(model_dir) != nullptr ? Purpose::kResume : Purpose::kTrain;
  }

  // None if it was stopped.
  std::optional<Job> LoadChecked(const Arguments& arguments, Purpose purpose, CheckOptions options,
                                 Observer& observer) {
    Job job = InspectJob(arguments.config_path, arguments.config_override, purpose);
    options.allowed = arguments.allowed;
    options.precedes_run = true;
    const std::optional<CheckResult> result = CheckJob(job, purpose, options, starting_files_, observer);
    if (!result) return std::nullopt;
    ThrowIfErrors(result->findings);
    SampleEvaluation(arguments, job);
    return job;
  }

  void Print(const std::string& text) {
    console_.Clear();
    if (!json_) std::cout << Printable(text);
  }

  void Run(const Arguments& arguments, TrainOptions& options) {
    const Cluster cluster = FindPlace(options.workers);
    console_.Report(cluster.findings);
    if (caller_ != nullptr && cluster.size > 1) {
      throw Error(std::string(kUsageCode), cluster.source,
                  "several workers cannot run within another program", "Run the command boxwright train.");
    }
    if (caller_ != nullptr && caller_->after_step)
      options.after_step = [&](const TrainResult& result) { caller_->after_step(ToText(ToJson(result))); };
    has_ended_well_ = false;
    if (cluster.role == Cluster::Role::kIdle)
      return console_.Say(
          "This task has nothing to do: Boxwright needs no parameter server, and one evaluator at most.");
    options.machine.gpu = ChooseGpu(
        {arguments.gpu.device, arguments.gpu.memory_bytes, cluster.rank_here, cluster.size_here}, console_);
    if (cluster.role == Cluster::Role::kEvaluator) {
      return Run(arguments,
                 ScoreOptions{options.model_dir, options.model_dir, arguments.eval_timeout, options.machine});
    }
    const auto give_up = [&](const Findings& failure) {
      Fail(failure);
      std::_Exit(Finish());
    };
    AsWorker(cluster, options.workers, words_, console_, give_up, [&](Team& team, Observer& observer) {
      // The primary checks the job for all.
      std::optional<Job> job =
          team.is_primary() ? LoadToTrain(arguments, options, observer)
                            : LoadJob(arguments.config_path, arguments.config_override, Purpose::kResume);
      if (!team.is_primary()) RecallIndex(job.value(), options.model_dir);
      if (job)
        document_ = ToJson(Train(*std::move(job), options, team, observer, std::move(starting_files_)));
      has_ended_well_ = team.is_primary() && !team.WasStopped();
    });
  }

  std::optional<Job> LoadToTrain(const Arguments& arguments, const TrainOptions& options,
                                 Observer& observer) {
    std::optional<Job> job = LoadChecked(
        arguments, PurposeOfTraining(options.model_dir),
        {.model_dir = options.model_dir, .scores = options.eval_every_n != 0, .machine = options.machine},
        observer);
    const char* idle_flag = options.eval_every_n > 0                ? "--eval_every_n"
                            : arguments.sample_1_of_n_eval_examples ? "--sample_1_of_n_eval_examples"
                            : options.limits.patience && options.eval_every_n != 0 ? "--patience"
                                                                                   : nullptr;
    if (job && !job->eval_input && idle_flag != nullptr) {
      console_.Report(
          {{Severity::kWarning, "flag-no-effect", idle_flag, "has no effect: there are no photos to score",
            "Name some in an eval_input_reader."}});
    }
    return job;
  }

  void Run(const Arguments& arguments, const ScoreOptions& options) {
    // A wrong folder is told before the records are read.
    if (!options.checkpoint_dir && options.checkpoint == "latest") ResolveCheckpoint(options.model_dir);
    const std::optional<Job> job = LoadChecked(
        arguments, Purpose::kEval, {.model_dir = options.model_dir, .machine = options.machine}, console_);
    if (!job) return;
    const std::optional<ScoreResult> result = ScoreCheckpoints(*job, options, console_);
    if (!result) return;
    document_ = ToJson(*result, job->labels);
    document_["precision"] = Name(options.machine.ChosenPrecision());
    Print(EvaluationTables(result->evaluation, job->labels));
  }

  void Run(const Arguments& arguments, PlanOptions& options) {
    Job job = LoadJob(arguments.config_path, arguments.config_override, PurposeOfTraining(options.model_dir));
    console_.Report(job.findings);
    SampleEvaluation(arguments, job);
    const std::optional<Plan> plan = MakePlan(job, options, console_);
    if (!plan) return;
    document_ = ToJson(*plan);
    Print(PlanTables(*plan));
  }

  void Run(const Arguments& arguments, CheckOptions options) {
    document_["datasets"] = Json::array();
    const bool resumes = options.model_dir && starting_files_.Resumable(*options.model_dir) != nullptr;
    const Purpose purpose = resumes ? Purpose::kResume : Purpose::kCheck;
    Job job = InspectJob(arguments.config_path, arguments.config_override, purpose);
    options.allowed = arguments.allowed;
    const std::optional<CheckResult> result = CheckJob(job, purpose, options, starting_files_, console_);
    if (!result) return;
    Show(result->data_sets);
    Print(Verdict(console_.findings()));
  }

  void Run(const Arguments& arguments, const DetectOptions& options) {
    const Job job =
        LoadJob(arguments.ConfigOf(options.model_dir), arguments.config_override, Purpose::kDetect);
    console_.Report(job.findings);
    document_["images"] = Json::array();
    document_["precision"] = Name(options.machine.ChosenPrecision());
    Detect(job, options, console_, [&](const PhotoResult& result) {
      if (json_) document_["images"].push_back(ToJson(result, job.labels));
      Print(DetectionLines(result, job.labels));
    });
  }

  void Run(const Arguments& arguments, const ExportOptions& options) {
    document_["files"] = Json::array();
    const std::string config = arguments.ConfigOf(options.model_dir);
    const bool calibrates = options.formats.contains(ExportFormat::kTfliteInt8);
    const Job job =
        LoadJob(config, arguments.config_override, calibrates ? Purpose::kResume : Purpose::kDetect);
    console_.Report(job.findings);
    const std::vector<std::string> files = Export(job, config, options, console_);
    if (files.empty()) return;
    document_["files"] = files;
    console_.Say(fmt::format("Wrote {}.", fmt::join(files, ", ")));
    Print(ExportExamples(options));
  }

  void Run(const Arguments& arguments, const ConvertOptions& options) {
    ThreadPool pool(arguments.threads);
    document_["datasets"] = Json::array();
    Show(Convert(options, pool, console_));
  }

  void Run(const Arguments&, const InitOptions& options) {
    document_["datasets"] = Json::array();
    const std::optional<InitResult> result = InitJob(options, console_);
    if (!result) return;
    document_["config"] = result->config_path;
    Show(result->data_sets);
  }

  void Show(const std::vector<DataSetSummary>& data_sets) {
    document_["datasets"] = ToJson(data_sets);
    Print(DataSetTable(data_sets));
  }

  std::span<const std::string> words_;
  bool json_;
  const Caller* caller_ = nullptr;
  // As far as there is no error. Of workers, only the primary says what is next.
  bool has_ended_well_ = true;
  Console console_;
  StartingFiles starting_files_;
  Json document_ = Json::object();
};

}  // namespace

int RunCommand(std::span<const std::string> words) {
  CatchSignals();
  Command command(words);
  if (const std::optional<std::string> help = command.Try()) {
    std::cout << *help;
    return 0;
  }
  const int status = command.Finish();
  if (HasStrayThreads()) std::_Exit(status);
  return status;
}

Answer RunFor(const Caller& caller, std::span<const std::string> words) {
  Command command(words, caller);
  if (const std::optional<std::string> help = command.Try()) return {ToText({{"help", *help}})};
  return command.Conclude();
}

}  // namespace boxwright::cli
