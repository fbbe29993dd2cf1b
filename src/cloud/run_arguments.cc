#include "cloud/run_arguments.h"

#include <fmt/format.h>

#include <algorithm>

#include "base/spelling.h"
#include "base/text.h"
#include "cloud/judge_machines.h"
#include "cloud/program.h"

namespace boxwright::cloud {
namespace {

using enum Severity;

std::string NameOfFlag(const std::string& word) { return word.substr(0, word.find_first_of("= ")); }

// The parser would only say that they were not expected.
Findings FindUnknownFlags(const Field& args, const std::vector<std::string>& flags) {
  Findings findings;
  for (Field word : args.items) {
    if (!word.text.starts_with("--")) continue;
    const std::string name = NameOfFlag(word.text);
    word.written = "the argument";
    if (std::ranges::count(flags, name) == 0) {
      const bool is_folder = name == "--train_dir" || name == "--job-dir" || name == "--job_dir";
      const std::optional<std::string> meant = is_folder ? "--model_dir" : Nearest(name, flags);
      findings.push_back(
          word.Fault(kError, "job-args", "is not a flag of boxwright train",
                     meant ? "Did you mean " + *meant + "?" : "Remove it. See boxwright train --help."));
    } else if (word.text[name.size()] == ' ' || (name != "--config_override" && word.text.contains(" --"))) {
      findings.push_back(word.Fault(kError, "job-args", "holds several words, which no shell will split",
                                    "Write each flag as an item of its own, as --flag=value."));
    }
  }
  return findings;
}

Finding AtItsFlag(Finding finding, const Field& args) {
  const auto word = std::ranges::find_if(args.items, [&](const Field& one) {
    const std::string name = NameOfFlag(one.text);
    return name.starts_with("--") && (finding.where == name || finding.message.starts_with(name + ":"));
  });
  if (finding.code == "usage") finding.code = "job-args";
  if (!finding.where.empty()) finding.message = finding.where + ": " + finding.message;
  finding.message = "in the job's args, " + Shown(finding.message);
  finding.where = (word == args.items.end() ? args : *word).place;
  return finding;
}

std::optional<RunArguments> ReadPool(const Field& args, const ArgumentReader& reader, Findings& findings) {
  Findings faults = FindUnknownFlags(args, reader.flags);
  std::optional<RunArguments> run;
  try {
    if (faults.empty()) run = reader.read(args.Texts());
    for (const Finding& finding : run ? run->findings : Findings())
      faults.push_back(AtItsFlag(finding, args));
  } catch (const Error& error) {
    faults.push_back(AtItsFlag(error.findings().front(), args));
  }
  std::ranges::move(faults, std::back_inserter(findings));
  return run;
}

void JudgeAgainstMachines(const JobFile& file, const Field& pool, const Field& args, Findings& findings) {
  const Field& gpu = pool["machineSpec"]["acceleratorType"];
  const Field device = FlagValue(args, "--device");
  if (device.text == "cuda" && !gpu) {
    findings.push_back(device.Fault(kError, "job-accelerator", "needs a GPU, and the pool has none",
                                    "Add acceleratorType and acceleratorCount, or remove the flag."));
  } else if (device.text == "cpu" && gpu) {
    findings.push_back(
        device.Fault(kWarning, "job-machines-idle", "leaves the pool's GPU idle", "Remove one of the two."));
  }
  const int64_t machines = FleetOf(file.job).workers;
  if (const Field workers = FlagValue(args, "--num_workers");
      workers && machines > 1 && workers.text != std::to_string(machines)) {
    findings.push_back(workers.Fault(
        kError, "job-workers", fmt::format("contradicts the job's {} workers, counting the first", machines),
        "Remove it: the workers are counted from the cluster."));
  }
}

void CompareWithFirst(const RunArguments& first, const RunArguments& other, const Field& args,
                      Findings& findings) {
  const auto gist = [](const RunArguments& run) {
    return std::tie(run.trains, run.options.config_path, run.options.model_dir, run.config_override,
                    run.options.seed);
  };
  if (gist(first) == gist(other)) return;
  findings.push_back(args.Fault(kError, "job-workers",
                                "give the second pool another command, config, folder or seed than the first",
                                "Give all workers the same args."));
}

RunArguments Overlaid(RunArguments run, const RunArguments& typed) {
  const auto take = [](auto& value, const auto& over) {
    if (over) value = over;
  };
  const TrainOptions& over = typed.options;
  if (!typed.config_override.empty()) run.config_override += "\n" + typed.config_override;
  std::ranges::copy(typed.allowed, std::back_inserter(run.allowed));
  take(run.sample_1_of_n_eval_examples, typed.sample_1_of_n_eval_examples);
  take(run.options.eval_every_n, over.eval_every_n);
  take(run.options.seed, over.seed);
  take(run.options.limits.seconds, over.limits.seconds);
  take(run.options.limits.most_steps, over.limits.most_steps);
  take(run.options.workers.count, over.workers.count);
  take(run.options.machine.threads, over.machine.threads);
  take(run.options.machine.memory_bytes, over.machine.memory_bytes);
  take(run.options.machine.precision, over.machine.precision);
  // The job's own would limit what is timed here.
  run.options.machine.instruction_set = over.machine.instruction_set;
  if (over.checkpoint_every_n != TrainOptions().checkpoint_every_n)
    run.options.checkpoint_every_n = over.checkpoint_every_n;
  return run;
}

}  // namespace

std::optional<RunArguments> ReadRunArguments(const JobFile& file, const RunArguments& typed,
                                             const ArgumentReader& reader, Findings& findings) {
  std::optional<RunArguments> first;
  if (!file.RunsBoxwright()) first.emplace();
  for (const size_t position : file.our_pools) {
    const Field args = ExpandedArgs(file.job, file.pool(position));
    const std::optional<RunArguments> run = ReadPool(args, reader, findings);
    if (!run) continue;
    if (position == 0) first = run;
    if (position >= TrainingPools(file.job).size()) continue;
    JudgeAgainstMachines(file, file.pool(position), args, findings);
    if (position == 1 && first && file.RunsBoxwright()) CompareWithFirst(*first, *run, args, findings);
  }
  return first ? std::optional(Overlaid(*first, typed)) : std::nullopt;
}

Field ConfigArgument(const Field& args) {
  if (Field flagged = FlagValue(args, "--pipeline_config_path")) return flagged;
  // These take no value, so a bare word after one is the config.
  const std::vector<std::string> switches = {
      "--json",    "--profile",          "--alsologtostderr",   "--logtostderr",
      "--use_tpu", "--record_summaries", "--eval_on_train_data"};
  for (size_t i = 1; i < args.items.size(); ++i) {
    const std::string& before = args.items[i - 1].text;
    Field word = args.items[i];
    const bool is_value = before.starts_with("--") && !before.contains('=') && !before.starts_with("--no") &&
                          std::ranges::count(switches, before) == 0;
    if (is_value || word.text.starts_with('-') || Nearest(word.text, {"true", "false"})) continue;
    word.written = "the config";
    return word;
  }
  return {};
}

}  // namespace boxwright::cloud
