#include "cli/guidance.h"

#include <fmt/format.h>

#include <map>

#include "base/overloaded.h"
#include "base/shell_word.h"
#include "storage/system/path.h"

namespace boxwright::cli {
namespace {

std::string Training(const std::string& config, const std::string& model_dir) {
  return fmt::format("boxwright train {} --model_dir {}", ShellWord(config),
                     ShellWord(model_dir.empty() ? JoinPath(ParentFolder(config), "model") : model_dir));
}

std::string Detecting(const std::string& model_dir) {
  return fmt::format("boxwright detect --model_dir {} PHOTOS --out drawn", ShellWord(model_dir));
}

}  // namespace

std::string ExamplesOf(const std::string& command) {
  static const std::map<std::string, std::string> kExamples = {{"", R"(
  boxwright init photos --out job --time 10m
  boxwright train job/pipeline.config --model_dir job/model
  boxwright detect --model_dir job/model new-photos --out drawn)"},
                                                               {"init", R"(
  boxwright init photos --out job
  boxwright init photos --annotations labels.json --out job --time 2h
  boxwright init photos --out job --model faster_rcnn_resnet50 --time 8h)"},
                                                               {"convert", R"(
  boxwright convert --images photos --annotations labels --output train.record
  boxwright convert --images photos --annotations boxes.csv --output train.record --eval_output eval.record)"},
                                                               {"check", R"(
  boxwright check pipeline.config
  boxwright check pipeline.config --out samples
  boxwright check --job job.yaml)"},
                                                               {"plan", R"(
  boxwright plan pipeline.config
  boxwright plan pipeline.config --memory 4G --threads 2)"},
                                                               {"train", R"(
  boxwright train pipeline.config --model_dir model
  boxwright train pipeline.config --model_dir model --time 1h --eval_every_n 200 --patience 5)"},
                                                               {"eval", R"(
  boxwright eval pipeline.config --model_dir model
  boxwright eval pipeline.config --model_dir model --checkpoint best
  boxwright eval pipeline.config --model_dir model --checkpoint_dir model)"},
                                                               {"export", R"(
  boxwright export --model_dir model --out exported --format saved_model,onnx
  boxwright export --model_dir model --out exported --format tflite_int8 --max_detections 25
  boxwright export pipeline.config --trained_checkpoint_dir model --output_directory exported)"},
                                                               {"detect", R"(
  boxwright detect --model_dir model photo.jpg
  boxwright detect --model_dir model photos --min_score 0.5 --out drawn)"},
                                                               {"submit", R"(
  boxwright submit --job job.yaml --dry_run
  boxwright submit pipeline.config --job job.yaml --staging gs://bucket/staging)"}};
  return "Examples:" + kExamples.at(command);
}

std::string NextStep(const Arguments& arguments) {
  const std::string& config = arguments.config_path;
  return std::visit(
      Overloaded{[](const InitOptions& init) {
                   return Training(JoinPath(init.out, std::string(kConfigFileName)), "");
                 },
                 [](const ConvertOptions&) {
                   return std::string("name the records in a pipeline.config, and run boxwright check on it");
                 },
                 [&](const CheckOptions&) { return "boxwright plan " + ShellWord(config); },
                 [&](const PlanOptions& plan) { return Training(config, plan.model_dir); },
                 [](const TrainOptions& train) { return Detecting(train.model_dir); },
                 [](const ScoreOptions& score) {
                   if (score.checkpoint != "latest" && score.checkpoint != "best")
                     return std::string("look at the report");
                   return Detecting(score.checkpoint_dir.value_or(score.model_dir));
                 },
                 [](const ExportOptions&) { return std::string("run it from your own program"); },
                 [](const DetectOptions& detect) {
                   return detect.out ? "look at the photos in " + *detect.out
                                     : "add --out drawn, to see the boxes";
                 }},
      arguments.command);
}

std::string NextCloudStep(const Arguments& arguments, const std::string& model_dir) {
  using Use = cloud::CloudOptions::Use;
  const auto& [options, submit] = arguments.cloud.value();
  if (options.use == Use::kDryRun) return "run it without --dry_run, to start the job";
  if (options.use == Use::kCancel) return "run it with --again in place of --cancel, to start the job anew";
  if (options.use == Use::kSubmit) return (submit.waits ? "" : "once it has ended, ") + Detecting(model_dir);
  const std::string config = arguments.config_path.empty() ? "" : ShellWord(arguments.config_path) + " ";
  return fmt::format("boxwright submit {}--job {} --dry_run", config, ShellWord(options.job_file));
}

}  // namespace boxwright::cli
