#include "check/data_set.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <limits>
#include <utility>

#include "base/random.h"
#include "check/examine.h"
#include "formats/bytes.h"
#include "storage/files.h"
#include "storage/input_file.h"

namespace boxwright::check {
namespace {

// Raise it when a survey comes to hold or find more.
constexpr int kSurveyVersion = 1;

}  // namespace

DataSet::DataSet(std::string name, InputSettings input) : name_(std::move(name)), input_(std::move(input)) {
  // Without a sound config, the classes are not judged.
  if (input_.num_classes == 0) input_.num_classes = std::numeric_limits<int>::max();
  const std::vector<float>& weights = input_.sample_from_datasets_weights;
  for (size_t i = 0; i < input_.input_paths.size(); ++i) {
    if (i < weights.size() && weights[i] == 0) continue;
    try {
      for (std::string& path : Glob(input_.input_paths[i])) paths_.push_back(std::move(path));
    } catch (const Error& error) {
      // The config's own findings tell of a path that is wrong, but an outage must not hide the files.
      if (error.findings().front().code == "cloud-unavailable") throw;
    }
  }
  // Taken before the reading, so that a file that changes during it is read again.
  Tally().Attempt([&] { fingerprint_ = Fingerprint(); });
}

std::string DataSet::Fingerprint() const {
  std::string text = fmt::format("{} {} {} {} {}\n", BOXWRIGHT_VERSION, kSurveyVersion, input_.num_classes,
                                 input_.max_number_of_boxes, input_.label_map_path);
  const LabelMap labels = input_.label_map.value_or(LabelMap());
  for (const LabelMap::Item& item : labels.items())
    text += fmt::format("{} {:?} {:?}\n", item.id, item.name, item.display_name);
  for (const std::string& path : paths_) {
    const InputFile file(path);
    text += fmt::format("{:?} {} {}\n", path, file.size(), file.ModificationTime());
  }
  return FixedBytes(Hash(text));
}

const RecordIndex& DataSet::Index() {
  if (!index_) {
    index_ = std::make_shared<RecordIndex>(paths_, file_faults_);
    if (!file_faults_.HasErrors()) input_.index = index_;
  }
  return *index_;
}

bool DataSet::Read(ThreadPool& pool, Observer& observer) {
  const RecordIndex& index = Index();
  std::optional<Survey> survey = TakeSurvey(index, input_, file_faults_, pool, observer);
  if (!survey) return false;
  survey_ = *std::move(survey);
  return true;
}

std::string DataSet::SurveyPath(const std::string& folder) const {
  return JoinPath(folder, ".boxwright-checked-" + name_);
}

std::string DataSet::IndexPath(const std::string& folder) const {
  return JoinPath(folder, ".boxwright-index-" + name_);
}

bool DataSet::Recall(const std::string& folder) {
  const std::string path = SurveyPath(folder);
  if (fingerprint_.empty() || !IsFile(path)) return false;
  std::optional<Survey> survey = LoadSurvey(fingerprint_, path);
  recalled_ = survey.has_value();
  if (survey) survey_ = *std::move(survey);
  if (recalled_) RecallIndex(folder);
  return recalled_;
}

void DataSet::RecallIndex(const std::string& folder) {
  if (fingerprint_.empty() || std::ranges::none_of(paths_, IsCloudPath) || !IsFile(IndexPath(folder))) return;
  if (std::optional<RecordIndex> index = RecordIndex::Load(paths_, fingerprint_, IndexPath(folder)))
    input_.index = index_ = std::make_shared<RecordIndex>(*std::move(index));
}

void DataSet::Remember(const std::string& folder) const {
  if (recalled_) return;
  if (input_.index && input_.index->IsWorthSaving()) input_.index->Save(fingerprint_, IndexPath(folder));
  SaveSurvey(survey_, fingerprint_, SurveyPath(folder));
}

std::string DataSet::Place() const { return fmt::to_string(fmt::join(input_.input_paths, ", ")); }

std::string DataSet::PlaceOf(int64_t record) { return PhotoPlaceOf(Index(), record); }

DataSetSummary DataSet::Summary() const {
  DataSetSummary summary = {name_, survey_.records(), survey_.boxes()};
  const LabelMap labels = input_.label_map.value_or(LabelMap());
  std::map<int, int64_t> counts = survey_.boxes_per_class;
  for (const int id : labels.ClassIds()) counts.try_emplace(id, 0);
  for (const auto& [id, count] : counts) summary.boxes_per_class.emplace_back(labels.NameOf(id), count);
  return summary;
}

}  // namespace boxwright::check
