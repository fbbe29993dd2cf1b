#include "check/survey.h"

#include <fmt/format.h>

#include <algorithm>
#include <numeric>
#include <utility>

#include "base/byte_gate.h"
#include "base/random.h"
#include "base/spelling.h"
#include "base/stopwatch.h"
#include "base/text.h"
#include "check/examine.h"
#include "storage/cloud.h"

namespace boxwright::check {
namespace {

constexpr int64_t kRecordsAtOncePerThread = 64;
constexpr int64_t kBytesAtOnce = 48 << 20;
constexpr size_t kSampledBoxes = 10'000;
constexpr size_t kMostFaulty = 500;
constexpr double kSecondsBeforeProgress = 1;

bool IsFlatter(Size a, Size b) { return int64_t{a.height} * b.width < int64_t{b.height} * a.width; }

class Surveyor {
 public:
  Surveyor(const RecordIndex& index, const InputSettings& input, Tally faults)
      : index_(index), input_(input), faults_(std::move(faults)) {
    survey_.photo_hashes.reserve(index.size());
  }

  void Add(const Examined& examined) {
    const int64_t record = survey_.records();
    survey_.photo_hashes.push_back(examined.photo_hash);
    survey_.stored_boxes += examined.stored_boxes;
    survey_.unusable_records += examined.is_usable ? 0 : 1;
    survey_.photos_with_boxes += examined.stored_boxes > 0 ? 1 : 0;
    faults_.Add(examined.faults);
    if (!examined.faults.empty() && survey_.faulty.size() < kMostFaulty)
      survey_.faulty[record] = examined.faults.Grouped().front().code;
    for (const Object& object : examined.objects) ++survey_.boxes_per_class[object.class_id];
    if (examined.photo_hash == 0) return;
    for (const Object& object : examined.objects)
      Sample({record, object.class_id, object.box.height(), object.box.width(), examined.size});
    const bool is_first = Pixels(survey_.flattest.size) == 0;
    if (is_first || IsFlatter(examined.size, survey_.flattest.size))
      survey_.flattest = {record, examined.size};
    if (is_first || IsFlatter(survey_.tallest.size, examined.size)) survey_.tallest = {record, examined.size};
    if (Pixels(examined.size) > Pixels(survey_.largest.size)) survey_.largest = {record, examined.size};
    if (input_.num_epochs > 0 && examined.id_hash != 0) ids_.emplace_back(examined.id_hash, record);
  }

  Survey Finish() && {
    FindSharedIds();
    survey_.findings = faults_.Grouped([&](Finding& finding, const std::string& name) {
      if (finding.code == "class-unknown") finding.fix = NearestClass(name) + finding.fix;
    });
    std::ranges::stable_sort(survey_.sample, {}, &Survey::SampledBox::record);
    return std::move(survey_);
  }

 private:
  // Reservoir sampling.
  void Sample(const Survey::SampledBox& box) {
    const uint64_t place = random_.Below(++offered_);
    if (survey_.sample.size() < kSampledBoxes) {
      survey_.sample.push_back(box);
    } else if (place < kSampledBoxes) {
      survey_.sample[place] = box;
    }
  }

  std::string NearestClass(const std::string& name) const {
    if (!input_.label_map) return "";
    std::vector<std::string> names;
    for (const LabelMap::Item& item : input_.label_map->items())
      names.push_back(item.name.empty() ? item.display_name : item.name);
    const std::optional<std::string> nearest = Nearest(name, names);
    return nearest ? fmt::format("The label map has \"{}\". ", Shown(*nearest)) : "";
  }

  void FindSharedIds() {
    std::ranges::sort(ids_);
    std::vector<std::pair<int64_t, int64_t>> pairs;
    for (size_t i = 1; i < ids_.size(); ++i) {
      const int64_t earlier = ids_[i - 1].second;
      const int64_t later = ids_[i].second;
      if (ids_[i - 1].first == ids_[i].first && survey_.photo_hashes[earlier] != survey_.photo_hashes[later])
        pairs.emplace_back(earlier, later);
    }
    if (pairs.empty()) return;
    const auto [earlier, later] = std::ranges::min(pairs);
    faults_.Add({Severity::kWarning, "eval-ids-shared", PhotoPlaceOf(index_, later),
                 fmt::format("its image/source_id is also that of {}, and {} in all {} an earlier one's; the "
                             "original scores only the first photo of each id",
                             PhotoPlaceOf(index_, earlier), Counted(std::ssize(pairs), "photo"),
                             pairs.size() == 1 ? "repeats" : "repeat"),
                 "Give each photo an id of its own. Boxwright scores them all, so its figures will differ."});
  }

  const RecordIndex& index_;
  const InputSettings& input_;
  Tally faults_;
  Survey survey_;
  Random random_{0};
  uint64_t offered_ = 0;
  std::vector<std::pair<uint64_t, int64_t>> ids_;  // With their records. Only scoring uses ids.
};

}  // namespace

int64_t Survey::boxes() const {
  return std::accumulate(boxes_per_class.begin(), boxes_per_class.end(), int64_t{0},
                         [](int64_t sum, const auto& of_class) { return sum + of_class.second; });
}

std::optional<Survey> TakeSurvey(const RecordIndex& index, const InputSettings& input, Tally file_faults,
                                 ThreadPool& pool, Observer& observer) {
  Surveyor surveyor(index, input, std::move(file_faults));
  ByteGate gate(kBytesAtOnce);
  const Stopwatch stopwatch;
  const int64_t at_once = kRecordsAtOncePerThread * pool.size();
  for (int64_t first = 0; first < index.size(); first += at_once) {
    std::vector<Examined> examined(std::min(at_once, index.size() - first));
    pool.ParallelFor(std::ssize(examined), [&](int64_t i, int) {
      // A record is held twice while it is parsed.
      const ByteGate::Lease lease(gate, 2 * index.Bytes(first + i));
      if (observer.ShouldStop()) return;
      index.PrefetchFrom(first + i);
      examined[i] = Examine(index, first + i, input);
      ThrowIfCloudFault(examined[i].faults.Grouped());
    });
    if (observer.ShouldStop()) return std::nullopt;
    for (const Examined& one : examined) surveyor.Add(one);
    const int64_t done = first + std::ssize(examined);
    if (stopwatch.Seconds() > kSecondsBeforeProgress)
      observer.Show(
          {"checking", done, index.size(), input.name, stopwatch.Seconds() / static_cast<double>(done)});
  }
  return std::move(surveyor).Finish();
}

}  // namespace boxwright::check
