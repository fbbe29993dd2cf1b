#include "check/examine.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>

#include "base/random.h"
#include "base/text.h"
#include "data/labels.h"
#include "formats/bytes.h"
#include "formats/example.h"
#include "imaging/codec.h"
#include "imaging/orientation.h"

namespace boxwright::check {
namespace {

using enum Severity;

constexpr size_t kKeysNamed = 8;
constexpr const char* kConvertThem = "boxwright convert writes such records from photos and annotations.";

std::string KeyList(std::vector<std::string> keys, const auto& is_wanted) {
  std::erase_if(keys, std::not_fn(is_wanted));
  keys.resize(std::min(keys.size(), kKeysNamed));
  std::ranges::transform(keys, keys.begin(), Shown);
  return fmt::to_string(fmt::join(keys, ", "));
}

Finding NoPhoto(std::string_view record, const std::string& where) {
  const std::vector<std::string> keys = FeatureKeys(record);
  if (std::ranges::any_of(keys, [](const std::string& key) { return key.starts_with("image/"); })) {
    return {kError, "example-no-image", where, "the record has no image/encoded, so it holds no photo",
            "Export the data set again with its photos. Records hold the photos' bytes, not their paths."};
  }
  return {kError, "example-not-detection", where,
          fmt::format("the record holds {}, and neither image/encoded nor boxes; such records are for "
                      "classifying whole photos, or for another program",
                      keys.empty() ? "nothing" : "only " + KeyList(keys, [](const auto&) { return true; })),
          fmt::format("A record needs image/encoded, image/object/bbox/xmin, ymin, xmax and ymax, and "
                      "image/object/class/text or label. {}",
                      kConvertThem)};
}

// Otherwise the photo would pass for background.
void LookForLostBoxes(std::string_view record, const std::string& where, Tally& faults) {
  const std::string keys = KeyList(FeatureKeys(record), [](const std::string& key) {
    const bool is_corner =
        key.ends_with("min") || key.ends_with("mins") || key.ends_with("box") || key.ends_with("boxes");
    return is_corner && key != "image/object/bbox/xmin" && key != "image/object/bbox/ymin";
  });
  if (keys.empty()) return;
  faults.Add({kError, "example-box-keys", where,
              fmt::format("the boxes are under {}, which are not read", keys),
              fmt::format("Write them as image/object/bbox/xmin, ymin, xmax and ymax. {}", kConvertThem)});
}

// Records are read as stored, while labelling tools show photos upright.
void CompareWithLabelling(const Example& example, Size size, const std::string& where, Tally& faults) {
  if (example.boxes.empty()) return;
  const bool states_size =
      std::min(example.height, example.width) > 1 && std::max(example.height, example.width) <= kMaxImageSide;
  if (const int orientation = ReadExifOrientation(example.encoded_image); orientation != 1) {
    faults.Add(
        {kWarning, "image-exif", where,
         fmt::format("the photo is stored turned or mirrored, with EXIF orientation {}; if its boxes were "
                     "drawn on the upright photo, they miss their objects",
                     orientation),
         "Look at it with check --out. boxwright convert turns such photos upright."});
  } else if (states_size &&
             !HasSameShape({static_cast<int>(example.height), static_cast<int>(example.width)}, size)) {
    faults.Add(
        {kWarning, "image-size-differs", where,
         fmt::format("the photo is {} wide and {} high, but the record says {} and {}, so its boxes may be "
                     "misplaced",
                     size.width, size.height, example.width, example.height),
         "Look at it with check --out. A photo must not be cut or turned after it was labelled."});
  }
}

void ExaminePhoto(const Example& example, const std::string& where, Examined& examined) {
  const std::string& photo = example.encoded_image;
  examined.size = VerifyImage(photo, where);
  examined.photo_hash = uint64_t{MaskedCrc(photo)} << 32 | photo.size();
  CompareWithLabelling(example, examined.size, where, examined.faults);
}

void ExamineLabels(const Example& example, const InputSettings& input, const std::string& where,
                   Examined& examined) {
  examined.objects = ReadObjects(example, input, where, &examined.faults);
  if (input.num_epochs == 0 && std::ssize(examined.objects) > input.max_number_of_boxes) {
    examined.faults.Add(
        {kWarning, "too-many-boxes", where,
         fmt::format("there are {} boxes and max_number_of_boxes is {}, so the rest are learnt as "
                     "background",
                     examined.objects.size(), input.max_number_of_boxes),
         fmt::format("Raise max_number_of_boxes in {}. It costs no memory here.", input.name)});
  }
  std::erase_if(examined.objects, [&](const Object& object) {
    return object.class_id == 0 || object.box.area() == 0 || (input.num_epochs == 0 && object.weight == 0);
  });
}

}  // namespace

Examined Examine(const RecordIndex& index, int64_t number, const InputSettings& input) {
  Examined examined;
  Tally& faults = examined.faults;
  faults.Attempt([&] {
    const RecordIndex::Record record = index.Read(number);
    const Example example = ParseExample(record.bytes, record.where);
    const std::string where = PhotoPlace(record.where, example);
    examined.stored_boxes = std::ssize(example.boxes);
    if (!example.source_id.empty()) examined.id_hash = Hash(example.source_id);
    if (example.encoded_image.empty()) {
      faults.Add(NoPhoto(record.bytes, where));
    } else {
      faults.Attempt([&] { ExaminePhoto(example, where, examined); });
      if (example.boxes.empty()) LookForLostBoxes(record.bytes, where, faults);
    }
    ExamineLabels(example, input, where, examined);
    examined.is_usable = examined.photo_hash != 0;
  });
  return examined;
}

std::string PhotoPlaceOf(const RecordIndex& index, int64_t number) {
  try {
    RecordIndex::Record record = index.Read(number);
    return PhotoPlace(record.where, ParseExample(std::move(record.bytes), record.where));
  } catch (const Error& error) {
    return error.findings().front().where;
  }
}

}  // namespace boxwright::check
