#include "prepare/placement.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <set>
#include <tuple>
#include <utility>

#include "imaging/orientation.h"
#include "imaging/photo_files.h"
#include "imaging/transcode.h"
#include "prepare/meter.h"
#include "storage/input_file.h"

namespace boxwright {
namespace {

using enum Severity;

// Counting from 1 and rounding put a box this far over the edge, in pixels or as a share of the side.
constexpr float kHarmlessPixels = 2;
constexpr float kHarmlessShare = 0.01F;
constexpr float kMostClippedShare = 0.1F;

struct Inspection {
  bool is_sound = false;
  Size stored;
  int orientation = kUpright;
  Tally faults;
};

// Whether the tool showed the pixels as they are stored, if the size that it states can tell.
std::optional<bool> WasLabelledAsStored(const std::optional<Size>& stated, const Inspection& photo) {
  const Size upright = Upright(photo.stored, photo.orientation);
  if (!photo.is_sound || !stated || Pixels(*stated) == 0 || upright == photo.stored) return std::nullopt;
  if (*stated == upright || *stated == photo.stored) return *stated == photo.stored;
  const bool fits_stored = HasSameShape(*stated, photo.stored);
  return fits_stored == HasSameShape(*stated, upright) ? std::nullopt : std::optional(fits_stored);
}

// Judges the boxes of one photo.
class Placer {
 public:
  Placer(const AnnotationFile& file, const LabelledPhoto& photo, bool clips_all, Tally& faults)
      : file_(file), photo_(photo), clips_all_(clips_all), faults_(faults) {}

  // `shown` is the size of the photo as it was labelled, which `orientation` sets upright.
  void Place(std::vector<Mark>& marks, Size shown, int orientation) {
    const std::optional<Size> frame = Frame(shown);
    if (!frame) return;
    frame_ = *frame;
    LookForRepeats(marks);
    const auto pixels = static_cast<float>(Pixels(shown));
    size_t kept = 0;
    for (Mark mark : marks) {
      const std::optional<Box> box = RelativeBox(mark);
      if (!box) continue;
      mark.box = Upright(*box, orientation);
      mark.area =
          mark.area > 0 ? mark.area * (pixels / static_cast<float>(Pixels(frame_))) : box->area() * pixels;
      marks[kept++] = mark;
    }
    marks.resize(kept);
  }

 private:
  // One repeat is a slip of the hand. Only repeats come of a table that was pasted twice.
  void LookForRepeats(const std::vector<Mark>& marks) {
    std::set<std::tuple<float, float, float, float, int32_t>> distinct;
    for (const Mark& mark : marks) {
      distinct.emplace(mark.box.ymin, mark.box.xmin, mark.box.ymax, mark.box.xmax, mark.label);
      if (2 * distinct.size() > marks.size()) return;
    }
    Report(kWarning, "box-repeated", marks.back(), "stands more than once, as do most of " + photo_.name,
           "Remove the repeats: they count as objects that were missed.");
  }

  // The size that the coordinates refer to.
  std::optional<Size> Frame(Size shown) {
    const std::optional<Size>& stated = photo_.marked.size;
    if (!stated || *stated == shown) return shown;
    const auto report = [&](Severity severity, std::string_view outcome, std::string fix) {
      faults_.Add({severity, "photo-size-differs", file_.Place(photo_.marked.line),
                   fmt::format("it gives the size as {}x{}, but {} is {}x{}{}", stated->width, stated->height,
                               photo_.path, shown.width, shown.height, outcome),
                   std::move(fix)},
                  std::string(outcome));
    };
    if (Pixels(*stated) == 0) {
      report(kWarning, ", so that size is used", "Nothing is lost. Saving the annotation again may mend it.");
      return shown;
    }
    if (HasSameShape(*stated, shown)) {
      if (file_.is_relative) return shown;
      report(kWarning, ", so the boxes are scaled to it",
             "That is right if the photo was resized after it was labelled. If not, correct the size.");
      return stated;
    }
    report(
        kError, "",
        "If the photo was turned, cropped or stretched after it was labelled, use the original. If only the "
        "stated size is wrong, correct it.");
    return std::nullopt;
  }

  std::optional<Box> RelativeBox(const Mark& mark) {
    const Box& drawn = mark.box;
    if (drawn.width() < 0 || drawn.height() < 0) {
      Report(kError, "box-inverted", mark, drawn.width() < 0 ? "has xmin above xmax" : "has ymin above ymax",
             "Swap the corners. If many boxes are like this, a width and a height stand where xmax and ymax "
             "should.");
      return std::nullopt;
    }
    const auto height = static_cast<float>(frame_.height);
    const auto width = static_cast<float>(frame_.width);
    const Box box = file_.is_relative ? drawn
                                      : Box{drawn.ymin / height, drawn.xmin / width, drawn.ymax / height,
                                            drawn.xmax / width};
    if (box.width() == 0 || box.height() == 0) {
      Report(kWarning, "box-empty", mark, "has no area, so it is left out",
             "Remove it; it is probably a stray click.");
      return std::nullopt;
    }
    if (!file_.is_relative && std::max(drawn.xmax, drawn.ymax) <= 1 && drawn.area() < 1) {
      Report(kError, "box-not-pixels", mark,
             "seems to be in fractions of the photo, where pixels are expected",
             "Multiply x by the photo's width, and y by its height.");
      return std::nullopt;
    }
    return Clipped(mark, box);
  }

  std::optional<Box> Clipped(const Mark& mark, const Box& box) {
    const Box clipped = Clip(box, {0, 0, 1, 1});
    const float across = std::max(-box.xmin, box.xmax - 1);
    const float down = std::max(-box.ymin, box.ymax - 1);
    const auto is_harmless = [](float share, int side) {
      return share <= kHarmlessShare || share * static_cast<float>(side) <= kHarmlessPixels;
    };
    const bool is_slight = is_harmless(across, frame_.width) && is_harmless(down, frame_.height);
    if (clipped.area() > 0 && (is_slight || clips_all_)) return clipped;
    const std::string photo = fmt::format("{} ({}x{})", photo_.name, frame_.width, frame_.height);
    if (!is_slight && !clips_all_ && std::max(across, down) > kMostClippedShare) {
      Report(kError, "box-outside", mark, "reaches far outside " + photo,
             file_.is_relative
                 ? "Coordinates here run from 0 to 1, and are not pixels. To cut such boxes at the "
                   "edge, give --clip_boxes."
                 : "Check that the box belongs to this photo. To cut such boxes at the edge, give "
                   "--clip_boxes.");
      return std::nullopt;
    }
    if (clipped.area() > 0) {
      Report(kWarning, "box-outside", mark, "reaches outside " + photo + ", so it is clipped",
             "If the object runs over the edge, nothing is lost; --clip_boxes says so.");
      return clipped;
    }
    Report(kWarning, "box-empty", mark, "has no area within " + photo + ", so it is left out", "Remove it.");
    return std::nullopt;
  }

  void Report(Severity severity, std::string code, const Mark& mark, std::string_view fault,
              std::string fix) {
    faults_.Add({severity, std::move(code), file_.Place(mark.place),
                 fmt::format("the box (xmin {:g}, ymin {:g}, xmax {:g}, ymax {:g}) {}", mark.box.xmin,
                             mark.box.ymin, mark.box.xmax, mark.box.ymax, fault),
                 std::move(fix)});
  }

  const AnnotationFile& file_;
  const LabelledPhoto& photo_;
  bool clips_all_;
  Tally& faults_;
  Size frame_;
};

Inspection Inspect(SoundPhoto& photo) {
  Inspection inspection;
  inspection.is_sound = inspection.faults.Attempt([&] {
    const std::string bytes = ReadFile(photo.path, kMaxPhotoFileBytes);
    inspection.stored = VerifyPhoto(bytes, photo.path);
    inspection.orientation = ReadExifOrientation(bytes);
    photo.size = Upright(inspection.stored, inspection.orientation);
    photo.digest = DigestOf(bytes);
    photo.record_bytes = IsFitForRecords(bytes) ? std::ssize(bytes) : 3 * Pixels(photo.size);
  });
  return inspection;
}

// What the photos whose size tells say of the labelling tool; none if there are none, or they disagree.
std::optional<bool> DoesToolShowStored(const DataSet& data, const std::vector<Inspection>& inspections) {
  std::optional<bool> habit;
  for (size_t i = 0; i < inspections.size(); ++i) {
    const std::optional<bool> as_stored = WasLabelledAsStored(data.photos[i].marked.size, inspections[i]);
    if (as_stored && habit && as_stored != habit) return std::nullopt;
    if (as_stored) habit = as_stored;
  }
  return habit;
}

}  // namespace

uint64_t DigestOf(std::string_view file) { return std::hash<std::string_view>()(file); }

std::vector<SoundPhoto> PlaceBoxes(DataSet data, bool clips_all, Tally& faults, ThreadPool& pool,
                                   Observer& observer) {
  const int64_t count = std::ssize(data.photos);
  std::vector<SoundPhoto> photos(count);
  std::vector<Inspection> inspections(count);
  Meter(observer, "checking photos", count).ForEach(pool, count, [&](int64_t i) {
    photos[i] = {data.photos[i].name, data.photos[i].path};
    inspections[i] = Inspect(photos[i]);
  });
  const std::optional<bool> habit = DoesToolShowStored(data, inspections);
  for (int64_t i = 0; i < count; ++i) {
    LabelledPhoto& photo = data.photos[i];
    const Inspection& inspection = inspections[i];
    faults.Add(inspection.faults);
    if (!inspection.is_sound || photo.marked.marks.empty()) continue;
    std::optional<bool> as_stored = WasLabelledAsStored(photo.marked.size, inspection);
    if (!as_stored) as_stored = habit;
    if (!as_stored && inspection.orientation != kUpright) {
      faults.Add(
          {kAdvice, "orientation-assumed", photo.path,
           fmt::format("it has EXIF orientation {}, and its boxes are taken to be on the upright photo",
                       inspection.orientation),
           "Most tools show photos upright. If yours did not, remove the photos' orientation tags."});
    }
    photos[i].marks = std::move(photo.marked.marks);
    Placer placer(data.files[photo.file.value()], photo, clips_all, faults);
    if (as_stored.value_or(false)) {
      placer.Place(photos[i].marks, inspection.stored, inspection.orientation);
    } else {
      placer.Place(photos[i].marks, photos[i].size, kUpright);
    }
  }
  return photos;
}

}  // namespace boxwright
