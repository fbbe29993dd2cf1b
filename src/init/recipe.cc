#include "init/recipe.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "base/arithmetic.h"
#include "base/text.h"

namespace boxwright {
namespace {

// Sides are the root of an area, in pixels.
constexpr double kSmallBoxSide = 24;
constexpr double kSmallShare = 0.1;
constexpr double kLeastSide = 160;
constexpr double kUsualSide = 256;
constexpr double kMostSide = 1024;
constexpr int kSideStep = 32;
constexpr double kMostOblong = 3;
// More photos seen count for more than more pixels, until there are this many.
constexpr double kEpochsWanted = 25;
constexpr double kFewestSeen = 3000;
constexpr double kMostSeenWanted = 20000;
// But objects that are too small to make out count for more still, down to this many photos.
constexpr double kLegibleBoxSide = 18;
constexpr double kFewestSeenLegibly = 1200;
// One anchor shape matches boxes whose shapes are within this factor of one another.
constexpr double kAlikeShapes = 1.8;
constexpr double kMostShape = 8;
// Crops make objects larger.
constexpr double kZoom = 1.1;
// A longer run gains from a larger batch, and from a lower rate.
constexpr double kShortSteps = 400;
constexpr int64_t kMostSteps = 8000;
constexpr int kMostBatchGrowth = 8;
constexpr double kRateWithoutWeights = 2;
constexpr int64_t kEvaluations = 10;
constexpr double kScoringShare = 0.05;
constexpr double kScoringCost = 0.4;  // Of training on the same photo.

double SecondsPerPhoto(const ModelChoice& model, const Means& means, double pixels) {
  constexpr double kCostOfEarlyLayers = 1.3;
  return (model.cost_per_pixel * pixels * (means.has_weights ? 1 : kCostOfEarlyLayers) +
          model.cost_per_photo) /
         means.peak;
}

void ChooseSize(const Portrait& data, const Means& means, Recipe& recipe) {
  const double small = data.box_sides.At(kSmallShare);
  const double wanted = std::clamp(kSmallBoxSide / small, kUsualSide, kMostSide);
  const double given = data.photo_sides.At(0.5);
  const double seen =
      std::clamp(kEpochsWanted * static_cast<double>(data.photos), kFewestSeen, kMostSeenWanted);
  const double fixed = SecondsPerPhoto(recipe.model, means, 0);
  const auto side_for = [&](double photos) {
    return std::sqrt(std::max(means.seconds / photos - fixed, 0.0) /
                     (SecondsPerPhoto(recipe.model, means, 1) - fixed));
  };
  const double affordable =
      std::max(side_for(seen), std::min(kLegibleBoxSide / small, side_for(kFewestSeenLegibly)));
  const double side = std::max(std::min({wanted, given, affordable}), kLeastSide);
  const double stretch = std::sqrt(std::clamp(data.photo_shapes.At(0.5), 1 / kMostOblong, kMostOblong));
  const auto rounded = [](double length) {
    return kSideStep * static_cast<int>(std::lround(length / kSideStep));
  };
  recipe.size = {rounded(side / stretch), rounded(side * stretch)};
  const char* limit = affordable < std::min(wanted, given) ? "; more --time would allow a larger size"
                      : given < wanted                     ? "; the photos have no more detail"
                                                           : "";
  recipe.why.size =
      fmt::format("{} x {} has the shape of the usual photo, and gives small objects {:.0f} pixels{}.",
                  recipe.size.height, recipe.size.width, small * std::sqrt(Pixels(recipe.size)), limit);
}

void ChooseAnchors(const Portrait& data, Recipe& recipe) {
  const double side = std::sqrt(Pixels(recipe.size));
  const auto shape = [&](double share) {
    const double exact = data.box_shapes.At(share) * recipe.size.width / recipe.size.height;
    return std::round(100 * std::clamp(exact, 1 / kMostShape, kMostShape)) / 100;
  };
  Recipe::Anchors& anchors = recipe.anchors;
  anchors = {data.box_sides.At(0.05) * side * kZoom, std::min(data.box_sides.At(0.97) * kZoom, 1.0) * side};
  anchors.shapes = shape(0.9) / shape(0.1) < kAlikeShapes ? std::vector{shape(0.5)}
                                                          : std::vector{shape(0.1), shape(0.5), shape(0.9)};
  anchors.shapes.erase(std::ranges::unique(anchors.shapes).begin(), anchors.shapes.end());
  recipe.why.anchors =
      fmt::format("Most boxes have {:.0f} to {:.0f} pixels, and width over height is near {}.",
                  anchors.smallest, anchors.largest, fmt::join(anchors.shapes, ", "));
}

void ChooseSchedule(const Portrait& data, const Means& means, Recipe& recipe) {
  const double seconds_each = SecondsPerPhoto(recipe.model, means, static_cast<double>(Pixels(recipe.size)));
  const double seen = means.seconds * (1 - kScoringShare) / seconds_each;
  int growth = 1;
  while (growth < kMostBatchGrowth && seen / (recipe.model.batch * growth) > kMostSteps) growth *= 2;
  recipe.batch = recipe.model.batch * growth;
  recipe.steps =
      std::max<int64_t>(RoundUp(std::llround(seen / recipe.batch), kEvaluations), 2 * kEvaluations);
  recipe.rate = recipe.model.rate * std::sqrt(growth) * (means.has_weights ? 1 : kRateWithoutWeights) *
                std::pow(std::min(kShortSteps / static_cast<double>(recipe.steps), 1.0), 0.25);
  const double affordable = seen * kScoringShare / kScoringCost / static_cast<double>(means.held_photos);
  recipe.eval_every_n = recipe.steps / std::clamp<int64_t>(std::llround(affordable), 1, kEvaluations);
  recipe.why.schedule = fmt::format(
      "About {} steps of {} photos, or {:.0f} epochs, fit into {} here. Adam at {:.2g} suits that many.",
      recipe.steps, recipe.batch,
      static_cast<double>(recipe.steps * recipe.batch) / static_cast<double>(data.photos),
      Duration(means.seconds), recipe.rate);
}

}  // namespace

Recipe ChooseRecipe(const ModelChoice& model, const Portrait& data, const Means& means) {
  Recipe recipe = {.model = model,
                   .has_weights = means.has_weights,
                   .mirrors = !data.has_handed_class,
                   .most_boxes = data.most_boxes};
  recipe.why.model = fmt::format(
      "{}, {}.", model.name,
      model.name == kModelChoices[0].name ? "which learns quickly on a processor" : "as --model asks");
  recipe.why.weights =
      means.has_weights
          ? fmt::format(
                "ImageNet's, so that few photos are enough.{}",
                model.early_layers.empty() ? "" : " The first layers stay as they are, which saves time.")
          : "Random ones, since none could be downloaded. That needs more photos and more time.";
  recipe.why.augmentation =
      recipe.mirrors
          ? "Mirroring, crops and changes of light make more of the photos."
          : "Crops and changes of light make more of the photos. Mirroring would change their classes.";
  ChooseSize(data, means, recipe);
  ChooseAnchors(data, recipe);
  ChooseSchedule(data, means, recipe);
  return recipe;
}

}  // namespace boxwright
