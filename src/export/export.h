#pragma once

#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/observer.h"
#include "config/job.h"
#include "export/input_type.h"
#include "export/tflite.h"
#include "train/rig.h"

namespace boxwright {

enum class ExportFormat { kSavedModel, kOnnx, kTflite, kTfliteInt8 };

struct ExportOptions {
  std::string model_dir;
  std::string out;
  std::optional<std::string> checkpoint;  // As for ChooseCheckpoint.
  std::set<ExportFormat> formats = {ExportFormat::kSavedModel};
  exporting::InputType input_type = exporting::InputType::kImage;
  exporting::TfliteOptions tflite;
  MachineOptions machine;
};

// Where a format goes, within the output folder.
std::string PathOf(ExportFormat format, const std::string& out);
std::string LabelsPath(const std::string& out);

// Returns the files and folders that it wrote, or none if it was stopped. For int8 the job must have its
// training input. Throws export-unsupported or export-folder before anything is written.
std::vector<std::string> Export(const Job& job, const std::string& config_path, const ExportOptions& options,
                                Observer& observer);

}  // namespace boxwright
