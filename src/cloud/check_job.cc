#include "cloud/check_job.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <utility>

#include "base/tally.h"
#include "base/text.h"
#include "check/check.h"
#include "cloud/judge_fit.h"
#include "cloud/named_files.h"
#include "cloud/program.h"
#include "config/nearest_path.h"
#include "storage/files.h"
#include "storage/input_file.h"

namespace boxwright::cloud {
namespace {

using enum Severity;
using Use = CloudOptions::Use;

// Faults of this machine's access, which say nothing about the job.
bool IsOutOfReach(const Finding& finding) {
  return finding.code == "cloud-credentials" || finding.code == "cloud-unavailable" ||
         (finding.code == "config-file-not-found" &&
          (finding.message.contains("\"/mnt/nfs/") || finding.message.contains("\"/mnt/lustre/")));
}

// Gives each finding the severity that it has for this use, and passes it on.
class Assessor final : public Observer {
 public:
  Assessor(const CloudOptions& options, Observer& observer) : options_(options), observer_(observer) {}

  void Say(const std::string& message) override { observer_.Say(message); }
  void Show(const Progress& progress) override { observer_.Show(progress); }
  bool ShouldStop() const override { return observer_.ShouldStop(); }
  void Report(const Findings& findings) override {
    Findings assessed;
    for (Finding finding : findings) {
      if (!Assess(finding)) continue;
      has_errors_ = has_errors_ || finding.severity == kError;
      assessed.push_back(std::move(finding));
    }
    std::ranges::stable_sort(assessed, {}, &Finding::severity);
    observer_.Report(assessed);
  }

  bool has_errors() const { return has_errors_; }

 private:
  // False if it does not concern this use.
  bool Assess(Finding& finding) const {
    const auto is = [&](std::initializer_list<std::string_view> codes) {
      return std::ranges::contains(codes, finding.code);
    };
    // It is of this machine. JudgeFit speaks of the job's.
    if (is({"batch-parts-small"})) return false;
    if (options_.use == Use::kPlan && is({"job-image", "job-local-path", "job-rewritten", "job-no-config"}))
      return false;
    if (options_.use == Use::kPlan && is({"job-accelerator-gone"})) finding.severity = kWarning;
    if (options_.Submits() &&
        (is({"job-program", "job-no-config"}) || (is({"job-image"}) && finding.severity == kAdvice)))
      finding.severity = kError;
    if (options_.use == Use::kSubmit && is({"job-not-checked"})) finding.severity = kError;
    if (finding.severity == kError && std::ranges::contains(options_.typed.allowed, finding.code) &&
        is({"job-program", "job-no-config", "job-local-path", "job-not-checked", "job-time", "job-machine"}))
      finding.severity = kWarning;
    return true;
  }

  const CloudOptions& options_;
  Observer& observer_;
  bool has_errors_ = false;
};

class CloudChecker {
 public:
  CloudChecker(const CloudOptions& options, Observer& observer)
      : options_(options),
        observer_(options, observer),
        result_{LoadJobFile(options.job_file, options.overrides)} {}

  CheckedJob Run(const ArgumentReader& reader) && {
    Findings findings = file().findings;
    run_ = ReadRunArguments(file(), options_.typed, reader, findings);
    observer_.Report(findings);
    if (run_ && file().RunsBoxwright()) {
      args_ = ExpandedArgs(file().job, file().pool(0));
      PlaceFolders();
    }
    try {
      if (run_ && options_.use != Use::kCancel) CheckRun();
    } catch (const Error& error) {
      ReportAccess(error.findings());
    }
    result_.has_errors = observer_.has_errors();
    return std::move(result_);
  }

 private:
  const JobFile& file() const { return result_.file; }

  void Report(const Field& field, Severity severity, std::string code, std::string_view cause,
              std::string fix) {
    observer_.Report({field.Fault(severity, std::move(code), cause, std::move(fix))});
  }

  // Returns whether all was in reach.
  bool ReportAccess(Findings findings, const Field& blamed = {}) {
    bool is_reached = true;
    for (Finding& finding : findings) {
      const bool is_far = IsOutOfReach(finding);
      if (blamed)
        finding =
            blamed.Fault(finding.severity, finding.code, "cannot be used: " + finding.message, finding.fix);
      if (!is_far) continue;
      is_reached = false;
      finding = {kWarning, "job-not-checked", finding.where,
                 finding.message + "; so what is there has not been checked",
                 finding.fix +
                     (options_.Submits() ? " To go without the check, give --allow job-not-checked." : "")};
    }
    observer_.Report(findings);
    return is_reached;
  }

  void PlaceFolders() {
    const std::string root = StagingRoot(options_, file());
    const std::string& typed = options_.typed.options.model_dir;
    model_dir_ = options_.Submits() && !typed.empty()
                     ? Field{Field::Kind::kText, "", "the folder", "--model_dir", typed}
                     : FlagValue(args_, "--model_dir");
    result_.model_dir = RemoteFolder(model_dir_ ? model_dir_.text : "model", root);
    for (const Field& folder : {model_dir_, FlagValue(args_, "--checkpoint_dir")}) {
      if (folder.text.empty() || IsRemote(folder.text)) continue;
      if (!RemoteFolder(folder.text, "root").empty()) {
        local_.push_back(folder);
        continue;
      }
      Report(folder, kError, "job-local-path",
             "is on the cloud machine's own disk, which is lost when the job ends",
             "Write gs://BUCKET/FOLDER.");
      result_.model_dir = model_dir_.text;
    }
    if (model_dir_ || options_.Submits() || args_.items.size() == 1) return;
    const bool has_default = !root.empty();
    Report(args_, has_default ? kAdvice : kWarning, has_default ? "job-rewritten" : "job-args",
           fmt::format("have no --model_dir, which train needs; boxwright submit gives it {}",
                       has_default ? result_.model_dir : "a folder under --staging"),
           "For gcloud, add --model_dir=gs://BUCKET/FOLDER.");
  }

  // Whether the job's own config can be read here. If not, that is reported.
  bool FindConfig(const Field& config) {
    if (IsOnFileServer(config.text) && !Exists(config.text)) {
      Report(config, kWarning, "job-not-checked", "is on a file server, so it has not been checked",
             "Check a copy of it, or give --allow job-not-checked.");
      return false;
    }
    const std::string& path = run_->options.config_path;
    try {
      for (const std::string& place : {path, JoinPath(ParentFolder(options_.job_file), path)}) {
        if (!IsFile(place)) continue;
        result_.config_path = place;
        return true;
      }
    } catch (const Error& error) {
      ReportAccess(error.findings(), config);
      return false;
    }
    const bool may_be_in_image = !IsRemote(path) && IsAbsolute(path);
    const std::optional<std::string> nearest =
        IsRemote(path)
            ? std::nullopt
            : config::NearestPath(path, config::PathKind::kFile, {std::filesystem::current_path()});
    Report(config, kError, may_be_in_image ? "job-local-path" : "job-config-not-found",
           may_be_in_image ? "is a local path, and there is no such file here"
                           : "names a config that does not exist",
           (nearest ? "Did you mean " + *nearest + "?" : "Correct the path.") +
               (may_be_in_image ? " If it is inside your image, give --allow job-local-path." : ""));
    return false;
  }

  void ChooseConfig() {
    const Field own = ConfigArgument(args_);
    const std::string& typed = options_.typed.options.config_path;
    // submit sends the typed one in its place.
    if (own && !(options_.Submits() && !typed.empty()) && FindConfig(own)) {
      if (!IsRemote(result_.config_path)) local_.push_back(own);
      if (!typed.empty() && Exists(typed) &&
          ReadFile(typed, 1 << 20) != ReadFile(result_.config_path, 1 << 20)) {
        Report(own, kWarning, "job-config-differs",
               fmt::format("is not the same as {}, which is checked in its place", typed),
               "To check the job's own, leave the config out of this command.");
      }
    }
    if (!typed.empty()) result_.config_path = typed;
    if (own || !typed.empty() || !file().RunsBoxwright()) return;
    if (Exists(std::string(kConfigFileName))) {
      result_.config_path = kConfigFileName;
      observer_.Say("The job names no config, so the pipeline.config of the working folder is taken.");
    } else {
      Report(args_, args_.items.size() == 1 ? kAdvice : kError, "job-no-config",
             "name no config, so only the job's file is checked",
             "Add --pipeline_config_path=gs://... to them, or name the config in this command.");
    }
  }

  // The folder in which a run to resume is looked for, or "".
  std::string FolderOfRun() {
    const std::string& typed = options_.typed.options.model_dir;
    std::string folder = options_.Submits() || typed.empty() ? result_.model_dir : typed;
    if (folder.empty() || (folder != typed && !IsRemote(folder))) return "";
    try {
      resumes_ = starting_files_.Resumable(folder) != nullptr;
      return folder;
    } catch (const Error& error) {
      ReportAccess(error.findings(), model_dir_);
      return "";
    }
  }

  // A job that names no bucket has plainly yet to be staged. In one that does, a local path is a slip.
  void ReportLocalPaths() {
    if (options_.Submits()) return;
    bool names_bucket = IsRemote(model_dir_.text) || IsRemote(ConfigArgument(args_).text) ||
                        !StagingRoot(options_, file()).empty();
    for (const NamedFile& named : result_.job ? NamedFiles(*result_.job) : std::vector<NamedFile>()) {
      if (!IsRemote(named.path.text)) local_.push_back(named.path);
      names_bucket = names_bucket || (IsRemote(named.path.text) && !named.path.text.starts_with("hf:"));
    }
    Tally tally;
    for (const Field& path : local_) {
      tally.Add(
          path.Fault(names_bucket ? kWarning : kAdvice, "job-local-path",
                     "is a local path, which the cloud machine will not have",
                     "boxwright submit copies such files to --staging and rewrites the paths. For gcloud, "
                     "copy them yourself and write gs://BUCKET/..."));
    }
    observer_.Report(tally.Grouped());
  }

  void FindScored(const std::string& choice) {
    const bool is_path = choice != "latest" && choice != "best";
    if (is_path && !IsRemote(choice)) {
      return Report(FlagValue(args_, "--checkpoint"), kError, "job-local-path",
                    "is a local path, which the cloud machine will not have",
                    "Copy it to a bucket, and write gs://BUCKET/...");
    }
    try {
      if (is_path || IsRemote(result_.model_dir)) ChooseCheckpoint(result_.model_dir, choice, observer_);
    } catch (const Error& error) {
      ReportAccess(error.findings(), model_dir_);
    }
  }

  void CheckRun() {
    ChooseConfig();
    if (run_->scored) FindScored(*run_->scored);
    run_->options.model_dir = FolderOfRun();
    const Purpose purpose = !run_->trains                                                   ? Purpose::kEval
                            : resumes_                                                      ? Purpose::kResume
                            : options_.use == Use::kPlan || run_->options.eval_every_n == 0 ? Purpose::kTrain
                                                                                            : Purpose::kCheck;
    if (!result_.config_path.empty())
      result_.job =
          InspectJob(result_.config_path, run_->config_override, purpose, !IsRemote(result_.config_path));
    ReportLocalPaths();
    if (!result_.job) return;
    Job& job = *result_.job;
    if (const std::string saved = JoinPath(ParentFolder(result_.config_path), "boxwright.toml");
        !IsRemote(saved) && Exists(saved)) {
      observer_.Report({{kAdvice, "flag-no-effect", saved, "its flags do not apply to a cloud job",
                         "Put those that should into the job's args."}});
    }
    if (options_.use == Use::kPlan || std::ranges::any_of(job.findings, IsOutOfReach)) {
      if (!ReportAccess(job.findings) || HasErrors(job.findings)) return;
    } else if (!CheckData(purpose)) {
      return;
    }
    if (job.eval_input && run_->sample_1_of_n_eval_examples)
      job.eval_input->sample_1_of_n_examples = *run_->sample_1_of_n_eval_examples;
    if (!run_->trains) return;
    const Findings fit = JudgeFit(file(), job, run_->options, observer_);
    observer_.Report(fit);
    if (!HasErrors(fit)) Forecast();
  }

  bool CheckData(Purpose purpose) {
    CheckOptions options = {
        .out = options_.out, .scores = run_->options.eval_every_n != 0, .judges_memory = false};
    if (!run_->options.model_dir.empty()) options.model_dir = run_->options.model_dir;
    std::ranges::copy_if(run_->allowed, std::back_inserter(options.allowed),
                         [](const std::string& code) { return !code.starts_with("job-"); });
    const std::optional<CheckResult> checked =
        CheckJob(*result_.job, purpose, options, starting_files_, observer_);
    if (checked) result_.data_sets = checked->data_sets;
    return checked && !HasErrors(checked->findings);
  }

  void Forecast() {
    const bool is_asked = options_.use == Use::kPlan;
    const PlanOptions options = {run_->options, WorkersOf(file(), run_->options), !is_asked};
    // A GPU's speed cannot be told from this machine's cores.
    const bool is_timed = options.cloud && !options.cloud->gpu;
    try {
      if (options.cloud && (is_asked || (is_timed && !observer_.has_errors())))
        result_.plan = MakePlan(*result_.job, options, observer_);
    } catch (const Error& error) {
      if (is_asked || error.findings().front().code != "out-of-memory") throw;
      Report(FleetOf(file().job).machine_type, kAdvice, "job-time",
             "has no forecast of time, since this machine has too little memory to try the job",
             "Run boxwright plan --job on a larger one.");
    }
    observer_.Report(JudgeTime(file(), *result_.job, run_->options.limits,
                               result_.plan && is_timed ? result_.plan->forecast.time : TimeForecast()));
  }

  const CloudOptions& options_;
  Assessor observer_;
  CheckedJob result_;
  std::optional<RunArguments> run_;
  Field args_, model_dir_;
  std::vector<Field> local_;  // The paths that submit would stage.
  StartingFiles starting_files_;
  bool resumes_ = false;
};

}  // namespace

CheckedJob CheckCloudJob(const CloudOptions& options, const ArgumentReader& reader, Observer& observer) {
  return CloudChecker(options, observer).Run(reader);
}

std::string RemoteFolder(const std::string& folder, const std::string& root) {
  if (IsRemote(folder)) return folder;
  const std::filesystem::path path = std::filesystem::path(folder).lexically_normal();
  const bool leaves = path.empty() || path.is_absolute() || *path.begin() == "." || *path.begin() == ".." ||
                      folder.starts_with('~') || folder.contains(':');
  return leaves || root.empty() ? "" : JoinPath(root, path.string());
}

std::string StagingRoot(const CloudOptions& options, const JobFile& file) {
  return options.staging.value_or(file.job["jobSpec"]["baseOutputDirectory"]["outputUriPrefix"].text);
}

}  // namespace boxwright::cloud
