// Compares with the tensors that the original recorded in ../shared/parity.

#include <gtest/gtest.h>

#include <cmath>
#include <memory>

#include "detection/anchors.h"
#include "detection/coco_metrics.h"
#include "detection/nms.h"
#include "detection/targets.h"
#include "formats/safetensors.h"
#include "support/files.h"

namespace boxwright {
namespace {

constexpr int kImages = 2;
constexpr int kClasses = 3;
constexpr int kColumns = kClasses + 1;

std::vector<Box> ToBoxes(const std::vector<float>& values) {
  std::vector<Box> boxes;
  for (size_t i = 0; i < values.size(); i += 4)
    boxes.push_back({values[i], values[i + 1], values[i + 2], values[i + 3]});
  return boxes;
}

std::vector<float> ToValues(const std::vector<Box>& boxes) {
  std::vector<float> values;
  for (const Box& box : boxes) values.insert(values.end(), {box.ymin, box.xmin, box.ymax, box.xmax});
  return values;
}

void ExpectClose(const std::vector<float>& actual, const std::vector<float>& expected, float tolerance) {
  ASSERT_EQ(actual.size(), expected.size());
  float largest = 0;
  for (const float value : expected) largest = std::max(largest, std::abs(value));
  for (size_t i = 0; i < actual.size(); ++i)
    ASSERT_NEAR(actual[i], expected[i], tolerance * largest) << "at " << i;
}

std::vector<float> Softmax(std::vector<float> values, int columns) {
  for (size_t row = 0; row < values.size(); row += columns) {
    double sum = 0;
    for (int i = 0; i < columns; ++i) sum += std::exp(double{values[row + i]});
    for (int i = 0; i < columns; ++i)
      values[row + i] = static_cast<float>(std::exp(double{values[row + i]}) / sum);
  }
  return values;
}

// `codes` holds the same number of codes for each anchor.
std::vector<Box> Decode(const std::vector<float>& codes, const std::vector<Box>& anchors) {
  std::vector<Box> boxes(codes.size() / 4);
  const size_t each = boxes.size() / anchors.size();
  for (size_t i = 0; i < boxes.size(); ++i) boxes[i] = BoxCoder().Decode(&codes[4 * i], anchors[i / each]);
  return boxes;
}

struct Case {
  std::string name;
  AnchorSettings anchors;
};

void PrintTo(const Case& recorded, std::ostream* out) { *out << recorded.name; }

class Recorded : public ::testing::TestWithParam<Case> {
 protected:
  void SetUp() override {
    REQUIRE_SHARED();
    file_ = std::make_unique<SafetensorsReader>(
        testing::SharedPath("parity/" + GetParam().name + "/expected.safetensors"));
  }

  std::vector<float> All(const std::string& name) const { return file_->ReadAsFloat(name); }

  std::vector<float> Of(const std::string& name, int image) const {
    const std::vector<float> all = All(name);
    const auto size = static_cast<std::ptrdiff_t>(all.size()) / kImages;
    return {all.begin() + image * size, all.begin() + (image + 1) * size};
  }

  Size SizeOf(const std::string& name) const {
    const std::vector<int64_t>& shape = file_->Get(name).shape;
    return {static_cast<int>(shape[1]), static_cast<int>(shape[2])};
  }

  Size InputSize() const { return SizeOf("input/images"); }

  Box TrueWindow(int image) const {
    const std::vector<float> shape = Of("input/true_shapes", image);
    return {0, 0, shape[0], shape[1]};
  }

  std::vector<Box> Anchors() const {
    std::vector<Size> maps;
    for (int i = 0; i < AnchorsPerCell(GetParam().anchors).size(); ++i) {
      maps.push_back(SizeOf("infer/features/" + std::to_string(i)));
    }
    return GenerateAnchors(GetParam().anchors, maps, InputSize());
  }

  // Filler rows included.
  std::vector<Object> Objects(int image, Size scale) const {
    const std::vector<float> classes = Of("input/classes", image);
    const std::vector<float> weights = Of("input/weights", image);
    std::vector<Object> objects;
    for (const Box& box : ToBoxes(Of("input/boxes", image))) {
      const size_t row = objects.size();
      objects.push_back({ToPixels(box, scale), 0, weights[row]});
      for (int i = 0; i < kClasses; ++i)
        objects[row].class_id += classes[row * kClasses + i] == 1 ? i + 1 : 0;
    }
    return objects;
  }

  void ExpectTargets(const std::string& prefix, int image, const MatcherSettings& matcher,
                     const std::vector<Object>& objects, const std::vector<Box>& anchors) const {
    const std::vector<int> match = Match(matcher, objects, anchors);
    ASSERT_EQ(std::vector<float>(match.begin(), match.end()), Of(prefix + "/match", image));

    const size_t count = anchors.size();
    std::vector<float> boxes(4 * count, 7);
    std::vector<float> box_weights(count, 7);
    std::vector<float> labels(count, 7);
    std::vector<float> class_weights(count, 7);
    AssignTargets({.num_classes = kClasses}, objects, anchors, match,
                  {boxes, box_weights, labels, class_weights});
    ExpectClose(boxes, Of(prefix + "/boxes", image), 1e-6F);
    EXPECT_EQ(box_weights, Of(prefix + "/box_weights", image));

    const std::vector<float> one_hot = Of(prefix + "/classes", image);
    const std::vector<float> weights = Of(prefix + "/class_weights", image);
    const size_t columns = one_hot.size() / count;
    for (size_t i = 0; i < count; ++i) {
      ASSERT_EQ(class_weights[i], weights[i * columns]);
      if (columns == 1) {
        ASSERT_EQ(labels[i] > 0, one_hot[i] == 1);
      }
      for (size_t column = 1; column < columns; ++column)
        ASSERT_EQ(labels[i] == column, one_hot[i * columns + column] == 1);
    }
  }

  void ExpectDetections(int image, std::vector<Detection> detections) const {
    EXPECT_EQ(detections.size(), All("detections/count")[image]);
    detections.resize(Of("detections/scores", image).size(), {.class_id = 1});
    std::vector<Box> boxes;
    std::vector<float> scores;
    std::vector<float> classes;
    std::vector<float> sources;
    for (const Detection& detection : detections) {
      boxes.push_back(detection.box);
      scores.push_back(detection.score);
      classes.push_back(static_cast<float>(detection.class_id - 1));
      sources.push_back(static_cast<float>(detection.source));
    }
    EXPECT_EQ(classes, Of("detections/classes", image));
    EXPECT_EQ(sources, Of("detections/source_index", image));
    ExpectClose(scores, Of("detections/scores", image), 1e-6F);
    ExpectClose(ToValues(boxes), Of("detections/boxes", image), 1e-6F);
  }

 private:
  std::unique_ptr<SafetensorsReader> file_;
};

using RecordedSsd = Recorded;

TEST_P(RecordedSsd, Anchors) { EXPECT_EQ(ToValues(Anchors()), All("infer/anchors")); }

TEST_P(RecordedSsd, Targets) {
  for (int image = 0; image < kImages; ++image) {
    ExpectTargets("targets", image, {.force_match_for_each_row = true}, Objects(image, {1, 1}), Anchors());
  }
}

TEST_P(RecordedSsd, Detections) {
  for (int image = 0; image < kImages; ++image) {
    std::vector<float> scores = Of("infer/class_logits", image);
    for (float& score : scores) score = 1 / (1 + std::exp(-score));
    ExpectDetections(
        image, SuppressNonMaxima({1e-8F, 0.6F, 12, 30}, Decode(Of("infer/box_encodings", image), Anchors()),
                                 {scores, kColumns, 1}, {0, 0, 1, 1}));
  }
}

const SsdAnchors kSsdAnchors = {EvenScales(0.2F, 0.95F, 6), {1, 2, 0.5F, 3, 0.3333F}};

INSTANTIATE_TEST_SUITE_P(
    Parity, RecordedSsd,
    ::testing::Values(Case{"ssd_mobilenet_v2_025", kSsdAnchors}, Case{"ssd_mobilenet_v2", kSsdAnchors},
                      Case{"ssd_mobilenet_v2_fpnlite", MultiscaleAnchors{3, 7, 4, {1, 2, 0.5F}, 2}},
                      Case{"ssd_resnet50_v1_fpn", MultiscaleAnchors{3, 7, 1.25F, {1, 2, 0.5F}, 2}}));

using RecordedFasterRcnn = Recorded;

TEST_P(RecordedFasterRcnn, Anchors) {
  std::vector<Box> anchors = Anchors();
  for (Box& anchor : anchors) anchor = Clip(anchor, ToPixels({0, 0, 1, 1}, InputSize()));
  EXPECT_EQ(ToValues(anchors), All("infer/anchors"));
}

TEST_P(RecordedFasterRcnn, Proposals) {
  for (int image = 0; image < kImages; ++image) {
    const std::vector<float> scores = Softmax(Of("infer/rpn_logits", image), 2);
    const std::vector<Box> boxes =
        Decode(Of("infer/rpn_box_encodings", image), ToBoxes(All("infer/anchors")));
    std::vector<Box> proposals;
    for (const Detection& proposal :
         SuppressNonMaxima({0, 0.7F, 16, 16, false}, boxes, {scores, 2, 1}, TrueWindow(image))) {
      proposals.push_back(proposal.box);
    }
    EXPECT_EQ(proposals.size(), All("infer/num_proposals")[image]);
    proposals.resize(16);
    ExpectClose(ToValues(proposals), Of("infer/proposals", image), 1e-6F);
  }
}

TEST_P(RecordedFasterRcnn, Targets) {
  for (int image = 0; image < kImages; ++image) {
    const std::vector<Object> objects = Objects(image, InputSize());
    ExpectTargets("rpn_targets", image, {0.7F, 0.3F, true, true}, objects, ToBoxes(All("train/anchors")));
    ExpectTargets("targets", image, {}, objects, ToBoxes(Of("train/proposals", image)));
  }
}

TEST_P(RecordedFasterRcnn, Detections) {
  for (int image = 0; image < kImages; ++image) {
    std::vector<float> scores = Softmax(Of("infer/class_logits", image), kColumns);
    std::vector<Box> boxes = Decode(Of("infer/box_encodings", image), ToBoxes(Of("infer/proposals", image)));
    const auto proposals = static_cast<size_t>(All("infer/num_proposals")[image]);
    scores.resize(proposals * kColumns);
    boxes.resize(boxes.size() / 16 * proposals);
    ExpectDetections(image,
                     SuppressNonMaxima({0, 0.6F, 8, 30}, boxes, {scores, kColumns, 1}, TrueWindow(image)));
  }
}

const GridAnchors kGridAnchors = {{0.25F, 0.5F, 1, 2}, {0.5F, 1, 2}};

INSTANTIATE_TEST_SUITE_P(Parity, RecordedFasterRcnn,
                         ::testing::Values(Case{"faster_rcnn_resnet50", kGridAnchors},
                                           Case{"faster_rcnn_inception_resnet_v2", kGridAnchors}));

TEST(RecordedCoco, TwelveFigures) {
  REQUIRE_SHARED();
  const SafetensorsReader file(testing::SharedPath("parity/coco_metrics/expected.safetensors"));
  std::map<int, std::pair<std::vector<Object>, std::vector<Detection>>> images;
  const std::vector<Box> truth = ToBoxes(file.ReadAsFloat("truth/boxes"));
  const auto truth_images = file.Read<int32_t>("truth/image");
  const auto truth_classes = file.Read<int32_t>("truth/classes");
  const auto crowds = file.Read<uint8_t>("truth/is_crowd");
  for (size_t i = 0; i < truth.size(); ++i) {
    images[truth_images[i]].first.push_back({truth[i], truth_classes[i], 1, crowds[i] != 0});
  }
  const std::vector<Box> found = ToBoxes(file.ReadAsFloat("detections/boxes"));
  const auto found_images = file.Read<int32_t>("detections/image");
  const auto found_classes = file.Read<int32_t>("detections/classes");
  const auto scores = file.Read<float>("detections/scores");
  for (size_t i = 0; i < found.size(); ++i)
    images[found_images[i]].second.push_back({found[i], found_classes[i], scores[i]});

  CocoEvaluator evaluator(std::vector{1, 2, 3, 4, 5});
  for (const auto& [id, image] : images) evaluator.AddImage(image.first, image.second);
  const std::vector<Metric> metrics = evaluator.Scores().metrics;
  const auto expected = file.Read<double>("metrics");
  ASSERT_EQ(metrics.size(), expected.size());
  for (size_t i = 0; i < metrics.size(); ++i)
    EXPECT_NEAR(metrics[i].value.value(), expected[i], 1e-9) << metrics[i].tag;
}

}  // namespace
}  // namespace boxwright
