#include "cli/json.h"

#include "base/arithmetic.h"
#include "train/machine.h"

namespace boxwright::cli {
namespace {

Json ToJson(const std::vector<Metric>& metrics) {
  Json json = Json::object();
  for (const Metric& metric : metrics) json[metric.tag] = metric.value.value_or(kNoFigure);
  return json;
}

}  // namespace

std::string ToText(const Json& json) { return json.dump(2, ' ', false, Json::error_handler_t::replace); }

Json ToJson(const Findings& findings) {
  Json json = Json::array();
  for (const Finding& finding : findings) {
    json.push_back({{"severity", Name(finding.severity)},
                    {"code", finding.code},
                    {"where", finding.where},
                    {"message", finding.message},
                    {"fix", finding.fix}});
  }
  return json;
}

Json ToJson(const std::vector<DataSetSummary>& data_sets) {
  Json json = Json::array();
  for (const DataSetSummary& set : data_sets) {
    Json classes = Json::object();
    for (const auto& [name, boxes] : set.boxes_per_class)
      classes[name] = classes.value(name, int64_t{0}) + boxes;
    json.push_back(
        {{"name", set.name}, {"images", set.images}, {"boxes", set.boxes}, {"boxes_per_class", classes}});
  }
  return json;
}

void AddDevice(const MachineOptions& machine, Json& document) {
  document["device"] = machine.DeviceName();
  if (machine.gpu) document["peak_gpu_arrays_mib"] = MibNeeded(machine.gpu->TakePeakBytes());
}

Json ToJson(const TrainResult& result) {
  return {{"step", result.step},
          {"total_loss", OrNull(result.total_loss)},
          {"images_per_second", OrNull(result.images_per_second)},
          {"seconds_to_first_step", OrNull(result.seconds_to_first_step)},
          {"peak_rss_mib", MibNeeded(PeakResidentBytes())},
          {"forecast_memory_mib", MibNeeded(result.forecast_bytes)},
          {"rank", result.rank},
          {"workers", result.workers},
          {"forecast_gpu_memory_mib", MibNeeded(result.forecast_gpu_bytes)},
          {"micro_batch", result.micro_batch},
          {"precision", Name(result.precision)},
          {"instruction_set", result.instruction_set},
          {"checkpoint", result.checkpoint},
          {"best",
           result.best
               ? Json{{"step", result.best->step}, {"tag", result.best->tag}, {"score", result.best->score}}
               : Json()},
          {"metrics", ToJson(result.metrics)}};
}

Json ToJson(const ScoreResult& result, const LabelMap& labels) {
  Json classes = Json::array();
  for (const CocoClassScores& scores : result.evaluation.per_class) {
    classes.push_back({{"class", labels.NameOf(scores.class_id)},
                       {"class_id", scores.class_id},
                       {"boxes", scores.boxes},
                       {"AP", OrNull(scores.average_precision)},
                       {"AP@.50IOU", OrNull(scores.average_precision_50)},
                       {"AR@100", OrNull(scores.average_recall_100)}});
  }
  return {{"step", result.step},
          {"checkpoint", result.checkpoint},
          {"photos", result.evaluation.photos},
          {"metrics", ToJson(result.evaluation.metrics)},
          {"per_class", classes}};
}

Json ToJson(const PhotoResult& result, const LabelMap& labels) {
  Json detections = Json::array();
  for (const Detection& found : result.detections) {
    detections.push_back({{"class", labels.NameOf(found.class_id)},
                          {"class_id", found.class_id},
                          {"score", found.score},
                          {"box", {found.box.ymin, found.box.xmin, found.box.ymax, found.box.xmax}}});
  }
  return {{"path", result.path},
          {"height", result.size.height},
          {"width", result.size.width},
          {"drawn", OrNull(result.drawn)},
          {"detections", detections}};
}

}  // namespace boxwright::cli
