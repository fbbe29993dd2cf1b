#include "init/gathering.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

#include "prepare/judge_sets.h"

namespace boxwright {
namespace {

// Formats count pixels from 0 or from 1, and some round them.
constexpr float kSamePixels = 2;

Gathered GatherOne(const DataSource& source, bool clips_boxes, ThreadPool& pool, Observer& observer) {
  DataSet data = ReadDataSet(source, pool, observer);
  Gathered gathered = {.format = data.format, .split = FindGivenSplit(source, data)};
  Tally& faults = gathered.faults = data.faults;
  faults.Attempt([&] {
    gathered.labels = MakeLabelMap(data, faults);
    gathered.classes = LookUpClasses(data, gathered.labels, source.annotations, faults);
  });
  gathered.photos = PlaceBoxes(std::move(data), clips_boxes, faults, pool, observer);
  if (!faults.HasErrors()) JudgeContent(source, gathered.photos, gathered.labels, faults);
  return gathered;
}

// Whether `other` has each box of `one`. A table may leave out the photos with none.
bool Covers(const Gathered& other, const Gathered& one) {
  return std::ranges::all_of(one.photos, [&](const SoundPhoto& photo) {
    const auto twin = std::ranges::lower_bound(other.photos, photo.name, {}, &SoundPhoto::name);
    if (twin == other.photos.end() || twin->name != photo.name) return photo.marks.empty();
    return std::ranges::all_of(photo.marks, [&](const Mark& mark) {
      return std::ranges::any_of(twin->marks, [&](const Mark& candidate) {
        const Box a = ToPixels(mark.box, photo.size);
        const Box b = ToPixels(candidate.box, photo.size);
        return std::max({std::abs(a.ymin - b.ymin), std::abs(a.xmin - b.xmin), std::abs(a.ymax - b.ymax),
                         std::abs(a.xmax - b.xmax)}) <= kSamePixels &&
               one.classes[mark.label].text == other.classes[candidate.label].text;
      });
    });
  });
}

// None unless they agree.
std::optional<Gathered> GatherEachFormat(DataSource source, bool clips_boxes, ThreadPool& pool,
                                         Observer& observer) {
  std::optional<Gathered> chosen;
  for (size_t format = 0; format < kAnnotationFormatNames.size(); ++format) {
    source.format = static_cast<AnnotationFormat>(format);
    std::optional<Gathered> next;
    Tally().Attempt([&] { next = GatherOne(source, clips_boxes, pool, observer); });
    // Some other file has the extension of this format.
    if (!next || next->classes.empty()) continue;
    if (next->faults.HasErrors() || (chosen && !(Covers(*chosen, *next) && Covers(*next, *chosen))))
      return std::nullopt;
    if (!chosen || (next->split && !chosen->split)) chosen = std::move(next);
  }
  return chosen;
}

}  // namespace

Gathered Gather(const DataSource& source, bool clips_boxes, ThreadPool& pool, Observer& observer) {
  try {
    return GatherOne(source, clips_boxes, pool, observer);
  } catch (const Error& error) {
    if (error.findings().front().code != "annotations-ambiguous") throw;
    std::optional<Gathered> agreed = GatherEachFormat(source, clips_boxes, pool, observer);
    if (!agreed) throw;
    observer.Say(fmt::format("The annotations are there in several formats, which agree. Reading them as {}.",
                             kAnnotationFormatNames.at(static_cast<int>(agreed->format))));
    return *std::move(agreed);
  }
}

}  // namespace boxwright
