#include "cli/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <set>

#include "base/spelling.h"
#include "cli/cloud_flags.h"
#include "cli/completion.h"
#include "cli/convert_flags.h"
#include "cli/export_flags.h"
#include "cli/guidance.h"
#include "cli/idle_flags.h"
#include "cli/init_flags.h"
#include "cli/run_flags.h"
#include "cli/saved_flags.h"
#include "cli/validators.h"
#include "storage/files.h"

namespace boxwright::cli {
namespace {

// Two of the original's spellings that CLI11 would misread: in "--use_tpu true" the word would pass for a
// file's name, and "--model_dir=" would take the next word as its value.
std::vector<std::string> Respelled(std::span<const std::string> words) {
  static const std::set<std::string> kSwitches = {
      "--use_tpu",     "--record_summaries",    "--eval_on_train_data", "--alsologtostderr",
      "--logtostderr", "--ssd_use_regular_nms", "--use_side_inputs",    "--centernet_include_keypoints"};
  static const std::set<std::string> kValues = {"true", "false", "True", "False"};
  std::vector<std::string> respelled;
  for (const std::string& word : words) {
    if (!respelled.empty() && kSwitches.contains(respelled.back()) && kValues.contains(word)) {
      respelled.back() += "=" + word;
    } else if (word.starts_with("--") && word.find('=') == word.size() - 1) {
      respelled.insert(respelled.end(), {word.substr(0, word.size() - 1), ""});
    } else {
      respelled.push_back(word);
    }
  }
  return respelled;
}

class Parser {
 public:
  explicit Parser(bool reads_job = false)
      : app_("Trains, scores and runs object detectors from the TensorFlow Object Detection API's files.",
             "boxwright"),
        reads_job_(reads_job) {
    app_.set_version_flag("--version", "boxwright " BOXWRIGHT_VERSION);
    app_.add_option_function<std::string>(
            "--completion",
            [this](const std::string& shell) { throw CLI::CallForVersion(Completion(shell), 0); },
            "Print the script that completes commands and flags in this shell")
        ->check(CLI::IsMember({"bash", "zsh", "fish"}))
        ->trigger_on_parse();
    app_.require_subcommand(1);
    // As in the original, a flag that is given twice keeps its later value.
    app_.option_defaults()->multi_option_policy(CLI::MultiOptionPolicy::TakeLast);
    AddInit(*app_.add_subcommand("init", "Make a job from a folder of labelled photos"));
    AddConvert(*app_.add_subcommand("convert", "Turn labelled photos into TFRecords"));
    AddCheck(*app_.add_subcommand("check", "Find what would make a job fail or learn little"));
    AddPlan(*app_.add_subcommand("plan", "Forecast the memory and time of training; takes train's flags"));
    AddTrain(*app_.add_subcommand("train", "Train a detector, or resume a run"), run_);
    AddEval(*app_.add_subcommand("eval", "Score a checkpoint"), run_);
    AddDetect(*app_.add_subcommand("detect", "Find objects in photos"), run_);
    AddExport(*app_.add_subcommand("export", "Write a detector as a SavedModel, for ONNX or for TFLite"));
    AddSubmit(*app_.add_subcommand("submit", "Check a cloud job, start it on Vertex AI and follow it"));
    for (CLI::App* app : app_.get_subcommands({})) app->footer(ExamplesOf(app->get_name()));
    app_.footer(ExamplesOf(""));
    app_.get_formatter()->enable_footer_formatting(false);
  }

  // `source` is the file that is to blame for a wrong word, if one is.
  std::optional<Help> Parse(std::span<const std::string> words, const std::string& source = "") {
    std::vector<std::string> reversed = Respelled(words);
    std::ranges::reverse(reversed);
    try {
      app_.parse(reversed);
      if (command().get_name() == "check" && arguments_.config_path.empty() && !HasJobFile())
        arguments_.config_path = kConfigFileName;
    } catch (const CLI::CallForHelp&) {
      return Help{app_.help()};
    } catch (const CLI::CallForVersion& version) {
      return Help{std::string(version.what()) + "\n"};
    } catch (const CLI::ParseError& error) {
      if (app_.get_subcommands().empty() && app_.count("--completion") == 0) {
        throw Error(std::string(kUsageCode), "",
                    words.empty() ? "a command is needed" : fmt::format("\"{}\" is not a command", words[0]),
                    Suggest(words.empty() ? "" : words[0], CommandNames()) + " See boxwright --help.");
      }
      throw Error(std::string(kUsageCode), source, error.what(), SeeHelp());
    }
    return std::nullopt;
  }

  // The boxwright.toml beside the config, if there is one.
  std::optional<std::string> FlagsFile() const {
    if (HasJobFile()) return std::nullopt;
    if (arguments_.config_path.empty()) return std::nullopt;
    std::string path = JoinPath(ParentFolder(arguments_.config_path), kFlagsFileName);
    return IsFile(path) ? std::optional(std::move(path)) : std::nullopt;
  }

  // As words. One file serves all commands, so those of the others are passed over.
  std::vector<std::string> FlagsIn(const std::string& path) const {
    std::vector<std::string> words;
    for (const auto& [name, value] : ReadSavedFlags(path)) {
      const auto takes = [&](const CLI::App* app) {
        return app->get_option_no_throw("--" + name) != nullptr;
      };
      if (name == "json" || name == "help" || name == "checkpoint_dir" ||
          app_.get_subcommands(takes).empty()) {
        throw Error(std::string(kUsageCode), path,
                    fmt::format("\"{}\" is not a flag that can be saved", name),
                    "Write each flag without its dashes, as in: threads = 4");
      }
      if (takes(&command())) words.push_back(fmt::format("--{}={}", name, value));
    }
    return words;
  }

  std::vector<std::string> FlagsOf(const std::string& name) const {
    std::vector<std::string> flags;
    for (const CLI::Option* option : app_.get_subcommand(name)->get_options()) {
      for (const std::string& flag : option->get_lnames()) {
        if (flag != "help") flags.push_back("--" + flag);
      }
    }
    return flags;
  }

  // `typed` has parsed the command line alone.
  Arguments Finish(const Parser& typed) && {
    arguments_.threads = run_.machine.ThreadCount();
    if (command().get_name() == "convert") {
      arguments_.command = convert_;
      return std::move(arguments_);
    }
    if (command().get_name() == "init") {
      init_.machine = run_.machine;
      arguments_.command = init_;
      return std::move(arguments_);
    }
    const FlagJudge judge = {typed.command(), arguments_.findings};
    if (run_.steps) run_.overrides.push_back(fmt::format("train_config {{ num_steps: {} }}", *run_.steps));
    arguments_.config_override = fmt::to_string(fmt::join(run_.overrides, "\n"));
    if (command().get_name() == "export") {
      JudgeExportFlags(export_, judge);
      export_.options.machine = run_.machine;
      arguments_.command = export_.options;
      return std::move(arguments_);
    }
    const bool checks = command().get_name() == "check";
    const bool plans = command().get_name() == "plan";
    if (HasJobFile()) {
      arguments_.cloud = cloud_;
    } else if (!reads_job_ && !checks) {
      if (arguments_.config_path.empty() && command().get_name() != "detect")
        throw Error(std::string(kUsageCode), "", "the config, or --pipeline_config_path, is required",
                    SeeHelp());
      if (run_.model_dir.empty() && !plans)
        throw Error(std::string(kUsageCode), "", "--model_dir is required", SeeHelp());
    }
    judge.NotBuilt(run_.use_tpu, "--use_tpu", "training on TPUs", "Leave it out to train on the CPU.");
    const bool trains =
        (command().get_name() == "train" && !run_.score.checkpoint_dir) || command().get_name() == "submit";
    ReportIdleFlags(run_, judge, trains || plans, HasJobFile());
    run_.machine.precision = PrecisionNamed(run_.precision);
    if (run_.memory) run_.machine.memory_bytes = ParseBytes(*run_.memory, "--memory");
    if (!checks) SettleDevice();
    arguments_.eval_timeout = run_.score.timeout_seconds;
    run_.train.limits.most_steps = run_.steps;
    run_.train.config_path = arguments_.config_path;
    const auto choose = [&](auto options) {
      if (!run_.model_dir.empty()) options.model_dir = run_.model_dir;
      options.machine = run_.machine;
      arguments_.command = std::move(options);
    };
    if (trains) {
      choose(run_.train);
    } else if (plans) {
      choose(PlanOptions{run_.train});
    } else if (checks) {
      choose(check_);
    } else if (command().get_name() == "detect") {
      choose(run_.detect);
    } else {
      choose(run_.score);
    }
    return std::move(arguments_);
  }

 private:
  const CLI::App& command() const { return *app_.get_subcommands().front(); }
  bool HasJobFile() const { return !cloud_.options.job_file.empty(); }
  std::vector<std::string> CommandNames() const {
    std::vector<std::string> names;
    for (const CLI::App* app : app_.get_subcommands({})) names.push_back(app->get_name());
    return names;
  }
  std::string Completion(const std::string& shell) const {
    std::map<std::string, std::vector<std::string>> flags;
    for (const std::string& name : CommandNames()) flags[name] = FlagsOf(name);
    return CompletionScript(shell, flags);
  }
  std::string SeeHelp() const {
    return fmt::format("See boxwright {}--help.",
                       app_.get_subcommands().empty() ? "" : command().get_name() + " ");
  }

  void AddInit(CLI::App& app) {
    AddInitFlags(app, init_);
    AddThreadsAndJson(app, run_);
  }

  void AddExport(CLI::App& app) {
    app.add_option("config,--pipeline_config_path", arguments_.config_path,
                   "The pipeline.config (the one in the run's folder)")
        ->transform(Path());
    AddExportFlags(app, export_);
    AddOverride(app, run_);
    AddThreadsAndJson(app, run_);
  }

  void AddConvert(CLI::App& app) {
    AddConvertFlags(app, convert_);
    AddThreadsAndJson(app, run_);
  }

  void AddCheck(CLI::App& app) {
    AddConfig(app, run_)->description("The pipeline.config (the one in the working folder)");
    app.add_option("--model_dir", run_.model_dir, "The folder that will be trained into")->transform(Path());
    app.add_option("--out", check_.out,
                   "A folder for samples as the network will see them, and for faulty photos")
        ->transform(Path());
    AddCloudCheckFlags(app, cloud_);
    AddCommon(app, run_);
  }

  void AddPlan(CLI::App& app) {
    AddTrain(app, run_);
    AddCloudPlanFlags(app, cloud_);
  }

  void AddSubmit(CLI::App& app) {
    AddConfig(app, run_)->description("The pipeline.config (the one in the job's args)");
    app.add_option("--model_dir", run_.model_dir, "The folder to train into (the one in the job's args)");
    AddOverride(app, run_);
    AddSubmitFlags(app, cloud_);
  }

  // With what is for the CPU alone, auto is the CPU. So is the plan of a cloud job, which scales our cores'
  // pace.
  void SettleDevice() {
    GpuRequest& gpu = arguments_.gpu;
    if (run_.gpu_memory) gpu.memory_bytes = ParseBytes(*run_.gpu_memory, "--gpu_memory");
    for (const std::string flag : {"--instruction_set", "--profile", "--job"}) {
      const CLI::Option* option = command().get_option_no_throw(flag);
      if (option == nullptr || option->empty()) continue;
      if (gpu.device != "auto" && gpu.device != "cpu")
        throw Error(std::string(kUsageCode), flag, "does not go with --device " + gpu.device,
                    "Leave one out.");
      gpu.device = "cpu";
    }
  }

  CLI::App app_;
  bool reads_job_;
  Arguments arguments_;
  CloudArguments cloud_;
  InitOptions init_;
  ConvertOptions convert_;
  CheckOptions check_;
  ExportArguments export_;
  RunArguments run_ = {arguments_};
};

}  // namespace

std::variant<Arguments, Help> ParseArguments(std::span<const std::string> words) {
  Parser typed;
  if (std::optional<Help> help = typed.Parse(words)) return *std::move(help);
  const std::optional<std::string> file = typed.FlagsFile();
  const std::vector<std::string> saved = file ? typed.FlagsIn(*file) : std::vector<std::string>();
  // The saved flags go first, so that the typed ones prevail.
  std::vector<std::string> all(words.begin(), words.end());
  all.insert(all.begin() + 1, saved.begin(), saved.end());
  Parser parser;
  parser.Parse(all, file.value_or(""));
  Arguments arguments = std::move(parser).Finish(typed);
  if (!saved.empty())
    arguments.saved_flags_note = fmt::format("Flags from {}: {}", *file, fmt::join(saved, " "));
  return arguments;
}

Arguments ParseJobArguments(std::span<const std::string> words) {
  Parser parser(true);
  if (parser.Parse(words))
    throw Error(std::string(kUsageCode), "", "they only ask for help", "Remove that flag.");
  const Parser& typed = parser;
  return std::move(parser).Finish(typed);
}

std::vector<std::string> FlagsOfTrain() { return Parser().FlagsOf("train"); }

bool WantsJson(std::span<const std::string> words) {
  return std::ranges::count(words, "--json") + std::ranges::count(words, "--json=true") > 0;
}

}  // namespace boxwright::cli
