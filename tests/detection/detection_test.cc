#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <numeric>

#include "base/random.h"
#include "detection/anchors.h"
#include "detection/coco_metrics.h"
#include "detection/hard_example_miner.h"
#include "detection/label_map.h"
#include "detection/nms.h"
#include "detection/pascal_metrics.h"
#include "detection/sampler.h"
#include "detection/targets.h"

namespace boxwright {
namespace {

// On a coarse grid, so that ties, empty boxes and boxes outside the image are common.
Box RandomBox(Random& random) {
  const auto draw = [&](int steps) { return static_cast<float>(random.Below(steps)) / 8; };
  const float y = draw(12) - 0.25F;
  const float x = draw(12) - 0.25F;
  return {y, x, y + draw(6), x + draw(6)};
}

std::vector<Box> RandomBoxes(Random& random, size_t count) {
  std::vector<Box> boxes(count);
  for (Box& box : boxes) box = RandomBox(random);
  return boxes;
}

// The definition, one overlap at a time.
std::vector<int> PlainMatch(const MatcherSettings& settings, const std::vector<Object>& objects,
                            const std::vector<Box>& anchors) {
  std::vector<int> match;
  for (const Box& anchor : anchors) {
    const auto overlap = [&](const Object& object) { return IntersectionOverUnion(object.box, anchor); };
    const auto best = std::ranges::max_element(objects, {}, overlap);
    const int low = settings.negatives_lower_than_unmatched ? kNegativeMatch : kIgnoredMatch;
    const int middle = settings.negatives_lower_than_unmatched ? kIgnoredMatch : kNegativeMatch;
    match.push_back(overlap(*best) < settings.unmatched_threshold ? low
                    : overlap(*best) < settings.matched_threshold ? middle
                                                                  : static_cast<int>(best - objects.begin()));
  }
  std::vector<bool> forced(anchors.size());
  for (int row = 0; settings.force_match_for_each_row && row < objects.size(); ++row) {
    const auto overlap = [&](const Box& anchor) { return IntersectionOverUnion(objects[row].box, anchor); };
    const auto best = std::ranges::max_element(anchors, {}, overlap) - anchors.begin();
    if (objects[row].weight == 0 || forced[best]) continue;
    forced[best] = true;
    match[best] = row;
  }
  return match;
}

TEST(Match, AgreesWithItsDefinition) {
  for (int seed = 0; seed < 100; ++seed) {
    Random random(seed);
    std::vector<Box> anchors = RandomBoxes(random, 1 + random.Below(300));
    std::ranges::sort(anchors, {}, &Box::ymin);
    std::vector<Object> objects(1 + random.Below(12));
    for (Object& object : objects) object = {RandomBox(random), 1, static_cast<float>(random.Below(3))};
    const MatcherSettings settings = {0.5F, 0.25F, seed % 2 == 0, seed % 3 != 0};
    ASSERT_EQ(Match(settings, objects, anchors), PlainMatch(settings, objects, anchors)) << seed;
  }
}

TEST(Match, WithoutObjectsAllAreNegative) {
  EXPECT_EQ(Match({.negatives_lower_than_unmatched = false}, {}, std::vector<Box>(2)),
            (std::vector{kNegativeMatch, kNegativeMatch}));
}

TEST(AssignTargets, WeighsAndLabelsEachKindOfMatch) {
  const Box box = {0, 0, 1, 1};
  const std::vector<Object> objects = {{box, 2, 0.5F}, {box, 3}, {box, 0}};
  std::vector<float> boxes(20);
  std::vector<float> box_weights(5);
  std::vector<float> labels(5);
  std::vector<float> class_weights(5);
  AssignTargets({.num_classes = 2, .negative_class_weight = 0.25F}, objects, std::vector(5, box),
                std::vector{0, 1, 2, kNegativeMatch, kIgnoredMatch},
                {boxes, box_weights, labels, class_weights});
  EXPECT_EQ(labels, (std::vector<float>{2, kNoClassLabel, kNoClassLabel, 0, 0}));
  EXPECT_EQ(box_weights, (std::vector<float>{0.5F, 1, 1, 0, 0}));
  EXPECT_EQ(class_weights, (std::vector<float>{0.5F, 1, 1, 0.25F, 0}));
}

TEST(GenerateAnchors, SsdStridesAndOffsetsAreInPixels) {
  const SsdAnchors ssd = {{0.5}, {1}, 0, false, 1, 1, {{50, 50}}, {{0, 25}}};
  EXPECT_EQ(GenerateAnchors(ssd, std::vector<Size>{{1, 2}}, {100, 200}),
            (std::vector<Box>{{-0.25F, 0, 0.25F, 0.25F}, {-0.25F, 0.25F, 0.25F, 0.5F}}));
}

// The definition: suppress each class, clip, sort and cut.
std::vector<std::pair<int, int>> PlainNms(const NmsSettings& settings, const std::vector<Box>& boxes,
                                          const std::vector<float>& scores, int classes) {
  std::vector<Detection> all;
  for (int c = 0; c < classes; ++c) {
    std::vector<Detection> ranked;
    ranked.reserve(scores.size() / classes);
    for (int a = 0; a < scores.size() / classes; ++a) {
      ranked.push_back(
          {boxes[boxes.size() == scores.size() ? a * classes + c : a], c + 1, scores[a * classes + c], a});
    }
    std::ranges::stable_sort(ranked, std::greater(), &Detection::score);
    std::vector<Detection> kept;
    for (const Detection& next : ranked) {
      const auto covers = [&](const Detection& d) {
        return IntersectionOverUnion(d.box, next.box) > settings.iou_threshold;
      };
      if (next.score > settings.score_threshold && kept.size() < settings.max_detections_per_class &&
          std::ranges::none_of(kept, covers)) {
        kept.push_back(next);
      }
    }
    std::ranges::copy_if(kept, std::back_inserter(all),
                         [](const Detection& d) { return Clip(d.box, {0, 0, 1, 1}).area() > 0; });
  }
  std::ranges::stable_sort(all, std::greater(), &Detection::score);
  std::vector<std::pair<int, int>> chosen;
  for (const Detection& d : all) {
    if (chosen.size() < settings.max_total_detections) chosen.emplace_back(d.class_id, d.source);
  }
  return chosen;
}

std::vector<std::pair<int, int>> ClassesAndAnchors(const NmsSettings& settings, const std::vector<Box>& boxes,
                                                   const std::vector<float>& scores, int classes) {
  std::vector<std::pair<int, int>> chosen;
  for (const Detection& d : SuppressNonMaxima(settings, boxes, {scores, classes, 0}, {0, 0, 1, 1}))
    chosen.emplace_back(d.class_id, d.source);
  return chosen;
}

TEST(SuppressNonMaxima, AgreesWithItsDefinition) {
  for (int seed = 0; seed < 200; ++seed) {
    Random random(seed);
    const size_t anchors = 1 + random.Below(400);
    const int classes = 1 + seed % 4;
    const std::vector<Box> boxes = RandomBoxes(random, seed % 3 == 0 ? anchors * classes : anchors);
    std::vector<float> scores(anchors * classes);
    for (float& score : scores)
      score = static_cast<float>(random.Below(2 + seed)) / static_cast<float>(1 + seed);
    const NmsSettings settings = {0.1F, static_cast<float>(random.Below(5)) / 4,
                                  1 + static_cast<int>(random.Below(15)),
                                  1 + static_cast<int>(random.Below(20))};
    ASSERT_EQ(ClassesAndAnchors(settings, boxes, scores, classes), PlainNms(settings, boxes, scores, classes))
        << seed;
  }
}

TEST(SuppressNonMaxima, AgreesWithItsDefinitionWhenScoresTie) {
  for (int seed = 0; seed < 60; ++seed) {
    Random random(seed);
    const int classes = 1 + seed % 5;
    const std::vector<Box> boxes = RandomBoxes(random, 200);
    std::vector<float> scores(boxes.size() * classes);
    for (float& score : scores) score = random.Below(10) < seed % 3 ? 0.5F : 0;
    const NmsSettings settings = {seed % 2 == 0 ? -1.F : 0.F, 0.25F, 2 + seed % 7, 1 + seed % 11};
    ASSERT_EQ(ClassesAndAnchors(settings, boxes, scores, classes), PlainNms(settings, boxes, scores, classes))
        << seed;
  }
}

TEST(SuppressNonMaxima, ClassAgnosticSuppressesAcrossClasses) {
  const std::vector<Box> boxes = {{0, 0, 1, 1}, {0, 0, 1, 0.9F}, {0, 0, 0.2F, 0.2F}};
  const std::vector<float> scores = {0.1F, 0.9F, 0.8F, 0.2F, 0.5F, 0.4F};
  const auto found = SuppressNonMaxima({.class_agnostic = true}, boxes, {scores, 2, 0}, {0, 0, 1, 1});
  ASSERT_EQ(found.size(), 2);
  EXPECT_EQ(std::pair(found[0].source, found[0].class_id), std::pair(0, 2));
  EXPECT_EQ(std::pair(found[1].source, found[1].class_id), std::pair(2, 1));
}

TEST(SuppressNonMaxima, PassesOverWhatIsNotANumber) {
  const std::vector<Box> boxes = {{NAN, 0, 1, 1}, {0, 0, 1, 1}, {0, 0, 1, 1}};
  const auto found = SuppressNonMaxima({}, boxes, {std::vector{0.9F, NAN, 0.5F}}, {0, 0, 1, 1});
  ASSERT_EQ(found.size(), 1);
  EXPECT_EQ(found[0].source, 2);
}

TEST(SampleBalanced, KeepsItsQuotasAndDrawsEvenly) {
  std::vector<float> labels(40, 0);
  std::vector<float> weights(40, 1);
  std::fill_n(labels.begin(), 10, 2);
  std::fill_n(weights.begin() + 30, 10, 0);
  std::vector<int> draws(40);
  for (int seed = 0; seed < 2000; ++seed) {
    const std::vector<int> sample = SampleBalanced({8, 0.25F}, labels, weights, Random(seed));
    ASSERT_EQ(sample.size(), 8);
    ASSERT_EQ(std::ranges::adjacent_find(sample, std::greater_equal()), sample.end());
    ASSERT_EQ(std::ranges::count_if(sample, [](int i) { return i < 10; }), 2);
    for (const int i : sample) ++draws[i];
  }
  for (int i = 0; i < 30; ++i) EXPECT_NEAR(draws[i], i < 10 ? 400 : 600, 90) << i;
  EXPECT_EQ(std::accumulate(draws.begin() + 30, draws.end(), 0), 0);
  EXPECT_EQ(SampleBalanced({24, 0.5F}, labels, weights, Random(1)).size(), 24);
  EXPECT_EQ(SampleBalanced({100, 0.05F}, labels, weights, Random(1)).size(), 25);
}

TEST(MineHardExamples, SuppressesThenLimitsNegatives) {
  std::vector<Box> boxes;
  for (const float y : {0.F, 0.F, 1.F, 2.F, 3.F, 4.F}) boxes.push_back({y, 0, y + 1, 1});
  const std::vector<float> classification = {9, 8, 7, 6, 5, 1};
  const std::vector<float> localization = {0, 0, 0, 0, 0, 20};
  const std::vector<int> match = {-1, 0, -2, -1, -1, 0};
  const auto mine = [&](const HardExampleSettings& settings) {
    return MineHardExamples(settings, localization, classification, boxes, match);
  };
  EXPECT_EQ(mine({.num_hard_examples = 3}), (std::vector{5, 0, 2}));
  EXPECT_EQ(mine({.localization_weight = 0, .max_negatives_per_positive = 1}), (std::vector{0, 2, 5}));
  EXPECT_EQ(mine({.num_hard_examples = 0, .max_negatives_per_positive = 1, .min_negatives_per_image = 2}),
            (std::vector{5, 0, 2, 3}));
}

TEST(LabelMap, FindsTextUnderBothNames) {
  const LabelMap labels({{1, "cat", "dog"}, {2, "dog", ""}, {4, "/m/1", "cat"}, {0, "background", ""}});
  EXPECT_EQ(labels.IdOf("dog"), 2);
  EXPECT_EQ(labels.IdOf("cat"), 4);
  EXPECT_EQ(labels.IdOf("Cat"), std::nullopt);
  EXPECT_EQ(labels.NameOf(4), "cat");
  EXPECT_EQ(labels.NameOf(3), "class 3");
  EXPECT_EQ(labels.ClassIds(), (std::vector{1, 2, 4}));
}

TEST(CocoEvaluator, HasNoFigureWhereThereIsNoBox) {
  CocoEvaluator evaluator(std::vector{1, 2, 3});
  const Box box = {0, 0, 10, 10};
  evaluator.AddImage(std::vector<Object>{{box, 1}, {box, 2}, {box, 9}},
                     std::vector<Detection>{{box, 1, 0.5F}, {box, 3, 1}});
  const CocoScores scores = evaluator.Scores();
  EXPECT_EQ(scores.metrics[3].tag, "DetectionBoxes_Precision/mAP (small)");
  EXPECT_EQ(scores.metrics[3].value, 0.5);
  EXPECT_EQ(scores.metrics[4].value, std::nullopt);
  ASSERT_EQ(scores.per_class.size(), 3);
  EXPECT_EQ(scores.per_class[0].average_precision, 1);
  EXPECT_EQ(scores.per_class[1].average_recall_100, 0);
  EXPECT_EQ(scores.per_class[2].average_precision_50, std::nullopt);
}

std::vector<Metric> PascalScores(PascalEvaluator::Rules rules, const std::vector<Object>& objects,
                                 const std::vector<Detection>& detections) {
  PascalEvaluator evaluator(LabelMap({{1, "cat"}, {2, "dog"}, {3, "owl"}}), rules);
  evaluator.AddImage(objects, detections);
  return evaluator.Scores();
}

TEST(PascalEvaluator, CountsEachObjectOnceAndLeavesOutDifficultOnes) {
  using enum PascalEvaluator::Rules;
  const Box a = {0, 0, 1, 1};
  const Box b = {2, 2, 3, 3};
  const Box c = {4, 4, 5, 5};
  const std::vector<Object> objects = {
      {a, 1}, {b, 1}, {.box = c, .class_id = 1, .is_difficult = true}, {a, 2}};
  const std::vector<Detection> detections = {{c, 1, 1}, {a, 1, 0.9F}, {a, 1, 0.8F}, {b, 1, 0.7F}};
  const std::vector<Metric> metrics = PascalScores(kPascal, objects, detections);
  ASSERT_EQ(metrics.size(), 4);
  EXPECT_EQ(metrics[1].tag, "PascalBoxes_PerformanceByCategory/AP@0.5IOU/cat");
  EXPECT_DOUBLE_EQ(metrics[1].value.value(), 5. / 6);
  EXPECT_EQ(metrics[3].value, std::nullopt);
  EXPECT_DOUBLE_EQ(metrics[0].value.value(), 5. / 12);
  EXPECT_DOUBLE_EQ(PascalScores(kWeighted, objects, detections)[0].value.value(), 5. / 9);
}

TEST(PascalEvaluator, AGroupIsLeftOutOrCountsOnce) {
  using enum PascalEvaluator::Rules;
  const Box single = {20, 20, 21, 21};
  const std::vector<Object> objects = {{.box = {0, 0, 9, 9}, .class_id = 1, .is_group_of = true},
                                       {single, 1}};
  const std::vector<Detection> detections = {
      {{0, 0, 1, 1}, 1, 0.9F}, {{2, 2, 3, 3}, 1, 0.8F}, {{30, 30, 31, 31}, 1, 0.7F}, {single, 1, 0.6F}};
  EXPECT_DOUBLE_EQ(PascalScores(kPascal, objects, detections)[0].value.value(), 1. / 8);
  EXPECT_DOUBLE_EQ(PascalScores(kOpenImagesV2, objects, detections)[0].value.value(), 1. / 2);
  EXPECT_DOUBLE_EQ(PascalScores(kOpenImagesChallenge, objects, detections)[0].value.value(), 5. / 6);
}

TEST(PascalEvaluator, TheChallengeCountsOnlyVerifiedClasses) {
  const Box box = {0, 0, 1, 1};
  const auto score = [&](const std::vector<int>& verified) {
    PascalEvaluator evaluator(LabelMap({{1, "cat"}, {2, "dog"}}),
                              PascalEvaluator::Rules::kOpenImagesChallenge);
    evaluator.AddImage(std::vector<Object>{{box, 1}}, std::vector<Detection>{{box, 1, 0.5F}});
    evaluator.AddImage({}, std::vector<Detection>{{box, 1, 0.9F}}, verified);
    return evaluator.Scores()[0].value;
  };
  EXPECT_EQ(score({2}), 1);
  EXPECT_EQ(score({1}), 0.5);
}

}  // namespace
}  // namespace boxwright
