#include "prepare/convert.h"

#include <fmt/format.h>

#include <algorithm>
#include <filesystem>
#include <set>
#include <utility>

#include "base/text.h"
#include "config/label_map_file.h"
#include "imaging/photo_files.h"
#include "prepare/class_ids.h"
#include "prepare/file_tree.h"
#include "prepare/judge_sets.h"
#include "prepare/meter.h"
#include "prepare/placement.h"
#include "prepare/record_sets.h"
#include "prepare/split.h"
#include "prepare/staged_files.h"
#include "storage/files.h"
#include "storage/writers.h"

namespace boxwright {
namespace {

std::string LabelMapPath(const ConvertOptions& options) {
  return options.label_map_path.value_or(
      std::filesystem::path(options.output).replace_filename("label_map.pbtxt"));
}

// Before any work is done, and so that a slip in the flags destroys nothing.
void RequireSafeOutputs(const ConvertOptions& options) {
  const std::set<std::string> inputs = {".xml",  ".json", ".csv",   ".tsv",   ".txt",
                                        ".yaml", ".yml",  ".names", ".pbtxt", ".config"};
  const auto real = [](const std::string& path) { return RealPath(AbsolutePath(path)); };
  std::set<std::string> used = {real(LabelMapPath(options)), real(options.source.annotations)};
  if (options.source.image_list) used.insert(real(*options.source.image_list));
  if (options.source.class_names) used.insert(real(*options.source.class_names));
  for (const std::optional<std::string>& path : {std::optional(options.output), options.eval_output}) {
    if (!path) continue;
    const std::string fix = "Give the records a file of their own, such as train.record.";
    if (IsFolder(*path) || path->ends_with('/')) throw Error("not-a-file", *path, "this is a folder", fix);
    if (!used.insert(real(*path)).second)
      throw Error("output-in-use", *path, "the command uses this file for something else too", fix);
    if (Exists(*path) && (HasPhotoExtension(*path) || inputs.contains(LowerExtension(*path))))
      throw Error("output-in-use", *path, "this file is not one of records, and would be overwritten", fix);
    StagedFiles().Stage(*path);
  }
}

class Conversion {
 public:
  Conversion(const ConvertOptions& options, ThreadPool& pool, Observer& observer)
      : options_(options), pool_(pool), observer_(observer), map_path_(LabelMapPath(options)) {}

  std::vector<DataSetSummary> Run() {
    RequireSafeOutputs(options_);
    DataSet data = ReadDataSet(options_.source, pool_, observer_);
    faults_ = data.faults;
    ResolveClasses(data);
    photos_ = PlaceBoxes(std::move(data), options_.clip_boxes, faults_, pool_, observer_);
    if (!faults_.HasErrors()) JudgeContent(options_.source, photos_, labels_, faults_);
    if (!faults_.HasErrors()) Divide();
    const Findings findings = faults_.Grouped();
    ThrowIfErrors(findings);
    observer_.Report(findings);
    Write();
    std::vector<DataSetSummary> summaries;
    summaries.reserve(sets_.size());
    for (const RecordSet& set : sets_) summaries.push_back(Summarise(set, classes_, labels_));
    return summaries;
  }

 private:
  void ResolveClasses(const DataSet& data) {
    is_map_new_ = !Exists(map_path_);
    faults_.Attempt([&] {
      if (is_map_new_) {
        labels_ = MakeLabelMap(data, faults_);
      } else {
        LabelMapFile file = LoadLabelMap(map_path_);
        labels_ = std::move(file.labels);
        for (Finding& finding : file.findings) faults_.Add(std::move(finding));
        if (!options_.label_map_path) observer_.Say("Using the label map " + map_path_ + ".");
      }
      classes_ = LookUpClasses(data, labels_, map_path_, faults_);
    });
  }

  void Divide() {
    sets_ = {{options_.output}};
    std::vector<bool> is_held(photos_.size());
    if (options_.eval_output) {
      sets_.push_back({*options_.eval_output});
      is_held = HoldOut(photos_, options_.eval_fraction, options_.seed);
    }
    for (size_t i = 0; i < photos_.size(); ++i) sets_[is_held[i] ? 1 : 0].photos.push_back(&photos_[i]);
    if (options_.eval_output) JudgeSplit(sets_[0], sets_[1], classes_, faults_);
    if (!options_.num_shards) return;
    for (RecordSet& set : sets_) {
      set.shards = static_cast<int>(std::min<int64_t>(*options_.num_shards, std::ssize(set.photos)));
      if (set.shards == options_.num_shards) continue;
      faults_.Add(
          {Severity::kWarning, "shards-too-many", set.path,
           fmt::format("it has {}, so it gets no more shards than that", Counted(*set.shards, "photo")),
           "Give --num_shards a smaller number."});
    }
  }

  void Write() {
    StagedFiles staged;
    if (is_map_new_) WriteFile(staged.Stage(map_path_), LabelMapText(labels_));
    for (const RecordSet& set : sets_) WriteRecords(set, classes_, staged, pool_, observer_);
    if (observer_.ShouldStop()) throw Stopped();
    if (is_map_new_ && Exists(map_path_)) {
      throw Error("file-changed", map_path_, "another program wrote this label map in the meantime",
                  "Run this again, to use it.");
    }
    staged.Commit();
    if (is_map_new_) {
      observer_.Say(fmt::format("Wrote the label map {}. It needs num_classes: {}.", map_path_,
                                labels_.ClassIds().back()));
    }
    for (const RecordSet& set : sets_) {
      const std::vector<std::string> stale = FindStaleFiles(set);
      for (const std::string& path : stale) Remove(path);
      if (stale.empty()) continue;
      observer_.Say(fmt::format("Removed {} of an earlier run, from {} on.",
                                Counted(std::ssize(stale), "file"), stale[0]));
    }
  }

  const ConvertOptions& options_;
  ThreadPool& pool_;
  Observer& observer_;
  std::string map_path_;
  bool is_map_new_ = false;
  Tally faults_;
  LabelMap labels_;
  std::vector<RecordClass> classes_;
  std::vector<SoundPhoto> photos_;
  std::vector<RecordSet> sets_;
};

}  // namespace

std::vector<DataSetSummary> Convert(const ConvertOptions& options, ThreadPool& pool, Observer& observer) {
  try {
    return Conversion(options, pool, observer).Run();
  } catch (const Stopped&) {
    observer.Say("Stopped. Nothing was written.");
    return {};
  }
}

}  // namespace boxwright
