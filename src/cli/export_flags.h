#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <string>
#include <vector>

#include "cli/idle_flags.h"
#include "cli/validators.h"
#include "export/export.h"

namespace boxwright::cli {

struct ExportArguments {
  ExportOptions options;
  bool wants_side_inputs = false;
  bool wants_keypoints = false;
};

inline constexpr std::initializer_list<const char*> kFlagsOfOtherModels = {
    "--side_input_shapes", "--side_input_types", "--side_input_names", "--keypoint_label_map_path"};

// Those that export alone has. Most are from the original's two exporters.
inline void AddExportFlags(CLI::App& app, ExportArguments& arguments) {
  ExportOptions& options = arguments.options;
  using exporting::InputType;
  static const std::map<std::string, ExportFormat> kFormats = {{"saved_model", ExportFormat::kSavedModel},
                                                               {"onnx", ExportFormat::kOnnx},
                                                               {"tflite", ExportFormat::kTflite},
                                                               {"tflite_int8", ExportFormat::kTfliteInt8}};
  static const std::map<std::string, InputType> kInputs = {
      {"image_tensor", InputType::kImage},
      {"float_image_tensor", InputType::kFloatImage},
      {"encoded_image_string_tensor", InputType::kEncodedImage},
      {"tf_example", InputType::kExample}};
  app.add_option("--trained_checkpoint_dir,--model_dir", options.model_dir, "The folder of a training run")
      ->required()
      ->transform(Path());
  app.add_option("--output_directory,--out", options.out, "The folder for the models and their labels")
      ->required()
      ->transform(Path());
  app.add_option_function<std::vector<std::string>>(
         "--format",
         [&](const std::vector<std::string>& names) {
           options.formats.clear();
           for (const std::string& name : names) options.formats.insert(kFormats.at(name));
         },
         "One or more, with commas (saved_model)")
      ->delimiter(',')
      ->take_all()
      ->allow_extra_args(false)
      ->transform(CLI::IsMember(kFormats, CLI::ignore_case));
  app.add_option("--checkpoint", options.checkpoint, "best, latest, or the path of one (best)")
      ->transform(Path());
  app.add_option_function<std::string>(
         "--input_type", [&](const std::string& name) { options.input_type = kInputs.at(name); },
         "What a SavedModel or an ONNX model is given (image_tensor)")
      ->transform(CLI::IsMember(kInputs, CLI::ignore_case));
  app.add_option("--max_detections,--ssd_max_detections", options.tflite.max_detections,
                 "The most that a TFLite model gives (10)")
      ->transform(Within(1, 100'000, "a whole number from 1 to 100000"));
  app.add_flag("--ssd_use_regular_nms,!--nossd_use_regular_nms", options.tflite.use_regular_nms,
               "TFLite suppresses each class apart, as detect does, and not all together");

  for (const char* name : kFlagsOfOtherModels) app.add_option(name, kNoEffect)->group(kOriginalsFlags);
  app.add_flag("--centernet_include_keypoints,!--nocenternet_include_keypoints", arguments.wants_keypoints,
               "Only false")
      ->group(kOriginalsFlags);
  app.add_flag("--use_side_inputs,!--nouse_side_inputs", arguments.wants_side_inputs, "Only false")
      ->group(kOriginalsFlags);
  AddLoggingFlags(app);
}

inline void JudgeExportFlags(const ExportArguments& arguments, const FlagJudge& judge) {
  using enum ExportFormat;
  const auto has = [&](auto... formats) { return (arguments.options.formats.contains(formats) || ...); };
  judge.NotBuilt(arguments.wants_side_inputs, "--use_side_inputs", "a model with side inputs");
  judge.NotBuilt(arguments.wants_keypoints, "--centernet_include_keypoints", "a model with keypoints");
  judge.Idle(true, kFlagsOfOtherModels, "there are neither side inputs nor keypoints");
  judge.Idle(!has(kTflite, kTfliteInt8), {"--max_detections", "--ssd_use_regular_nms"},
             "it is for --format tflite");
  judge.Idle(!has(kSavedModel, kOnnx), {"--input_type"}, "a TFLite model takes resized pixels");
}

}  // namespace boxwright::cli
