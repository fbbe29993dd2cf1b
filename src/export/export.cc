#include "export/export.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <utility>

#include "export/onnx.h"
#include "export/saved_model.h"
#include "storage/files.h"
#include "storage/writers.h"
#include "train/best_checkpoint.h"
#include "train/divergence.h"
#include "train/model_folder.h"
#include "train/trained_model.h"

namespace boxwright {
namespace {

using exporting::Inference;
using exporting::InputType;

constexpr const char* kWeightsName = "checkpoint";
constexpr std::array kNames = {"saved_model", "model.onnx", "model.tflite", "model_int8.tflite"};

void RequireExportable(const Job& job, const ExportOptions& options) {
  Findings faults;
  const auto refuse = [&](bool is_wrong, std::string where, const char* cause, const char* fix) {
    if (is_wrong) faults.push_back({Severity::kError, "export-unsupported", std::move(where), cause, fix});
  };
  const bool has_onnx = options.formats.contains(ExportFormat::kOnnx);
  const bool has_tflite =
      options.formats.contains(ExportFormat::kTflite) || options.formats.contains(ExportFormat::kTfliteInt8);
  const bool is_ssd = std::holds_alternative<SsdSettings>(job.model.detector);
  const auto* two_stages = std::get_if<FasterRcnnSettings>(&job.model.detector);
  const Resizer& resizer = job.model.resizer;
  const std::string resizer_place = ModelPlace(job, "image_resizer");
  refuse(has_tflite && !is_ssd, "--format", "TFLite's detection op is for SSD and EfficientDet alone",
         "Give --format onnx or saved_model.");
  refuse(has_tflite && is_ssd && resizer.kind != Resizer::Kind::kFixedShape, resizer_place,
         "TFLite needs a fixed_shape_resizer",
         "Give one with --config_override, or --format onnx or saved_model.");
  refuse(!has_tflite && (two_stages == nullptr || two_stages->pyramid) && !resizer.FixedSize(), resizer_place,
         "an exported model with several maps needs an input of one size, for its anchors",
         "Set pad_to_max_dimension: true with --config_override.");
  refuse(has_onnx && resizer.method == ResizeMethod::kArea, resizer_place, "ONNX cannot resize by AREA",
         "Set resize_method: BILINEAR with --config_override, or give --format saved_model.");
  refuse(has_onnx && options.input_type != InputType::kImage && options.input_type != InputType::kFloatImage,
         "--input_type", "ONNX takes pixels, not encoded photos",
         "Give image_tensor or float_image_tensor, or --format saved_model.");
  ThrowIfErrors(faults);
}

// Only an earlier export of ours is overwritten.
void RequireFreeFolder(const ExportOptions& options) {
  const std::string weights = JoinPath(options.out, kWeightsName);
  const bool is_ours = HasJobFiles(options.out) && !IsFile(weights);
  std::vector<std::string> paths = {weights, LabelsPath(options.out)};
  for (const ExportFormat format : options.formats) paths.push_back(PathOf(format, options.out));
  if (const auto taken = std::ranges::find_if(paths, Exists); !is_ours && taken != paths.end()) {
    throw Error("export-folder", *taken, "it would be overwritten, and is not from an export of Boxwright's",
                "Give --output_directory a new folder.");
  }
}

std::string LabelLines(const Job& job) {
  std::string lines;
  for (int id = 1; id <= job.model.num_classes; ++id) {
    std::string name = job.labels.NameOf(id);
    std::ranges::replace_if(name, [](char c) { return c == '\n' || c == '\r'; }, ' ');
    lines += name + '\n';
  }
  return lines;
}

Findings LeftOver(const ExportOptions& options) {
  Findings findings;
  for (int index = 0; index < std::ssize(kNames); ++index) {
    const auto format = static_cast<ExportFormat>(index);
    if (options.formats.contains(format) || !Exists(PathOf(format, options.out))) continue;
    findings.push_back({Severity::kWarning, "export-left-over", PathOf(format, options.out),
                        "it is from an earlier export, and may have other weights or labels",
                        "Remove it, or name its format in --format too."});
  }
  return findings;
}

}  // namespace

std::string PathOf(ExportFormat format, const std::string& out) {
  return JoinPath(out, kNames.at(std::to_underlying(format)));
}

std::string LabelsPath(const std::string& out) { return JoinPath(out, "labels.txt"); }

std::vector<std::string> Export(const Job& job, const std::string& config_path, const ExportOptions& options,
                                Observer& observer) {
  RequireExportable(job, options);
  RequireFreeFolder(options);
  const CheckpointReader checkpoint(ChooseCheckpoint(options.model_dir, options.checkpoint, observer));
  if (IsFolder(options.model_dir)) observer.Report(CompareWithRun(job, options.model_dir));
  TrainedModel model(job, checkpoint, options.machine, observer);
  if (!AreFinite(model.weights())) {
    throw Error("weights-not-finite", checkpoint.prefix(), "some of its weights are NaN or infinite",
                "Name an earlier checkpoint with --checkpoint.");
  }
  const Inference inference(model.runner().detector(), model.weights(), job.model.resizer);
  std::optional<exporting::Calibration> calibration;
  if (options.formats.contains(ExportFormat::kTfliteInt8))
    calibration = Calibrate(inference, model.weights(), job.train_input, model.rig(), observer);
  if (observer.ShouldStop()) return {};

  // First, since they mark the folder as ours.
  SaveJobFiles(job, config_path, options.out);
  const std::string labels = LabelLines(job);
  std::vector<std::string> files;
  for (const ExportFormat format : options.formats) {
    const std::string& path = files.emplace_back(PathOf(format, options.out));
    if (format == ExportFormat::kSavedModel) {
      WriteSavedModel(inference, options.input_type, path);
    } else if (format == ExportFormat::kOnnx) {
      WriteFile(path, OnnxFile(inference, options.input_type, labels));
    } else {
      const bool is_int8 = format == ExportFormat::kTfliteInt8;
      WriteFile(path,
                TfliteFile(inference, options.tflite, is_int8 ? &calibration.value() : nullptr, labels));
    }
  }
  WriteFile(files.emplace_back(LabelsPath(options.out)), labels);
  SaveWeights(files.emplace_back(JoinPath(options.out, kWeightsName)), model.rig().graph(), model.weights(),
              ReadRunRecord(checkpoint));
  files.push_back(ConfigOfModel(options.out));
  observer.Report(LeftOver(options));
  return files;
}

}  // namespace boxwright
