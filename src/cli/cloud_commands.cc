#include "cli/cloud_commands.h"

#include <fmt/format.h>

#include "base/text.h"
#include "cli/plan_report.h"
#include "cli/text.h"

namespace boxwright::cli {
namespace {

using Use = cloud::CloudOptions::Use;
using Print = std::function<void(const std::string&)>;

cloud::RunArguments RunArgumentsOf(const Arguments& arguments) {
  cloud::RunArguments run = {.trains = !std::holds_alternative<ScoreOptions>(arguments.command),
                             .config_override = arguments.config_override,
                             .sample_1_of_n_eval_examples = arguments.sample_1_of_n_eval_examples,
                             .allowed = arguments.allowed,
                             .findings = arguments.findings};
  std::visit(
      [&]<typename Options>(const Options& options) {
        if constexpr (std::derived_from<Options, TrainOptions>) {
          run.options = options;
        } else if constexpr (requires { options.model_dir; }) {
          run.options.machine = options.machine;
          run.options.model_dir = std::optional<std::string>(options.model_dir).value_or("");
        }
      },
      arguments.command);
  if (const auto* score = std::get_if<ScoreOptions>(&arguments.command);
      score != nullptr && !score->checkpoint_dir)
    run.scored = score->checkpoint;
  run.options.config_path = arguments.config_path;
  return run;
}

void ShowCheck(const cloud::CheckedJob& checked, const Console& console, Json& document, const Print& print) {
  document["datasets"] = ToJson(checked.data_sets);
  print(DataSetTable(checked.data_sets));
  if (checked.file.is_legacy) {
    document["vertex_equivalent"] = checked.file.Equivalent();
    print(fmt::format("\nThe Vertex AI equivalent, for the region {}:\n\n{}\n", checked.file.region.text,
                      checked.file.Equivalent()));
  }
  if (const std::optional<Plan>& plan = checked.plan; plan && plan->forecast.time.total) {
    print(fmt::format("On {} x {} it is estimated to take {}.\n",
                      plan->cloud->count / plan->cloud->per_machine, plan->cloud->machine.type,
                      Duration(*plan->forecast.time.total)));
  }
  print(Verdict(console.findings(), checked.data_sets.empty() ? "The config and data were not checked."
                                                              : "The job can be submitted."));
}

void Submit(const CloudArguments& cloud, const cloud::CheckedJob& checked, Console& console, Json& document,
            const Print& print) {
  const cloud::Request request = MakeRequest(cloud.options, checked, console);
  cloud::Submission submission(request, checked.file.region.text, cloud.submit, console);
  document["url"] = submission.Url();
  if (cloud.options.use != Use::kCancel) document["request"] = Json::parse(ToJsonText(request.job));
  for (const cloud::Upload& upload : request.uploads)
    document["uploads"].push_back({{"from", upload.from}, {"to", upload.to}, {"bytes", upload.bytes}});
  if (cloud.options.use == Use::kDryRun) {
    for (const cloud::Upload& upload : request.uploads)
      console.Say(fmt::format("Would copy {} to {}", upload.from, upload.to));
    console.Say("Would POST to " + submission.Url());
    print(ToJsonText(request.job) + "\n");
    return;
  }
  try {
    cloud.options.use == Use::kCancel ? submission.Cancel() : submission.Run();
  } catch (const Error& error) {
    if (error.findings().front().code == "submit-stopped") throw;
    console.Report(error.findings());
  }
  if (const std::optional<cloud::VertexJob>& job = submission.job()) {
    document["job"] = {{"name", job->name}, {"state", job->state}, {"model_dir", checked.model_dir}};
    print(fmt::format("{} {}\n", job->name, job->state));
  }
}

}  // namespace

std::string RunCloudCommand(const Arguments& arguments, Console& console, Json& document,
                            const Print& print) {
  CloudArguments cloud = arguments.cloud.value();
  cloud.options.typed = RunArgumentsOf(arguments);
  if (const auto* check = std::get_if<CheckOptions>(&arguments.command)) cloud.options.out = check->out;
  const Use use = cloud.options.use;
  if (use == Use::kCheck) document = {{"datasets", Json::array()}, {"vertex_equivalent", nullptr}};
  if (cloud.options.Submits())
    document = {{"request", nullptr}, {"uploads", Json::array()}, {"job", nullptr}};

  const cloud::ArgumentReader reader = {
      [](const std::vector<std::string>& words) { return RunArgumentsOf(ParseJobArguments(words)); },
      FlagsOfTrain()};
  const cloud::CheckedJob checked = CheckCloudJob(cloud.options, reader, console);
  if (console.ShouldStop()) return checked.model_dir;
  if (use == Use::kCheck) {
    ShowCheck(checked, console, document, print);
  } else if (use == Use::kPlan && checked.plan) {
    document = ToJson(*checked.plan);
    print(PlanTables(*checked.plan));
  } else if (use == Use::kPlan && !checked.has_errors) {
    throw Error(
        "job-no-forecast", cloud.options.job_file,
        "a forecast needs a job that trains, a config and records in reach, and a machine of known size",
        "Name the config in this command, and give an unknown machine's --threads and --memory.");
  } else if (!checked.has_errors) {
    try {
      Submit(cloud, checked, console, document, print);
    } catch (const Error& error) {
      if (error.findings().front().code != "submit-stopped") throw;
      console.Say("Stopped. No job was started or cancelled.");
    }
  }
  return checked.model_dir;
}

}  // namespace boxwright::cli
