#include "detection/review.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <random>

#include "detection/coco_metrics.h"

namespace boxwright {
namespace {

using ::testing::ElementsAre;
using enum Verdict;

constexpr Box kLeft = {0, 0, 0.4F, 0.4F};
constexpr Box kHalfOffLeft = {0, 0.2F, 0.4F, 0.6F};
constexpr Box kRightSide = {0.6F, 0.6F, 1, 1};

std::vector<Verdict> VerdictsOf(const PairedBoxes& pairing, int level) {
  std::vector<Verdict> verdicts;
  for (const MarkedBox& mark : pairing.Marks(level)) verdicts.push_back(mark.verdict);
  return verdicts;
}

PairedBoxes OfOneCat(std::vector<Detection> detections) {
  return {std::vector<Object>{{kLeft, 1}}, detections};
}

TEST(Levels, KeepTheScoresThatDetectKeeps) {
  for (int level = 1; level < kLevels; ++level) {
    const float typed = std::stof(std::to_string(level / 100.0));
    EXPECT_EQ(LevelOf(typed), level);
    EXPECT_EQ(LevelOf(std::nextafter(typed, 0.F)), level - 1);
  }
  EXPECT_EQ(LevelOf(7), 99);
  EXPECT_EQ(LevelOf(-7), 0);
  EXPECT_EQ(LevelOf(NAN), 0);
}

TEST(PairedBoxes, NamesEachKindOfMistake) {
  EXPECT_THAT(VerdictsOf(OfOneCat({{kLeft, 1, 0.9F}}), 50), ElementsAre(kRight));
  EXPECT_THAT(VerdictsOf(OfOneCat({{kLeft, 1, 0.4F}}), 50), ElementsAre(kMissed));
  EXPECT_THAT(VerdictsOf(OfOneCat({{kLeft, 2, 0.9F}}), 50), ElementsAre(kWrongClass));
  EXPECT_THAT(VerdictsOf(OfOneCat({{kHalfOffLeft, 1, 0.9F}}), 50), ElementsAre(kBadlyPlaced));
  EXPECT_THAT(VerdictsOf(OfOneCat({{kHalfOffLeft, 2, 0.9F}}), 50), ElementsAre(kFalseAlarm, kMissed));
  EXPECT_THAT(VerdictsOf(OfOneCat({{kRightSide, 1, 0.9F}}), 50), ElementsAre(kFalseAlarm, kMissed));
  EXPECT_THAT(VerdictsOf(OfOneCat({{kLeft, 1, 0.8F}, {kLeft, 1, 0.9F}}), 50),
              ElementsAre(kRight, kFalseAlarm));
}

TEST(PairedBoxes, AWeakerHitTurnsAWrongClassIntoAFalseAlarm) {
  const PairedBoxes pairing = OfOneCat({{kLeft, 2, 0.9F}, {kLeft, 1, 0.3F}});
  EXPECT_THAT(VerdictsOf(pairing, 31), ElementsAre(kWrongClass));
  EXPECT_THAT(VerdictsOf(pairing, 30), ElementsAre(kFalseAlarm, kRight));
}

TEST(PairedBoxes, LeavesOutACrowdAndItsOwnClassInsideIt) {
  const std::vector<Object> crowd = {{.box = {0, 0, 1, 1}, .class_id = 1, .is_crowd = true}};
  const std::vector<Detection> found = {{kLeft, 1, 0.9F}, {kRightSide, 1, 0.8F}, {kLeft, 2, 0.7F}};
  EXPECT_THAT(VerdictsOf(PairedBoxes(crowd, found), 50), ElementsAre(kFalseAlarm));
}

TEST(Reviewer, SuggestsTheMiddleOfTheBestThresholds) {
  Reviewer reviewer({1});
  reviewer.AddImage(0, "", {{kLeft, 1}},
                    {{kLeft, 1, 0.805F}, {kRightSide, 1, 0.195F}, {kRightSide, 7, 0.9F}});
  const Review review = std::move(reviewer).Finish();
  EXPECT_EQ(review.level, 50);
  EXPECT_EQ(review.all.Precision(19), 0.5);
  EXPECT_EQ(review.all.Precision(81), std::nullopt);
  EXPECT_EQ(review.all.Recall(81), 0);
  EXPECT_TRUE(review.worst.empty());
}

TEST(Reviewer, SuggestsNothingIfNothingIsFound) {
  Reviewer reviewer({1});
  reviewer.AddImage(0, "", {{kLeft, 1}}, {{kRightSide, 1, 0.9F}});
  EXPECT_EQ(std::move(reviewer).Finish().all.BestLevel(), std::nullopt);
}

struct Scene {
  std::vector<Object> objects;
  std::vector<Detection> detections;
};

Scene RandomScene(std::mt19937& random) {
  const auto share = [&] { return std::uniform_real_distribution<float>()(random); };
  const auto any_class = [&] { return static_cast<int>(1 + random() % 3); };
  Scene scene;
  for (size_t objects = random() % 6; objects > 0; --objects) {
    const float y = 0.6F * share();
    const float x = 0.6F * share();
    const Object object = {{y, x, y + 0.3F, x + 0.3F}, any_class(), 1, share() < 0.1F};
    scene.objects.push_back(object);
    for (size_t tries = random() % 4; tries > 0; --tries) {
      const float shift = 0.3F * share() * share();
      scene.detections.push_back({{y, x + shift, y + 0.3F, x + shift + 0.3F},
                                  share() < 0.7F ? object.class_id : any_class(),
                                  0.02F + 0.98F * share()});
    }
  }
  return scene;
}

TEST(Reviewer, AgreesWithTheMarksOfEachPhotoAndWithCoco) {
  const std::vector<int> ids = {1, 2, 3};
  for (unsigned seed = 0; seed < 20; ++seed) {
    std::mt19937 random(seed);
    Reviewer reviewer(ids);
    CocoEvaluator coco(ids);
    std::vector<PairedBoxes> photos;
    for (int position = 0; position < 40; ++position) {
      const Scene scene = RandomScene(random);
      reviewer.AddImage(position, "", scene.objects, scene.detections);
      coco.AddImage(scene.objects, scene.detections);
      photos.emplace_back(scene.objects, scene.detections);
    }
    const Review review = std::move(reviewer).Finish();

    std::array<int64_t, kVerdicts> verdicts = {};
    std::map<std::pair<int, int>, int64_t> cells;
    std::vector<std::pair<int64_t, int64_t>> ranking;
    for (const PairedBoxes& photo : photos) {
      const std::vector<MarkedBox> marks = photo.Marks(review.level);
      for (const auto& [verdict, object, detection] : marks) {
        ++verdicts[static_cast<int>(verdict)];
        const int labelled = object ? object->class_id : kBackground;
        const int detected = detection ? detection->class_id : kBackground;
        ++cells[{labelled, verdict == kBadlyPlaced ? kBackground : detected}];
        if (verdict == kBadlyPlaced) ++cells[{kBackground, detected}];
      }
      ranking.emplace_back(std::ranges::count(marks, kRight, &MarkedBox::verdict) - std::ssize(marks),
                           ranking.size());
    }
    EXPECT_EQ(review.verdicts, verdicts);
    EXPECT_EQ(review.confusion.size(), cells.size());
    for (const auto& [labelled, detected, count] : review.confusion)
      EXPECT_EQ(count, (cells[{labelled, detected}]));
    std::ranges::sort(ranking);
    ASSERT_EQ(review.worst.size(), Reviewer::kWorstPhotos);
    for (size_t i = 0; i < review.worst.size(); ++i) EXPECT_EQ(review.worst[i].position, ranking[i].second);

    // AP is the mean of the best precisions at 101 recalls.
    for (const CocoClassScores& scores : coco.Scores().per_class) {
      const Counts& counts = review.classes.at(scores.class_id);
      EXPECT_EQ(counts.objects, scores.boxes);
      double sum = 0;
      for (int point = 0; point <= 100; ++point) {
        double best = 0;
        for (int level = 1; level < kLevels; ++level) {
          if (counts.Recall(level) >= point * 0.01)
            best = std::max(best, counts.Precision(level).value_or(0));
        }
        sum += best;
      }
      // The levels are coarser than the scores.
      EXPECT_NEAR(sum / 101, scores.average_precision_50.value() - 0.015, 0.01501);
    }
  }
}

}  // namespace
}  // namespace boxwright
