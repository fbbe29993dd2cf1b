#pragma once

#include <CLI/CLI.hpp>
#include <map>
#include <string>
#include <vector>

#include "cli/validators.h"
#include "export/export.h"

namespace boxwright::cli {

// Those that export alone has. Most are from the original's two exporters.
inline void AddExportFlags(CLI::App& app, ExportOptions& options) {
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
}

}  // namespace boxwright::cli
