#include "check/judge_data.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <regex>
#include <set>
#include <unordered_map>

#include "base/text.h"
#include "data/augment.h"
#include "data/input_pipeline.h"
#include "imaging/lazy_image.h"
#include "storage/system/path.h"

namespace boxwright::check {
namespace {

using enum Severity;

constexpr size_t kClassesNamed = 10;
constexpr size_t kPhotosNamed = 5;
constexpr int64_t kMostPhotosForEachLabelled = 4;
constexpr int64_t kFewBoxes = 20;

// The classes that the model has, with `least` to `most` boxes.
std::vector<std::string> ClassesWith(const DataSet& set, int64_t least, int64_t most) {
  const LabelMap labels = set.input().label_map.value_or(LabelMap());
  const std::map<int, int64_t>& counts = set.survey().boxes_per_class;
  std::vector<std::string> names;
  for (const int id : labels.ClassIds()) {
    const int64_t count = counts.contains(id) ? counts.at(id) : 0;
    if (id <= set.input().num_classes && count >= least && count <= most)
      names.push_back(Shown(labels.NameOf(id)));
  }
  return names;
}

// "2 classes have no box: cat, dog".
std::string Listed(std::span<const std::string> names, std::string_view what) {
  return fmt::format("{} {}: {}{}", Counted(std::ssize(names), "class has", "classes have"), what,
                     fmt::join(names.first(std::min(names.size(), kClassesNamed)), ", "),
                     names.size() > kClassesNamed ? "..." : "");
}

Finding NoBoxes(const DataSet& set, Severity severity, std::string_view consequence) {
  return {severity, "input-no-boxes", set.Place(),
          fmt::format("none of the {} holds a usable box, so {}", Counted(set.survey().records(), "record"),
                      consequence),
          set.survey().stored_boxes > 0
              ? "Mend the faults in the boxes, and see that their classes are those of the label map and "
                "their weights above 0."
              : "Write the records again, and see that the script finds the annotations."};
}

bool HasPhotos(const DataSet& set) { return Pixels(set.survey().flattest.size) > 0; }

// Two sizes that the photos have after augmentation and resizing, if they have more than one.
std::optional<std::pair<Size, Size>> UnlikeSizes(const DataSet& train, const Resizer& resizer) {
  constexpr int kDraws = 32;
  std::optional<Size> first;
  for (const Size photo : {train.survey().flattest.size, train.survey().tallest.size}) {
    const Image blank(resizer.Resized(photo));
    for (int draw = 0; draw < kDraws; ++draw) {
      LazyImage image(blank);
      std::vector<Object> objects = {{.box = {0.4F, 0.4F, 0.6F, 0.6F}, .class_id = 1}};
      Augment(train.input().augmentations, Random(draw), image, objects);
      const Size size = resizer.Resized(image.size());
      if (first.value_or(size) != size) return std::pair(first.value_or(size), size);
      first = size;
    }
  }
  return std::nullopt;
}

Findings JudgePadding(const DataSet& train, const Job& job) {
  if (!job.has_sound_model || job.train.batch_size == 1 || job.model.resizer.FixedSize()) return {};
  const std::optional<std::pair<Size, Size>> sizes = UnlikeSizes(train, job.model.resizer);
  if (!sizes) return {};
  return {
      {kError, "resizer-no-padding", ModelPlace(job, "image_resizer.keep_aspect_ratio_resizer"),
       fmt::format(
           "the photos keep unlike shapes, such as {} x {} and {} x {}, so {} of them do not make a batch; "
           "the original stops here",
           sizes->first.height, sizes->first.width, sizes->second.height, sizes->second.width,
           job.train.batch_size),
       "Set pad_to_max_dimension: true, or use a fixed_shape_resizer. Until then Boxwright pads each batch "
       "to its "
       "largest photo, so that a photo's loss depends on the others."}};
}

}  // namespace

Findings JudgeSkipped(const DataSet& set) {
  const std::optional<Finding> excess =
      TooManyBadRecords(set.input(), set.survey().unusable_records, set.survey().records());
  return excess ? Findings{*excess} : Findings();
}

Findings FindMissingShards(const DataSet& set) {
  const std::regex shard_name(R"((.*-)(\d{5})(-of-(\d{5}).*))");
  struct Series {
    int total = 0;
    std::set<int> numbers;
  };
  std::map<std::string, Series> all;
  for (const std::string& path : set.paths()) {
    const std::string name = BaseName(path);
    if (std::smatch parts; std::regex_match(name, parts, shard_name)) {
      Series& series = all[JoinPath(ParentFolder(path), parts[1].str() + "?????" + parts[3].str())];
      series.total = std::stoi(parts[4]);
      series.numbers.insert(std::stoi(parts[2]));
    }
  }
  Findings findings;
  for (const auto& [pattern, series] : all) {
    if (std::ssize(series.numbers) >= series.total) continue;
    findings.push_back({kWarning, "input-shards-missing", pattern,
                        fmt::format("{} reads only {} of these {} shards", set.input().name,
                                    series.numbers.size(), series.total),
                        "Unless that is meant, copy the others too, and give this pattern as input_path."});
  }
  return findings;
}

Findings JudgeTrainingSet(const DataSet& train, const Job& job) {
  if (!HasPhotos(train)) return {};
  if (train.survey().boxes() == 0) return {NoBoxes(train, kError, "the model would learn to find nothing")};
  Findings findings = JudgePadding(train, job);
  if (const Survey& survey = train.survey();
      survey.photos_with_boxes * kMostPhotosForEachLabelled < survey.records()) {
    findings.push_back(
        {kWarning, "input-few-labelled", train.Place(),
         fmt::format("only {} of the {} photos have a box, and all in the others is learnt as background",
                     survey.photos_with_boxes, survey.records()),
         "See that the script found all the annotations, and leave out the photos that were never "
         "labelled."});
  }
  if (const std::vector<std::string> names = ClassesWith(train, 0, 0); !names.empty()) {
    findings.push_back({kWarning, "class-no-boxes", train.Place(), Listed(names, "no box to be learnt from"),
                        "Add photos of them, or see that the records spell them as the label map does."});
  }
  if (const std::vector<std::string> names = ClassesWith(train, 1, kFewBoxes - 1); !names.empty()) {
    findings.push_back({kAdvice, "class-few-boxes", train.Place(),
                        Listed(names, fmt::format("fewer than {} boxes", kFewBoxes)),
                        "A class is seldom learnt well from fewer than a hundred."});
  }
  return findings;
}

Findings JudgeEvaluationSet(const DataSet& eval) {
  if (!HasPhotos(eval)) return {};
  if (eval.survey().boxes() == 0) return {NoBoxes(eval, kWarning, "nothing can be scored")};
  const std::vector<std::string> names = ClassesWith(eval, 0, 0);
  if (names.empty()) return {};
  return {{kAdvice, "class-not-scored", eval.Place(), Listed(names, "no box to be scored on"),
           "Move some photos of them here from the training set."}};
}

Findings FindSharedPhotos(DataSet& train, DataSet& eval, const Job& job) {
  const std::vector<uint64_t>& hashes = eval.survey().photo_hashes;
  // The training set is the larger, so it is the other that is copied.
  std::unordered_map<uint64_t, int64_t> twins;
  for (const uint64_t hash : hashes) twins.emplace(hash, -1);
  for (int64_t record = train.survey().records() - 1; record >= 0; --record) {
    const auto twin = twins.find(train.survey().photo_hashes[record]);
    if (twin != twins.end() && twin->first != 0) twin->second = record;
  }
  int64_t shared = 0;
  std::string examples;
  for (int64_t record = 0; record < std::ssize(hashes); ++record) {
    const int64_t twin = twins.at(hashes[record]);
    if (twin < 0 || ++shared > kPhotosNamed) continue;
    const std::string there = train.PlaceOf(twin);
    const std::string here = eval.PlaceOf(record);
    examples += "\n    " + (here == there ? here : fmt::format("{} is {}", here, there));
  }
  if (shared == 0) return {};
  return {{kWarning, "eval-on-training-photos", job.places.Of("eval_input_reader[0]"),
           fmt::format(
               "{} of the {} of eval_input_reader {} also trained on, so the scores will flatter the model{}",
               shared, Counted(std::ssize(hashes), "photo"), shared == 1 ? "is" : "are", examples),
           "Keep each photo on one side. boxwright convert --eval_fraction makes such a split."}};
}

}  // namespace boxwright::check
