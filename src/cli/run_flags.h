#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include "cli/arguments.h"
#include "cli/idle_flags.h"
#include "cli/validators.h"
#include "storage/system/environment.h"

namespace boxwright::cli {

// The flags of train, eval and detect, and those that other commands share with them.
struct RunArguments {
  Arguments& common;
  TrainOptions train;
  ScoreOptions score;
  DetectOptions detect;
  MachineOptions machine;
  std::string model_dir, precision;
  std::vector<std::string> overrides;
  std::optional<std::string> memory, gpu_memory;
  std::optional<int64_t> steps;
  bool use_tpu = false;
};

inline void AddThreadsAndJson(CLI::App& app, RunArguments& run) {
  app.add_option("--threads", run.machine.threads, "How many to use (the cores that are allowed)")
      ->transform(Within(1, 4096, "a whole number from 1 to 4096"));
  app.add_flag("--json", "Print the result as one JSON document")->disable_flag_override();
}

inline void AddOverride(CLI::App& app, RunArguments& run) {
  app.add_option("--config_override", run.overrides,
                 "Protobuf text that is merged over the config; may be repeated")
      ->take_all()
      ->allow_extra_args(false);
}

inline void AddCommon(CLI::App& app, RunArguments& run) {
  AddOverride(app, run);
  AddThreadsAndJson(app, run);
  app.add_option("--memory", run.memory, "The most to use, such as 4G (what is available)")
      ->type_name("SIZE");
  app.add_option("--precision", run.precision, "auto is f32, or that of the run that is resumed")
      ->check(CLI::IsMember({"auto", "f32", "bf16"}));
  app.add_option("--device", run.common.gpu.device, "auto is cuda if there is a GPU; torch-cpu is for tests")
      ->check(CLI::IsMember(std::vector<std::string>(kDeviceChoices.begin(), kDeviceChoices.end())));
  app.add_option("--gpu_memory", run.gpu_memory, "The most to use of a GPU's (what is free)")
      ->type_name("SIZE");
  app.add_option("--instruction_set", run.machine.instruction_set,
                 "amx, avx512_bf16, avx512, avx2 or baseline (the best there is)")
      ->check(CLI::IsMember({"amx", "avx512_bf16", "avx512", "avx2", "baseline"}).description(""));
  app.add_flag("--profile", run.common.profile, "Print time, share of peak and memory by phase and layer");
  if (app.get_option_no_throw("--seed") == nullptr) app.add_option("--seed", run.train.seed, kNoEffect);
}

inline CLI::Option* AddConfig(CLI::App& app, RunArguments& run) {
  CLI::Option* config =
      app.add_option("config,--pipeline_config_path", run.common.config_path, "The pipeline.config");
  app.add_option("--num_train_steps", run.steps, "The step at which training ends (the config's num_steps)")
      ->transform(AtLeast(1));
  app.add_option("--allow", run.common.allowed,
                 "Go on despite the errors in the data that have this code; may be repeated")
      ->type_name("CODE")
      ->delimiter(',')
      ->take_all()
      ->allow_extra_args(false);
  return config->transform(Path());
}

inline void AddJob(CLI::App& app, RunArguments& run, const std::string& about_model_dir) {
  AddConfig(app, run);
  app.add_option("--model_dir", run.model_dir, about_model_dir)->transform(Path());
  app.add_option("--checkpoint_dir", run.score.checkpoint_dir,
                 "Only score: each new checkpoint of this folder, until the last step")
      ->transform(Path(true));
  app.add_option("--eval_timeout", run.score.timeout_seconds, "Seconds to wait for a new checkpoint (3600)")
      ->transform(Within(0.0, HUGE_VAL, "a number of seconds"));
  app.add_option("--sample_1_of_n_eval_examples", run.common.sample_1_of_n_eval_examples,
                 "Score every nth photo")
      ->transform(AtLeast(1));

  app.add_flag("--use_tpu,!--nouse_tpu", run.use_tpu, "Only false")->group(kOriginalsFlags);
  app.add_option("--num_workers", run.train.workers.count,
                 "How many share each batch: those of the cluster, or else this many on this machine")
      ->transform(Within(1, kMostWorkers, fmt::format("a whole number from 1 to {}", kMostWorkers)));
  for (const char* name : {"--tpu_name", "--sample_1_of_n_eval_on_train_examples"})
    app.add_option(name, kNoEffect)->group(kOriginalsFlags);
  app.add_flag("--eval_on_train_data,!--noeval_on_train_data", kNoEffect)->group(kOriginalsFlags);
  AddLoggingFlags(app);
}

inline void AddTrain(CLI::App& app, RunArguments& run) {
  AddJob(app, run, "The folder for checkpoints and events; a run that is there is resumed");
  app.add_option("--checkpoint_every_n", run.train.checkpoint_every_n,
                 "Steps between saves (1000); at most ten minutes pass")
      ->transform(AtLeast(1));
  app.add_option("--eval_every_n", run.train.eval_every_n,
                 "Steps between evaluations (as --checkpoint_every_n); 0: never")
      ->transform(AtLeast(0));
  app.add_option("--time", run.train.limits.seconds,
                 "Train for this long, such as 10m; the schedule is fitted to it")
      ->transform(Seconds())
      ->type_name("TIME");
  app.add_option("--patience", run.train.limits.patience,
                 "End after this many evaluations with no better score")
      ->transform(AtLeast(1));
  app.add_option("--seed", run.train.seed,
                 "Decides the starting weights, the order of photos and the augmentation (0)")
      ->transform(AtLeast(0));
  app.add_option("--worker_wait", run.train.workers.wait_seconds,
                 "Seconds to wait for all the workers to start (1800)")
      ->transform(Within(1.0, 1e6, "from 1 to 1000000 seconds"));
  app.add_option("--worker_timeout", run.train.workers.timeout_seconds,
                 "Seconds of silence after which a worker is lost (30); being busy is not silence")
      ->transform(Within(2.0, 1e6, "from 2 to 1000000 seconds"));
  app.add_flag("--record_summaries,!--norecord_summaries", run.train.record_pictures,
               "Whether TensorBoard is shown training photos (true)");
  AddCommon(app, run);
}

inline void AddEval(CLI::App& app, RunArguments& run) {
  AddJob(app, run, "The folder whose latest checkpoint is scored, and which gets the events");
  app.add_option("--checkpoint", run.score.checkpoint, "latest, best, or the path of one (latest)")
      ->transform(Path())
      ->excludes("--checkpoint_dir");
  app.add_option("--checkpoint_every_n", kNoEffect)->group(kOriginalsFlags);
  app.add_flag("--record_summaries,!--norecord_summaries", kNoEffect)->group(kOriginalsFlags);
  AddCommon(app, run);
}

inline void AddDetect(CLI::App& app, RunArguments& run) {
  app.add_option("photos", run.detect.paths, "Photos, or folders of photos")->required()->take_all();
  app.add_option("--model_dir", run.model_dir, "The folder of a training run, or of an exported model")
      ->transform(Path());
  app.add_option("--pipeline_config_path", run.common.config_path, "The config, if it is not in that folder")
      ->transform(Path());
  app.add_option("--checkpoint", run.detect.checkpoint, "best, latest, or the path of one (best)")
      ->transform(Path());
  app.add_option("--min_score", run.detect.min_score, "The lowest score to report (0.3)")
      ->transform(Within(0.0, 1.0, "a number from 0 to 1"));
  app.add_option("--out", run.detect.out, "A folder for the photos with their boxes drawn")
      ->transform(Path());
  AddCommon(app, run);
}

inline void ReportIdleFlags(const RunArguments& run, const FlagJudge& judge, bool trains, bool has_job_file) {
  const CLI::App& command = judge.typed;
  judge.Idle(true, {"--tpu_name"}, "there are no TPUs");
  judge.Idle(true, {"--eval_on_train_data", "--sample_1_of_n_eval_on_train_examples"},
             "the original ignores it too");
  judge.Idle(
      !trains,
      {"--checkpoint_every_n", "--eval_every_n", "--record_summaries", "--seed", "--time", "--patience"},
      "nothing is trained");
  judge.Idle(!trains && run.train.workers.count > 1, {"--num_workers"}, "one process scores");
  judge.Idle(!trains || command.get_name() == "plan", {"--worker_wait", "--worker_timeout"},
             "no workers are started");
  judge.Idle(command.get_name() == "plan", {"--checkpoint_dir", "--allow", "--profile"},
             "plan only forecasts training");
  judge.Idle(command.get_name() == "plan" && has_job_file, {"--device", "--gpu_memory"},
             "the job's file names the GPU");
  judge.Idle(command.get_name() == "plan", {"--patience"}, "plan forecasts a run to its end");
  judge.Idle(command.get_name() == "check", {"--profile", "--device", "--gpu_memory"}, "nothing is run");
  judge.Idle(!run.score.checkpoint_dir && FirstSetting({"CLUSTER_SPEC", "TF_CONFIG"}).empty(),
             {"--eval_timeout"}, "only --checkpoint_dir waits for checkpoints");
  judge.Idle(command.get_name() == "eval" && !run.score.checkpoint_dir, {"--num_train_steps"},
             "only the latest checkpoint is scored");
  judge.Idle(trains && run.train.eval_every_n == 0, {"--sample_1_of_n_eval_examples", "--patience"},
             "--eval_every_n is 0");
}

}  // namespace boxwright::cli
