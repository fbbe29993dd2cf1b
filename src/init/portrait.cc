#include "init/portrait.h"

#include <algorithm>
#include <cmath>
#include <regex>
#include <utility>

namespace boxwright {
namespace {

bool IsHanded(const RecordClass& one) {
  static const std::regex kSide("(^|[^A-Za-z])(left|right|LEFT|RIGHT)($|[^a-z])|(Left|Right)($|[^a-z])");
  return std::regex_search(one.text, kSide);
}

bool IsCharacter(const RecordClass& one) { return one.text.size() == 1; }

}  // namespace

Spread::Spread(std::vector<Item> items) : items_(std::move(items)) {
  Require(!items_.empty(), "a spread needs a value");
  std::ranges::sort(items_, {}, &Item::value);
  for (size_t i = 1; i < items_.size(); ++i) items_[i].weight += items_[i - 1].weight;
}

double Spread::At(double share) const {
  return std::ranges::lower_bound(items_, share * items_.back().weight, {}, &Item::weight)->value;
}

Portrait Portray(std::span<const SoundPhoto* const> photos, const std::vector<RecordClass>& classes) {
  // A stray box of a rare class must not decide the anchors.
  constexpr double kFewBoxes = 20;
  // With fewer, "A" and "B" are more likely to be names than shapes.
  constexpr int kFewestCharacters = 8;
  std::vector<double> counts(classes.size());
  int64_t most_boxes = 0;
  for (const SoundPhoto* photo : photos) {
    most_boxes = std::max(most_boxes, std::ssize(photo->marks));
    for (const Mark& mark : photo->marks) ++counts[mark.label];
  }
  std::vector<Spread::Item> photo_sides, photo_shapes, box_sides, box_shapes;
  for (const SoundPhoto* photo : photos) {
    photo_sides.push_back({std::sqrt(Pixels(photo->size))});
    photo_shapes.push_back({static_cast<double>(photo->size.width) / photo->size.height});
    for (const Mark& mark : photo->marks) {
      const double height = mark.box.ymax - mark.box.ymin;
      const double width = mark.box.xmax - mark.box.xmin;
      const double weight = 1 / std::max(counts[mark.label], kFewBoxes);
      box_sides.push_back({std::sqrt(height * width), weight});
      box_shapes.push_back({width / height, weight});
    }
  }
  return {std::ssize(photos),
          most_boxes,
          Spread(std::move(photo_sides)),
          Spread(std::move(photo_shapes)),
          Spread(std::move(box_sides)),
          Spread(std::move(box_shapes)),
          std::ranges::any_of(classes, IsHanded) ||
              std::ranges::count_if(classes, IsCharacter) >= kFewestCharacters};
}

}  // namespace boxwright
