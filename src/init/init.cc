#include "init/init.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <map>
#include <utility>

#include "base/text.h"
#include "check/check.h"
#include "cpu/peak.h"
#include "init/config_text.h"
#include "init/gathering.h"
#include "prepare/class_lists.h"
#include "prepare/file_tree.h"
#include "prepare/judge_sets.h"
#include "prepare/meter.h"
#include "prepare/split.h"
#include "storage/files.h"
#include "storage/hub.h"
#include "storage/writers.h"

namespace boxwright {
namespace {

constexpr double kEvalFraction = 0.15;
constexpr double kMostHeld = 500;
// Crops, and a larger size that the user may try, want more pixels than the input has.
constexpr int kSidesKept = 2;
constexpr int kLeastSideKept = 800;

const std::map<Use, std::string> kSetNames = {
    {Use::kTrain, "train"}, {Use::kValidate, "eval"}, {Use::kTest, "test"}};

class Initialiser {
 public:
  Initialiser(const InitOptions& options, Observer& observer)
      : options_(options), observer_(observer), pool_(options.machine.ThreadCount()) {
    for (const auto& [use, name] : kSetNames) sets_[use].path = PathOf(name + ".record");
  }

  InitResult Run() {
    RequireFreeFolder();
    data_ = Gather(options_.source, options_.clip_boxes, pool_, observer_);
    if (!data_.faults.HasErrors()) Divide();
    const Findings findings = data_.faults.Grouped();
    ThrowIfErrors(findings);
    observer_.Report(findings);
    const Means means = {options_.seconds, cpu::MeasurePeak(pool_, Precision::kF32), FetchWeights(),
                         std::ssize(sets_[Use::kValidate].photos)};
    const Recipe recipe =
        ChooseRecipe(options_.model, Portray(sets_[Use::kTrain].photos, data_.classes), means);
    Explain(recipe.why);
    Write(recipe);
    InitResult result = {PathOf(kConfigFileName)};
    for (const auto& [use, set] : sets_) {
      result.data_sets.push_back(Summarise(set, data_.classes, data_.labels));
      result.data_sets.back().name = kSetNames.at(use);
    }
    return result;
  }

 private:
  std::string PathOf(std::string_view name) const { return JoinPath(options_.out, std::string(name)); }

  void RequireFreeFolder() const {
    std::vector<std::string> paths = {PathOf(kConfigFileName), PathOf(kLabelMapFileName),
                                      PathOf(kFlagsFileName)};
    for (const auto& [use, set] : sets_) paths.push_back(set.path);
    for (const std::string& path : paths) {
      if (Exists(path)) {
        throw Error("output-in-use", path, "this file is there already, and would be overwritten",
                    "Give --out a new folder.");
      }
    }
    StagedFiles().Stage(paths[0]);
  }

  void Divide() {
    data_.split && !options_.eval_fraction ? KeepSplit(*data_.split) : MakeSplit();
    std::erase_if(sets_,
                  [](const auto& entry) { return entry.first == Use::kTest && entry.second.photos.empty(); });
    JudgeSplit(sets_[Use::kTrain], sets_[Use::kValidate], data_.classes, data_.faults);
    if (std::ranges::all_of(sets_[Use::kTrain].photos,
                            [](const SoundPhoto* photo) { return photo->marks.empty(); })) {
      data_.faults.Add({Severity::kError, "no-boxes", options_.source.annotations,
                        "no training photo has a box",
                        "Check that the boxes were exported. --eval_fraction 0.15 makes a new split."});
    }
  }

  void KeepSplit(const GivenSplit& split) {
    for (const SoundPhoto& photo : data_.photos)
      sets_[split.uses.contains(photo.name) ? split.uses.at(photo.name) : Use::kTrain].photos.push_back(
          &photo);
    std::vector<const SoundPhoto*>& scored = sets_[Use::kValidate].photos;
    std::vector<const SoundPhoto*>& tested = sets_[Use::kTest].photos;
    if (scored.empty()) scored.swap(tested);
    observer_.Say(fmt::format("Split: yours, from {}.{}", split.source,
                              tested.empty() ? "" : " The test photos are kept apart, and decide nothing."));
  }

  void MakeSplit() {
    const auto count = static_cast<double>(data_.photos.size());
    const double fraction = options_.eval_fraction.value_or(std::min(kEvalFraction, kMostHeld / count));
    const std::vector<bool> is_held = HoldOut(data_.photos, fraction, options_.seed);
    for (size_t i = 0; i < is_held.size(); ++i)
      sets_[is_held[i] ? Use::kValidate : Use::kTrain].photos.push_back(&data_.photos[i]);
    observer_.Say(fmt::format("Split: {} of the {} photos held out, to score the detector on.",
                              sets_[Use::kValidate].photos.size(), data_.photos.size()));
  }

  bool FetchWeights() {
    try {
      FetchFromHub(std::string(options_.model.weights), observer_);
      return true;
    } catch (const Error& error) {
      if (observer_.ShouldStop()) throw Stopped();
      observer_.Report({{Severity::kWarning, "weights-not-downloaded", std::string(options_.model.weights),
                         fmt::format("the job starts from random weights, since these cannot be had: {}",
                                     error.findings().front().message),
                         "For a far better detector, run init again where there is a network."}});
      return false;
    }
  }

  void Explain(const Recipe::Reasons& why) {
    observer_.Say("Model: " + why.model);
    observer_.Say("Starting weights: " + why.weights);
    observer_.Say("Image size: " + why.size);
    observer_.Say("Anchors: " + why.anchors);
    observer_.Say("Augmentation: " + why.augmentation);
    observer_.Say("Schedule: " + why.schedule);
  }

  std::string FlagsText(const Recipe& recipe) const {
    return fmt::format(
        "# Flags for the commands that are given the pipeline.config beside this file. Typed ones prevail.\n"
        "time = \"{}\"\neval_every_n = {}\n",
        std::fmod(options_.seconds, 60) == 0 ? fmt::format("{}m", options_.seconds / 60)
                                             : fmt::format("{}s", options_.seconds),
        recipe.eval_every_n);
  }

  void Write(const Recipe& recipe) {
    StagedFiles staged;
    WriteFile(staged.Stage(PathOf(kLabelMapFileName)), LabelMapText(data_.labels));
    // The other photos stay whole, so that they are scored as `detect` would see them.
    RecordSet& train = sets_[Use::kTrain];
    train.largest_side =
        std::max(kSidesKept * std::max(recipe.size.height, recipe.size.width), kLeastSideKept);
    if (const auto shrunk =
            std::ranges::count_if(train.photos, [&](auto* photo) { return train.Shrinks(*photo); })) {
      observer_.Say(fmt::format("Records: {} scaled down to {} pixels, to be read faster in training.",
                                Counted(shrunk, "large photo"), *train.largest_side));
    }
    for (const auto& [use, set] : sets_) WriteRecords(set, data_.classes, staged, pool_, observer_);
    WriteFile(staged.Stage(PathOf(kFlagsFileName)), FlagsText(recipe));
    // A relative path would be looked for in the working folder first, which may be another job's.
    const JobFiles files = {AbsolutePath(PathOf(kLabelMapFileName)), AbsolutePath(train.path),
                            AbsolutePath(sets_[Use::kValidate].path)};
    WriteFile(staged.Stage(PathOf(kConfigFileName)),
              ConfigText(recipe, data_.labels.ClassIds().back(), files));
    if (observer_.ShouldStop()) throw Stopped();
    staged.Commit();
  }

  const InitOptions& options_;
  Observer& observer_;
  ThreadPool pool_;
  Gathered data_;
  std::map<Use, RecordSet> sets_;
};

}  // namespace

std::optional<InitResult> InitJob(InitOptions options, Observer& observer) {
  DataSource& source = options.source;
  if (source.annotations.empty()) source.annotations = source.images;
  if (IsYaml(source.images)) source.images = ParentFolder(source.images);
  std::optional<InitResult> result;
  try {
    result = Initialiser(options, observer).Run();
  } catch (const Stopped&) {
    observer.Say("Stopped. Nothing was written.");
    return std::nullopt;
  }
  Job job = InspectJob(result->config_path, "", Purpose::kCheck);
  StartingFiles files;
  CheckJob(job, Purpose::kCheck, {.machine = options.machine}, files, observer);
  return result;
}

}  // namespace boxwright
