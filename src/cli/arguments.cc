#include "cli/arguments.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <CLI/CLI.hpp>
#include <algorithm>
#include <cmath>
#include <set>
#include <sstream>

#include "base/spelling.h"
#include "cli/cloud_flags.h"
#include "cli/completion.h"
#include "cli/convert_flags.h"
#include "cli/export_flags.h"
#include "cli/guidance.h"
#include "cli/idle_flags.h"
#include "cli/init_flags.h"
#include "cli/saved_flags.h"
#include "cli/validators.h"
#include "storage/environment.h"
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
    AddTrain(*app_.add_subcommand("train", "Train a detector, or resume a run"));
    AddEval(*app_.add_subcommand("eval", "Score a checkpoint"));
    AddDetect(*app_.add_subcommand("detect", "Find objects in photos"));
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
    arguments_.threads = machine_.ThreadCount();
    if (command().get_name() == "convert") {
      arguments_.command = convert_;
      return std::move(arguments_);
    }
    if (command().get_name() == "init") {
      init_.machine = machine_;
      arguments_.command = init_;
      return std::move(arguments_);
    }
    const FlagJudge judge = {typed.command(), arguments_.findings};
    if (steps_) overrides_.push_back(fmt::format("train_config {{ num_steps: {} }}", *steps_));
    arguments_.config_override = fmt::to_string(fmt::join(overrides_, "\n"));
    if (command().get_name() == "export") {
      JudgeExportFlags(export_, judge);
      export_.options.machine = machine_;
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
      if (model_dir_.empty() && !plans)
        throw Error(std::string(kUsageCode), "", "--model_dir is required", SeeHelp());
    }
    judge.NotBuilt(use_tpu_, "--use_tpu", "training on TPUs", "Leave it out to train on the CPU.");
    const bool trains =
        (command().get_name() == "train" && !score_.checkpoint_dir) || command().get_name() == "submit";
    ReportIdleFlags(judge, trains || plans);
    machine_.precision = PrecisionNamed(precision_);
    if (memory_) machine_.memory_bytes = ParseBytes(*memory_, "--memory");
    if (!checks) SettleDevice();
    arguments_.eval_timeout = score_.timeout_seconds;
    train_.limits.most_steps = steps_;
    train_.config_path = arguments_.config_path;
    const auto choose = [&](auto options) {
      if (!model_dir_.empty()) options.model_dir = model_dir_;
      options.machine = machine_;
      arguments_.command = std::move(options);
    };
    if (trains) {
      choose(train_);
    } else if (plans) {
      choose(PlanOptions{train_});
    } else if (checks) {
      choose(check_);
    } else if (command().get_name() == "detect") {
      choose(detect_);
    } else {
      choose(score_);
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
    AddThreadsAndJson(app);
  }

  void AddExport(CLI::App& app) {
    app.add_option("config,--pipeline_config_path", arguments_.config_path,
                   "The pipeline.config (the one in the run's folder)")
        ->transform(Path());
    AddExportFlags(app, export_);
    AddOverride(app);
    AddThreadsAndJson(app);
  }

  void AddConvert(CLI::App& app) {
    AddConvertFlags(app, convert_);
    AddThreadsAndJson(app);
  }

  void AddCheck(CLI::App& app) {
    AddConfig(app)->description("The pipeline.config (the one in the working folder)");
    app.add_option("--model_dir", model_dir_, "The folder that will be trained into")->transform(Path());
    app.add_option("--out", check_.out,
                   "A folder for samples as the network will see them, and for faulty photos")
        ->transform(Path());
    AddCloudCheckFlags(app, cloud_);
    AddCommon(app);
  }

  void AddPlan(CLI::App& app) {
    AddTrain(app);
    AddCloudPlanFlags(app, cloud_);
  }

  void AddSubmit(CLI::App& app) {
    AddConfig(app)->description("The pipeline.config (the one in the job's args)");
    app.add_option("--model_dir", model_dir_, "The folder to train into (the one in the job's args)");
    AddOverride(app);
    AddSubmitFlags(app, cloud_);
  }

  void AddTrain(CLI::App& app) {
    AddJob(app, "The folder for checkpoints and events; a run that is there is resumed");
    app.add_option("--checkpoint_every_n", train_.checkpoint_every_n,
                   "Steps between saves (1000); at most ten minutes pass")
        ->transform(AtLeast(1));
    app.add_option("--eval_every_n", train_.eval_every_n,
                   "Steps between evaluations (as --checkpoint_every_n); 0: never")
        ->transform(AtLeast(0));
    app.add_option("--time", train_.limits.seconds,
                   "Train for this long, such as 10m; the schedule is fitted to it")
        ->transform(Seconds())
        ->type_name("TIME");
    app.add_option("--patience", train_.limits.patience,
                   "End after this many evaluations with no better score")
        ->transform(AtLeast(1));
    app.add_option("--seed", train_.seed,
                   "Decides the starting weights, the order of photos and the augmentation (0)")
        ->transform(AtLeast(0));
    app.add_option("--worker_wait", train_.workers.wait_seconds,
                   "Seconds to wait for all the workers to start (1800)")
        ->transform(Within(1.0, 1e6, "from 1 to 1000000 seconds"));
    app.add_option("--worker_timeout", train_.workers.timeout_seconds,
                   "Seconds of silence after which a worker is lost (30); being busy is not silence")
        ->transform(Within(2.0, 1e6, "from 2 to 1000000 seconds"));
    app.add_flag("--record_summaries,!--norecord_summaries", train_.record_pictures,
                 "Whether TensorBoard is shown training photos (true)");
    AddCommon(app);
  }

  void AddEval(CLI::App& app) {
    AddJob(app, "The folder whose latest checkpoint is scored, and which gets the events");
    app.add_option("--checkpoint", score_.checkpoint, "latest, best, or the path of one (latest)")
        ->transform(Path())
        ->excludes("--checkpoint_dir");
    app.add_option("--checkpoint_every_n", kNoEffect)->group(kOriginalsFlags);
    app.add_flag("--record_summaries,!--norecord_summaries", kNoEffect)->group(kOriginalsFlags);
    AddCommon(app);
  }

  void AddDetect(CLI::App& app) {
    app.add_option("photos", detect_.paths, "Photos, or folders of photos")->required()->take_all();
    app.add_option("--model_dir", model_dir_, "The folder of a training run, or of an exported model")
        ->transform(Path());
    app.add_option("--pipeline_config_path", arguments_.config_path,
                   "The config, if it is not in that folder")
        ->transform(Path());
    app.add_option("--checkpoint", detect_.checkpoint, "best, latest, or the path of one (best)")
        ->transform(Path());
    app.add_option("--min_score", detect_.min_score, "The lowest score to report (0.3)")
        ->transform(Within(0.0, 1.0, "a number from 0 to 1"));
    app.add_option("--out", detect_.out, "A folder for the photos with their boxes drawn")->transform(Path());
    AddCommon(app);
  }

  CLI::Option* AddConfig(CLI::App& app) {
    CLI::Option* config =
        app.add_option("config,--pipeline_config_path", arguments_.config_path, "The pipeline.config");
    app.add_option("--num_train_steps", steps_, "The step at which training ends (the config's num_steps)")
        ->transform(AtLeast(1));
    app.add_option("--allow", arguments_.allowed,
                   "Go on despite the errors in the data that have this code; may be repeated")
        ->type_name("CODE")
        ->delimiter(',')
        ->take_all()
        ->allow_extra_args(false);
    return config->transform(Path());
  }

  void AddJob(CLI::App& app, const std::string& about_model_dir) {
    AddConfig(app);
    app.add_option("--model_dir", model_dir_, about_model_dir)->transform(Path());
    app.add_option("--checkpoint_dir", score_.checkpoint_dir,
                   "Only score: each new checkpoint of this folder, until the last step")
        ->transform(Path(true));
    app.add_option("--eval_timeout", score_.timeout_seconds, "Seconds to wait for a new checkpoint (3600)")
        ->transform(Within(0.0, HUGE_VAL, "a number of seconds"));
    app.add_option("--sample_1_of_n_eval_examples", arguments_.sample_1_of_n_eval_examples,
                   "Score every nth photo")
        ->transform(AtLeast(1));

    app.add_flag("--use_tpu,!--nouse_tpu", use_tpu_, "Only false")->group(kOriginalsFlags);
    app.add_option("--num_workers", train_.workers.count,
                   "How many share each batch: those of the cluster, or else this many on this machine")
        ->transform(Within(1, kMostWorkers, fmt::format("a whole number from 1 to {}", kMostWorkers)));
    for (const char* name : {"--tpu_name", "--sample_1_of_n_eval_on_train_examples"})
      app.add_option(name, kNoEffect)->group(kOriginalsFlags);
    app.add_flag("--eval_on_train_data,!--noeval_on_train_data", kNoEffect)->group(kOriginalsFlags);
    AddLoggingFlags(app);
  }

  void AddThreadsAndJson(CLI::App& app) {
    app.add_option("--threads", machine_.threads, "How many to use (the cores that are allowed)")
        ->transform(Within(1, 4096, "a whole number from 1 to 4096"));
    app.add_flag("--json", "Print the result as one JSON document")->disable_flag_override();
  }

  void AddOverride(CLI::App& app) {
    app.add_option("--config_override", overrides_,
                   "Protobuf text that is merged over the config; may be repeated")
        ->take_all()
        ->allow_extra_args(false);
  }

  void AddCommon(CLI::App& app) {
    AddOverride(app);
    AddThreadsAndJson(app);
    app.add_option("--memory", memory_, "The most to use, such as 4G (what is available)")->type_name("SIZE");
    app.add_option("--precision", precision_, "auto is f32, or that of the run that is resumed")
        ->check(CLI::IsMember({"auto", "f32", "bf16"}));
    app.add_option("--device", arguments_.gpu.device,
                   "auto is cuda if there is a GPU; torch-cpu is for tests")
        ->check(CLI::IsMember(std::vector<std::string>(kDeviceChoices.begin(), kDeviceChoices.end())));
    app.add_option("--gpu_memory", gpu_memory_, "The most to use of a GPU's (what is free)")
        ->type_name("SIZE");
    app.add_option("--instruction_set", machine_.instruction_set,
                   "amx, avx512_bf16, avx512, avx2 or baseline (the best there is)")
        ->check(CLI::IsMember({"amx", "avx512_bf16", "avx512", "avx2", "baseline"}).description(""));
    app.add_flag("--profile", arguments_.profile, "Print time, share of peak and memory by phase and layer");
    if (app.get_option_no_throw("--seed") == nullptr) app.add_option("--seed", train_.seed, kNoEffect);
  }

  void ReportIdleFlags(const FlagJudge& judge, bool trains) const {
    const CLI::App& command = judge.typed;
    judge.Idle(true, {"--tpu_name"}, "there are no TPUs");
    judge.Idle(true, {"--eval_on_train_data", "--sample_1_of_n_eval_on_train_examples"},
               "the original ignores it too");
    judge.Idle(
        !trains,
        {"--checkpoint_every_n", "--eval_every_n", "--record_summaries", "--seed", "--time", "--patience"},
        "nothing is trained");
    judge.Idle(!trains && train_.workers.count > 1, {"--num_workers"}, "one process scores");
    judge.Idle(!trains || command.get_name() == "plan", {"--worker_wait", "--worker_timeout"},
               "no workers are started");
    judge.Idle(command.get_name() == "plan", {"--checkpoint_dir", "--allow", "--profile"},
               "plan only forecasts training");
    judge.Idle(command.get_name() == "plan" && HasJobFile(), {"--device", "--gpu_memory"},
               "the job's file names the GPU");
    judge.Idle(command.get_name() == "plan", {"--patience"}, "plan forecasts a run to its end");
    judge.Idle(command.get_name() == "check", {"--profile", "--device", "--gpu_memory"}, "nothing is run");
    judge.Idle(!score_.checkpoint_dir && FirstSetting({"CLUSTER_SPEC", "TF_CONFIG"}).empty(),
               {"--eval_timeout"}, "only --checkpoint_dir waits for checkpoints");
    judge.Idle(command.get_name() == "eval" && !score_.checkpoint_dir, {"--num_train_steps"},
               "only the latest checkpoint is scored");
    judge.Idle(trains && train_.eval_every_n == 0, {"--sample_1_of_n_eval_examples", "--patience"},
               "--eval_every_n is 0");
  }

  // With what is for the CPU alone, auto is the CPU. So is the plan of a cloud job, which scales our cores'
  // pace.
  void SettleDevice() {
    GpuRequest& gpu = arguments_.gpu;
    if (gpu_memory_) gpu.memory_bytes = ParseBytes(*gpu_memory_, "--gpu_memory");
    for (const std::string flag : {"--instruction_set", "--profile", "--job"}) {
      const CLI::Option* option = command().get_option_no_throw(flag);
      if (option == nullptr || option->empty()) continue;
      if (gpu.device != "auto" && gpu.device != "cpu")
        throw Error(std::string(kUsageCode), flag, "does not go with --device " + gpu.device,
                    "Leave one out.");
      gpu.device = "cpu";
    }
  }

  static int64_t ParseBytes(const std::string& text, const std::string& flag) {
    double number = 0;
    std::string unit;
    std::istringstream in(text);
    in >> number >> unit;
    unit = CLI::detail::to_lower(unit);
    const size_t power = unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit[0]);
    const double bytes = std::ldexp(number, 10 * static_cast<int>(power + 1));
    if (power == std::string::npos || !std::set<std::string>{"", "b", "i", "ib"}.contains(unit.substr(1)) ||
        !in.eof() || !(bytes >= 1 && bytes < static_cast<double>(kLargest))) {
      throw Error(std::string(kUsageCode), flag, fmt::format("\"{}\" is not a size", text),
                  "Write a number and a unit, such as 800M or 1.5G.");
    }
    return static_cast<int64_t>(bytes);
  }

  CLI::App app_;
  bool reads_job_;
  Arguments arguments_;
  CloudArguments cloud_;
  InitOptions init_;
  ConvertOptions convert_;
  CheckOptions check_;
  TrainOptions train_;
  ScoreOptions score_;
  DetectOptions detect_;
  ExportArguments export_;
  MachineOptions machine_;
  std::string model_dir_, precision_;
  std::vector<std::string> overrides_;
  std::optional<std::string> memory_, gpu_memory_;
  std::optional<int64_t> steps_;
  bool use_tpu_ = false;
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
