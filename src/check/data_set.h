#pragma once

#include <memory>
#include <string>
#include <vector>

#include "check/survey.h"
#include "detection/data_set_summary.h"

namespace boxwright::check {

// The records of one reader.
class DataSet {
 public:
  // Files that are not there have been reported with the config.
  DataSet(std::string name, InputSettings input);

  const std::string& name() const { return name_; }
  const InputSettings& input() const { return input_; }
  const std::vector<std::string>& paths() const { return paths_; }
  const Survey& survey() const { return survey_; }

  // False if the observer stopped it.
  bool Read(ThreadPool& pool, Observer& observer);
  // The survey is kept in a folder, for as long as the files and the reader's settings stay as they are.
  bool Recall(const std::string& folder);
  // So is the index of records in a bucket. Recall does this too.
  void RecallIndex(const std::string& folder);
  void Remember(const std::string& folder) const;

  // The files, for a finding about them all.
  std::string Place() const;
  // "train.record, record 7 (cat.jpg)".
  std::string PlaceOf(int64_t record);
  const RecordIndex& Index();
  DataSetSummary Summary() const;

 private:
  std::string Fingerprint() const;
  std::string SurveyPath(const std::string& folder) const;
  std::string IndexPath(const std::string& folder) const;

  std::string name_;
  InputSettings input_;
  std::vector<std::string> paths_;
  std::string fingerprint_;
  Tally file_faults_;
  std::shared_ptr<const RecordIndex> index_;
  Survey survey_;
  bool recalled_ = false;
};

}  // namespace boxwright::check
