#include "prepare/judge_sets.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>

#include "base/text.h"

namespace boxwright {

void JudgeContent(const DataSource& source, const std::vector<SoundPhoto>& photos, const LabelMap& labels,
                  Tally& faults) {
  if (photos.empty()) {
    faults.Add({Severity::kError, "no-photos", source.image_list.value_or(source.annotations),
                "it gives no photo to convert", "Check that this is the file you meant."});
  } else if (std::ranges::all_of(photos, [](const SoundPhoto& photo) { return photo.marks.empty(); })) {
    faults.Add({labels.empty() ? Severity::kError : Severity::kWarning, "no-boxes", source.annotations,
                "no photo has a box",
                "Check that the boxes were exported. Photos alone teach only background."});
  }
}

void JudgeSplit(const RecordSet& train, const RecordSet& held, const std::vector<RecordClass>& classes,
                Tally& faults) {
  if (held.photos.empty()) {
    faults.Add({Severity::kError, "split-impossible", held.path,
                "no photo can be held out without leaving a class, or all of them, out of training",
                "Label more photos. convert without --eval_output holds none out."});
    return;
  }
  std::set<int> seen;
  for (const SoundPhoto* photo : held.photos) {
    for (const Mark& mark : photo->marks) seen.insert(classes[mark.label].id);
  }
  for (const SoundPhoto* photo : train.photos) {
    for (const Mark& mark : photo->marks) {
      if (!seen.insert(classes[mark.label].id).second) continue;
      faults.Add(
          {Severity::kAdvice, "split-lacks-class", held.path,
           fmt::format("it has no \"{}\", so that class will not be scored", Shown(classes[mark.label].text)),
           "Label more photos of it, or raise --eval_fraction."});
    }
  }
}

}  // namespace boxwright
