#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "base/error.h"
#include "config/text/places.h"
#include "data/input_settings.h"
#include "detection/label_map.h"
#include "engine/settings.h"
#include "models/settings.h"

namespace boxwright {

// The names of the config and the label map in a model folder.
inline constexpr std::string_view kConfigFileName = "pipeline.config";
inline constexpr std::string_view kLabelMapFileName = "label_map.pbtxt";
// Beside a config.
inline constexpr std::string_view kFlagsFileName = "boxwright.toml";

// Decides which parts of a config are read, and so which files must exist.
enum class Purpose {
  kTrain,   // All. Missing evaluation files are a warning, and leave `eval_input` empty.
  kCheck,   // All, and every file must be there.
  kResume,  // As kTrain, but the starting weights may be gone.
  kEval,    // Not the training input, the optimiser's method and schedule, or the starting weights.
  kDetect,  // Nor the evaluation. A label_map.pbtxt beside the config comes before the one it names.
};

// A pipeline.config as plain settings. Those that the purpose does not read keep their defaults.
struct Job {
  ModelSettings model;
  TrainSettings train;
  InputSettings train_input;
  std::optional<InputSettings> eval_input;  // Always there for kEval.
  EvalSettings eval;
  LabelMap labels;             // If the config names no label map: "class 1", "class 2"...
  std::string label_map_text;  // `labels` as a file.
  std::string resolved_text;   // With the override merged, and the paths that were read made absolute.
  Findings findings;           // From LoadJob, warnings and advice alone.
  bool has_sound_model = false;
  config::Places places{""};  // Where each field was written.
};

// Where a field of the model, such as "image_resizer", was written.
std::string ModelPlace(const Job& job, std::string_view path);

// Throws an Error with all findings if any is an error. Codes: config-encoding, config-syntax,
// config-unknown-field, config-unknown-value, config-missing, config-value, config-not-built,
// config-file-not-found, those of LoadLabelMap, and those of storage.
Job LoadJob(const std::string& path, std::string_view override_text, Purpose purpose);

// Reads on past all faults but those that stop the parser, so that further ones can be looked for. A job
// that is to run on another machine does not have this one's working folder.
Job InspectJob(const std::string& path, std::string_view override_text, Purpose purpose,
               bool uses_working_folder = true);

// From a config that need hold nothing but train_config.optimizer.
OptimizerSettings LoadOptimizer(const std::string& path);

}  // namespace boxwright
