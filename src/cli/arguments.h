#pragma once

#include <optional>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "check/check.h"
#include "cloud/submit.h"
#include "export/export.h"
#include "init/init.h"
#include "plan/plan.h"
#include "prepare/convert.h"
#include "train/detecting.h"
#include "train/model_folder.h"
#include "train/scoring.h"
#include "train/training.h"

namespace boxwright::cli {

struct CloudArguments {
  cloud::CloudOptions options;
  cloud::SubmitOptions submit;
};

struct Arguments {
  std::variant<TrainOptions, ScoreOptions, DetectOptions, ConvertOptions, CheckOptions, PlanOptions,
               InitOptions, ExportOptions>
      command;
  std::string config_path;              // May be empty for `detect` and `export`.
  std::optional<CloudArguments> cloud;  // With --job, which the other flags then amend.
  std::string config_override;
  std::optional<int64_t> sample_1_of_n_eval_examples;
  std::vector<std::string> allowed;
  double eval_timeout = 0;  // For a cluster's evaluator.
  GpuRequest gpu;
  int threads = 1;
  bool profile = false;
  std::string saved_flags_note;  // Says what a boxwright.toml gave, if one was read.
  Findings findings;             // About flags that have no effect, or ask for what is not built.

  // The one that was named, or else the folder's.
  std::string ConfigOf(const std::string& model_dir) const {
    return config_path.empty() ? ConfigOfModel(model_dir) : config_path;
  }
};

// What --help or --version asks for.
struct Help {
  std::string text;
};

inline constexpr std::string_view kUsageCode = "usage";

// The words after the program's name. Throws an Error of kUsageCode.
std::variant<Arguments, Help> ParseArguments(std::span<const std::string> words);

// The args of a cloud job, which may lack the config and the model folder, and have no saved flags.
Arguments ParseJobArguments(std::span<const std::string> words);
std::vector<std::string> FlagsOfTrain();

// Known even if the other words are wrong.
bool WantsJson(std::span<const std::string> words);

}  // namespace boxwright::cli
