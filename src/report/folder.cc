#include "report/folder.h"

#include <algorithm>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "report/page.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "storage/writers.h"

template <typename T>
struct nlohmann::adl_serializer<std::optional<T>> {
  static void to_json(json& out, const std::optional<T>& value) { out = value ? json(*value) : json(); }
  static void from_json(const json& in, std::optional<T>& value) {
    value = in.is_null() ? std::nullopt : std::optional(in.get<T>());
  }
};

namespace boxwright {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Size, height, width)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Box, ymin, xmin, ymax, xmax)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Object, box, class_id)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Detection, box, class_id, score)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(MarkedBox, verdict, object, detection)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Metric, tag, value)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(CocoClassScores, class_id, boxes, average_precision, average_precision_50,
                                   average_recall_100)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Counts, objects, detections, hits)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Review::Cell, labelled, detected, count)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Review::Photo, position, where, marks)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Review, all, classes, level, verdicts, confusion, worst)

namespace report {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scores::Picture, size, jpeg_base64)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scores, step, checkpoint, photos, metrics, per_class, names, review,
                                   pictures)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Costs::Part, name, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Costs, step, last_step, untimed_steps, seconds, memory, forecast_bytes,
                                   peak_bytes, allowed_bytes)

namespace {

constexpr std::string_view kScoresName = ".boxwright-scores.json";
constexpr std::string_view kCostsName = ".boxwright-costs.json";
// Room for 50,000 classes.
constexpr int64_t kMostBytes = 64 << 20;

void Write(const nlohmann::json& json, const std::string& path) {
  WriteFile(path, json.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
}

template <typename T>
std::optional<T> Read(const std::string& path) {
  try {
    return nlohmann::json::parse(ReadFile(path, kMostBytes)).get<T>();
  } catch (const Error&) {
    return std::nullopt;
  } catch (const nlohmann::json::exception&) {
    return std::nullopt;
  }
}

bool IsFree(const std::string& path) {
  if (!Exists(path)) return true;
  const InputFile file(path);
  return file.Read(0, std::min<int64_t>(file.size(), std::ssize(kPageStart))) == kPageStart;
}

}  // namespace

void Keep(const Scores& scores, const std::string& model_dir) {
  Write(scores, JoinPath(model_dir, kScoresName));
}

void Keep(const Costs& costs, const std::string& model_dir) { Write(costs, JoinPath(model_dir, kCostsName)); }

std::optional<Scores> KeptScores(const std::string& model_dir) {
  return Read<Scores>(JoinPath(model_dir, kScoresName));
}

std::optional<Costs> KeptCosts(const std::string& model_dir) {
  return Read<Costs>(JoinPath(model_dir, kCostsName));
}

void RemoveKept(const std::string& model_dir) {
  for (const std::string_view name : {kScoresName, kCostsName}) Remove(JoinPath(model_dir, name));
}

std::string WritePage(const Report& report, const std::string& model_dir) {
  for (const std::string_view name : {"report.html", "boxwright-report.html"}) {
    if (std::string path = JoinPath(model_dir, name); IsFree(path)) {
      WriteFile(path, Page(report));
      return path;
    }
  }
  throw Error("report-not-written", model_dir,
              "report.html and boxwright-report.html are both files of your own", "Rename one of them.");
}

}  // namespace report
}  // namespace boxwright
