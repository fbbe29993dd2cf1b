#include "data/labels.h"

#include <fmt/format.h>

#include <cmath>
#include <optional>

#include "base/text.h"
#include "storage/system/path.h"

namespace boxwright {
namespace {

using enum Severity;

// Labelling tools often overshoot the edge by a pixel or two, which does no harm.
constexpr Box kTolerated = {-0.02F, -0.02F, 1.02F, 1.02F};
// Beyond this the original stops.
constexpr Box kNear = {-0.1F, -0.1F, 1.1F, 1.1F};
// No wrong size of the photo explains corners beyond this.
constexpr float kLeastInPixels = 8;

template <typename Value>
Value ValueOr(const std::vector<Value>& values, size_t index, Value fallback) {
  return values.empty() ? fallback : values[index];
}

class ObjectReader {
 public:
  ObjectReader(const Example& example, const InputSettings& settings, const std::string& where, Tally* faults)
      : example_(example), settings_(settings), where_(where), faults_(faults) {}

  std::optional<Object> Read(size_t index) {
    const Box& box = example_.boxes[index];
    const float weight = ValueOr(example_.weights, index, 1.F);
    if (!std::isfinite(box.area()) || !std::isfinite(weight)) {
      Report(
          kError, "box-not-finite", index,
          "has a corner or weight that is NaN or infinite, so it is left out",
          "Look for an empty cell in the table of boxes, or a photo whose width or height was given as 0.");
      return std::nullopt;
    }
    const std::optional<int> class_id = ClassOf(index);
    const bool is_inverted = box.height() < 0 || box.width() < 0;
    if (is_inverted) {
      Report(kError, "box-inverted", index, box.width() < 0 ? "has xmin above xmax" : "has ymin above ymax",
             "Swap the corners, and write the records again. If many boxes are like this, a width and a "
             "height were "
             "probably written for xmax and ymax.");
    }
    if (weight < 0)
      Report(kError, "box-weight", index, "has a negative weight", "Give it a weight of 0 or more.");
    if (!class_id || is_inverted || weight < 0) return std::nullopt;
    CheckShape(index);
    return Object{.box = box,
                  .class_id = *class_id,
                  .weight = weight,
                  .is_crowd = ValueOr<int64_t>(example_.is_crowd, index, 0) != 0,
                  .is_difficult = ValueOr<int64_t>(example_.difficult, index, 0) != 0,
                  .is_group_of = ValueOr<int64_t>(example_.group_of, index, 0) != 0};
  }

 private:
  std::optional<int> ClassOf(size_t index) {
    constexpr int64_t kUnrecognised = -1;
    // Without the label map that was named, the classes cannot be judged.
    if (!settings_.label_map && !settings_.label_map_path.empty()) return 1;
    if (settings_.label_map && !example_.class_texts.empty()) return ClassOfText(index);
    if (example_.class_labels.empty()) {
      throw Error("class-missing", where_,
                  example_.class_texts.empty() ? "the boxes have neither class text nor class labels"
                                               : "the boxes have only class text, and there is no label map",
                  "Write image/object/class/text into the records, and set label_map_path.");
    }
    const int64_t id = example_.class_labels[index];
    if (id == kUnrecognised) {
      Report(kError, "class-unknown", index, "has class id -1, so it is left out",
             "Number the classes from 1.", "-1");
      return std::nullopt;
    }
    const int class_id = InRange(id, index);
    if (faults_ != nullptr && class_id != 0 && settings_.label_map &&
        !settings_.label_map->Contains(class_id)) {
      Report(kError, "class-unknown", index,
             fmt::format("has class id {}, which {} lacks, so it is not scored", id, MapName()),
             "Add the class to the label map, or use the one that the records were made with.",
             std::to_string(id));
    }
    return class_id;
  }

  std::optional<int> ClassOfText(size_t index) {
    const std::optional<int> id = settings_.label_map.value().IdOf(example_.class_texts[index]);
    if (faults_ != nullptr) CheckText(id, index);
    // A label map may call 0 the background, and a box may be meant as that.
    return id > 0 ? InRange(*id, index) : id;
  }

  void CheckText(std::optional<int> id, size_t index) {
    const std::string& text = example_.class_texts[index];
    if (!id && text.empty()) {
      Report(kWarning, "class-empty", index, "has no class name, so it is left out",
             "Give it a class, or remove it.");
    } else if (!id) {
      Report(kError, "class-unknown", index,
             fmt::format("is of class \"{}\", which {} lacks, so it is left out", Shown(text), MapName()),
             "Add the class to the label map, or correct its spelling: capitals and spaces count. To train "
             "without the class, give --allow class-unknown.",
             Shown(text));
    } else if (const int64_t label = ValueOr<int64_t>(example_.class_labels, index, *id); label != *id) {
      Report(kWarning, "class-ids-differ", index,
             fmt::format("is of class \"{}\" with id {}, but {} gives that name id {}; the name decides",
                         Shown(text), label, MapName(), *id),
             "If the names in the records are right, nothing is lost. Use this label map wherever ids are "
             "read.");
    }
  }

  int InRange(int64_t id, size_t index) {
    if (id >= 1 && id <= settings_.num_classes) return static_cast<int>(id);
    if (faults_ == nullptr) return 0;
    if (id < 1) {
      Report(kError, "class-out-of-range", index,
             fmt::format("has class id {}, but the ids of {} count from 1, so it is learnt as no class", id,
                         MapName()),
             "Write the records again with ids from 1; all the others are probably one too low as well.",
             "low");
    } else {
      const bool is_named = settings_.label_map && settings_.label_map->Contains(static_cast<int>(id));
      Report(kError, "class-out-of-range", index,
             fmt::format("has class id {}{}, but num_classes is {}, so it is learnt as no class", id,
                         is_named ? " in " + MapName() : "", settings_.num_classes),
             "Set num_classes to the largest id.");
    }
    return 0;
  }

  void CheckShape(size_t index) {
    const Box& box = example_.boxes[index];
    if (std::max(box.ymax, box.xmax) > kLeastInPixels) {
      Report(kError, "box-in-pixels", index, "seems to be in pixels, not in fractions of the photo",
             "Divide xmin and xmax by the photo's width, and ymin and ymax by its height. boxwright convert "
             "does.");
    } else if (box.area() == 0) {
      Report(kWarning, "box-empty", index, "has no area, so it can never be found",
             "Remove it; it is probably a stray click.");
    } else if (Clip(box, kTolerated) != box) {
      Report(Clip(box, kNear) == box ? kWarning : kError, "box-outside", index, "reaches outside the photo",
             "Corners must be divided by the photo's true height and width, to lie from 0 to 1.");
    }
  }

  std::string MapName() const {
    return settings_.label_map ? BaseName(settings_.label_map_path) : "a label map";
  }

  std::string Describe(size_t index) const {
    const Box& box = example_.boxes[index];
    return fmt::format("box {} (ymin {:.4g}, xmin {:.4g}, ymax {:.4g}, xmax {:.4g})", index + 1, box.ymin,
                       box.xmin, box.ymax, box.xmax);
  }

  void Report(Severity severity, const char* code, size_t index, const std::string& fault, const char* fix,
              std::string subject = "") {
    if (faults_ == nullptr) return;
    faults_->Add({severity, code, where_, Describe(index) + " " + fault, fix}, std::move(subject));
  }

  const Example& example_;
  const InputSettings& settings_;
  const std::string& where_;
  Tally* faults_;
};

}  // namespace

std::vector<Object> ReadObjects(const Example& example, const InputSettings& settings,
                                const std::string& where, Tally* faults) {
  ObjectReader reader(example, settings, where, faults);
  std::vector<Object> objects;
  objects.reserve(example.boxes.size());
  for (size_t i = 0; i < example.boxes.size(); ++i) {
    if (const std::optional<Object> object = reader.Read(i)) objects.push_back(*object);
  }
  return objects;
}

std::vector<int> ReadVerifiedClasses(const Example& example, const InputSettings& settings) {
  if (!settings.label_map || example.image_class_texts.empty())
    return {example.image_class_labels.begin(), example.image_class_labels.end()};
  std::vector<int> ids;
  for (const std::string& text : example.image_class_texts) {
    if (const std::optional<int> id = settings.label_map->IdOf(text)) ids.push_back(*id);
  }
  return ids;
}

}  // namespace boxwright
