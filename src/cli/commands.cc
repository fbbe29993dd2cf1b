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
#include "train/model_folder.h"
#include "train/starting_point.h"

namespace boxwright::cli {
namespace {

void SampleEvaluation(const Arguments& arguments, Job& job) {
  if (job.eval_input && arguments.sample_1_of_n_eval_examples) {
    job.eval_input->sample_1_of_n_examples = *arguments.sample_1_of_n_eval_examples;
  }
}

std::string ConfigOf(const Arguments& arguments, const std::string& model_dir) {
  return arguments.config_path.empty() ? ConfigOfModel(model_dir) : arguments.config_path;
}

class Command {
 public:
  explicit Command(std::span<const std::string> words) : words_(words), json_(WantsJson(words)) {}

  void Run(Arguments arguments) {
    if (!WasStartedByPrimary()) {
      if (!arguments.saved_flags_note.empty()) console_.Say(arguments.saved_flags_note);
      ThrowIfErrors(arguments.findings);
      console_.Report(arguments.findings);
    }
    if (arguments.cloud) {
      RunCloudCommand(arguments, console_, document_, [this](const std::string& text) { Print(text); });
      return;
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
    if (has_ended_well_ && !HasErrors(console_.findings()) && !console_.ShouldStop())
      console_.Say("Next: " + NextStep(arguments));
  }

  void Fail(const Findings& findings) { console_.Report(findings); }

  int Finish() {
    console_.Clear();
    const Findings& findings = console_.findings();
    if (json_) {
      document_["findings"] = ToJson(findings);
      std::cout << document_.dump(2, ' ', false, Json::error_handler_t::replace) << '\n';
    }
    if (!std::cout.flush() && CaughtSignal() == 0)
      Fail({{Severity::kError, "file-io", "standard output", "it could not be written", "Check the disk."}});
    if (std::ranges::count(findings, kUsageCode, &Finding::code) > 0) return 2;
    if (std::ranges::count(findings, Severity::kError, &Finding::severity) > 0) return 1;
    return CaughtSignal() != 0 ? 128 + CaughtSignal() : 0;
  }

 private:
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
        LoadJob(ConfigOf(arguments, options.model_dir), arguments.config_override, Purpose::kDetect);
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
    const std::string config = ConfigOf(arguments, options.model_dir);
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
  bool has_ended_well_ =
      true;  // As far as there is no error. Of workers, only the primary says what is next.
  Console console_;
  StartingFiles starting_files_;
  Json document_ = Json::object();
};

}  // namespace

int RunCommand(std::span<const std::string> words) {
  CatchSignals();
  Command command(words);
  try {
    std::variant<Arguments, Help> parsed = ParseArguments(words);
    if (const auto* help = std::get_if<Help>(&parsed)) {
      std::cout << help->text;
      return 0;
    }
    command.Run(std::get<Arguments>(std::move(parsed)));
  } catch (const std::exception& error) {
    command.Fail(FindingsOf(error));
  }
  const int status = command.Finish();
  if (HasStrayThreads()) std::_Exit(status);
  return status;
}

}  // namespace boxwright::cli
