#include <gmock/gmock.h>

#include <cmath>
#include <map>
#include <string>

#include "config/job.h"
#include "formats/checkpoint_reader.h"
#include "formats/object_graph.h"
#include "models/detectors/detector.h"
#include "storage/input_file.h"
#include "storage/system/path.h"
#include "storage/writers.h"
#include "support/files.h"

namespace boxwright {
namespace {

using Shapes = std::map<std::string, Shape>;

struct Published {
  const char* folder;
  const char* prefix;
  int classes;  // Some of the configs were edited after their checkpoints were written.
};

class PublishedCheckpoint : public ::testing::TestWithParam<Published> {};

ModelSettings ReadModel(const std::string& folder) {
  // A label map beside the config stands in for the one it names.
  const testing::TemporaryFolder job;
  WriteFile(job / kConfigFileName, ReadFile(JoinPath(folder, kConfigFileName), 1 << 20));
  WriteFile(job / kLabelMapFileName, "item { id: 1 name: 'thing' }");
  return LoadJob(job / kConfigFileName, "", Purpose::kDetect).model;
}

Shapes ModelVariables(const CheckpointReader& checkpoint) {
  Shapes shapes;
  for (const CheckpointEntry& entry : checkpoint.entries()) {
    const bool of_optimizer = entry.key.starts_with("optimizer/") || entry.key.contains(".OPTIMIZER_SLOT");
    if (entry.type == TensorType::kFloat && !of_optimizer) shapes[entry.key] = entry.shape;
  }
  return shapes;
}

TEST_P(PublishedCheckpoint, HasOurKeysAndShapes) {
  REQUIRE_SHARED();
  const std::string folder = testing::SharedPath(JoinPath("corpus/checkpoints", GetParam().folder));
  const CheckpointReader checkpoint(JoinPath(folder, GetParam().prefix));
  ModelSettings model = ReadModel(folder);
  model.num_classes = GetParam().classes;
  const std::unique_ptr<Detector> detector = MakeDetector(model);

  Shapes ours;
  for (VariableId id = 0; const Variable& variable : detector->graph().variables()) {
    const std::string& tf1_name = detector->network().origins[id++].tf1_name;
    ours[checkpoint.has_object_graph() ? VariableKey(variable.path) : tf1_name] = variable.shape;
  }
  EXPECT_THAT(ours, ::testing::ContainerEq(ModelVariables(checkpoint)));
}

// Parity with the original runs without them.
TEST(EfficientNet, DropsLaterBlocksMoreOften) {
  REQUIRE_SHARED();
  const auto detector =
      MakeDetector(ReadModel(testing::SharedPath("corpus/checkpoints/zoo/efficientdet_d0_coco17_tpu-32")));
  std::vector<float> sixteenths;
  for (const Node& node : detector->graph().nodes()) {
    if (const auto* dropout = std::get_if<op::Dropout>(&node.op); dropout != nullptr && dropout->whole_images)
      sixteenths.push_back(std::round((1 - dropout->keep_probability) / 0.2F * 16));
  }
  EXPECT_THAT(sixteenths, ::testing::ElementsAre(2, 4, 6, 7, 9, 10, 12, 13, 14));
}

constexpr Published kPublished[] = {
    {"zoo/ssd_mobilenet_v2_320x320_coco17_tpu-8", "ckpt-0", 90},
    {"zoo/ssd_mobilenet_v2_fpnlite_320x320_coco17_tpu-8", "ckpt-0", 90},
    {"zoo/ssd_resnet50_v1_fpn_640x640_coco17_tpu-8", "ckpt-0", 90},
    {"zoo/faster_rcnn_resnet50_v1_640x640_coco17_tpu-8", "ckpt-0", 90},
    {"zoo/faster_rcnn_inception_resnet_v2_1024x1024_coco17_tpu-8", "ckpt-0", 90},
    {"zoo/efficientdet_d0_coco17_tpu-32", "ckpt-0", 90},
    {"zoo/efficientdet_d4_coco17_tpu-32", "ckpt-0", 90},
    {"users/exported_efficientdet_d0", "ckpt-0", 2},
    {"zoo/tf1_ssd_mobilenet_v2_coco_2018_03_29", "model.ckpt", 90},
    {"users/exported_ssd_mobilenet_v2", "ckpt-0", 90},
    {"users/exported_ssd_resnet50_v1_fpn", "ckpt-0", 4},
    {"users/training_ssd_mobilenet_v2_fpnlite", "ckpt-2", 4},
};

INSTANTIATE_TEST_SUITE_P(Corpus, PublishedCheckpoint, ::testing::ValuesIn(kPublished), [](const auto& test) {
  std::string name = BaseName(test.param.folder);
  std::erase(name, '-');
  return name;
});

}  // namespace
}  // namespace boxwright
