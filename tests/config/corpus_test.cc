// Loads the configs and label maps that other people wrote.

#include <gmock/gmock.h>

#include <ranges>
#include <set>

#include "config/document.h"
#include "config/job.h"
#include "config/label_map_file.h"
#include "config/text/text_parser.h"
#include "models/backbones/catalog.h"
#include "storage/cloud.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "support/errors.h"
#include "support/files.h"

namespace boxwright {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using testing::SharedPath;

Findings FindingsOf(const std::string& path) {
  try {
    return LoadJob(path, "", Purpose::kTrain).findings;
  } catch (const Error& error) {
    return error.findings();
  }
}

bool IsAboutAFile(const Finding& finding) {
  return finding.code == "config-file-not-found" || finding.code == "unsupported-url" ||
         IsCloudFault(finding);
}

std::vector<std::string> CorpusConfigs() {
  std::vector<std::string> paths;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(SharedPath("corpus/configs"))) {
    if (entry.path().extension() == ".config") paths.push_back(entry.path());
  }
  return paths;
}

TEST(Corpus, OnlyTheConfigsThatTheOriginalRejectsFailToParse) {
  REQUIRE_SHARED();
  const std::set<std::string> parser_codes = {"config-syntax",        "config-encoding",
                                              "config-unknown-field", "config-unknown-value",
                                              "config-type",          "config-format"};
  std::set<std::string> rejected;
  for (const std::string& path : CorpusConfigs()) {
    for (const Finding& finding : FindingsOf(path)) {
      if (parser_codes.contains(finding.code)) rejected.insert(BaseName(path));
    }
  }
  EXPECT_THAT(rejected, ElementsAre("corals-faster_rcnn_resnet101-2.config",
                                    "fruit_fork-prob_two_stage_efficientdet_d0_bifpn_keras.config",
                                    "fruit_fork-ssd_efficientnet_b0_bifpn_keras-2.config",
                                    "fruit_fork-ssd_efficientnet_b0_bifpn_keras.config"));
}

// A stray line sends the whole text through the proofreader, which must find nothing else and change nothing.
TEST(Corpus, TheProofreaderAgreesWithTheParser) {
  REQUIRE_SHARED();
  std::vector<std::string> paths = CorpusConfigs();
  std::ranges::copy(Glob(SharedPath("corpus/label_maps/*")), std::back_inserter(paths));
  int compared = 0;
  for (const std::string& path : paths) {
    const std::string type(path.ends_with(".config") ? config::kPipelineType : config::kLabelMapType);
    const std::string text = ReadFile(path, 1 << 20);
    const config::SourceText source(path, text);
    if (!source.faults().empty() ||
        !config::Parses(source.text(), *config::NewMessage(type)->GetDescriptor()))
      continue;
    const config::Document sound(type, path, text);
    const config::Document mended(type, path, text + "\n...");
    EXPECT_EQ(mended.Print(), sound.Print()) << path;
    ASSERT_THAT(mended.findings(), ::testing::SizeIs(sound.findings().size() + 1)) << path;
    EXPECT_TRUE(std::ranges::equal(mended.findings() | std::views::drop(1), sound.findings())) << path;
    ++compared;
  }
  EXPECT_EQ(compared, paths.size() - 6);
}

TEST(Corpus, EachLostOrDoubledBraceIsFoundAndMended) {
  REQUIRE_SHARED();
  const std::string type(config::kPipelineType);
  const std::vector<std::string> paths = Glob(SharedPath("corpus/checkpoints/zoo/*/pipeline.config"));
  ASSERT_GE(paths.size(), 7);
  for (const std::string& path : paths | std::views::take(4)) {
    // Printed, so that it is evenly indented.
    const std::string text = config::Document(type, "f", ReadFile(path, 1 << 20)).Print();
    std::vector<int64_t> open_lines;
    for (size_t at = text.find_first_of("{}"); at != std::string::npos;
         at = text.find_first_of("{}", at + 1)) {
      const int64_t line = 1 + std::ranges::count(text.substr(0, at), '\n');
      if (text[at] == '{') {
        open_lines.push_back(line);
        continue;
      }
      for (const auto& [braces, blamed] : {std::pair("", open_lines.back()), std::pair("}}", line)}) {
        const config::Document document(type, "f", std::string(text).replace(at, 1, braces));
        ASSERT_THAT(document.findings(), ::testing::SizeIs(1)) << path << ":" << line << braces;
        EXPECT_THAT(document.findings()[0].where, ::testing::StartsWith("f:" + std::to_string(blamed) + ":"))
            << path;
        EXPECT_EQ(document.Print(), text) << path << ":" << line;
      }
      open_lines.pop_back();
    }
  }
}

TEST(Corpus, ZooConfigsOfOurModelsLackOnlyTheirFiles) {
  REQUIRE_SHARED();
  for (const std::string pattern :
       {"ssd_mobilenet_*", "ssd_resnet*", "ssd_efficientdet*", "faster_rcnn_*", "centernet_*[24]_coco*"}) {
    const std::vector<std::string> paths = Glob(SharedPath("corpus/configs/zoo/tf2/" + pattern));
    EXPECT_THAT(paths, ::testing::Not(IsEmpty()));
    for (const std::string& path : paths) {
      for (const Finding& finding : FindingsOf(path)) {
        EXPECT_TRUE(finding.severity != Severity::kError || IsAboutAFile(finding)) << ToString(finding);
      }
    }
  }
}

TEST(Corpus, ParityAndTimingConfigsDrawNoWarning) {
  REQUIRE_SHARED();
  for (const std::string pattern : {"parity/*/pipeline.config", "bench/configs/*.config"}) {
    for (const std::string& path : Glob(SharedPath(pattern))) {
      for (const Finding& finding : FindingsOf(path)) {
        EXPECT_TRUE(finding.severity == Severity::kAdvice ||
                    (pattern.starts_with("bench") && IsAboutAFile(finding)))
            << ToString(finding);
      }
    }
  }
}

TEST(Corpus, LabelMapsGetTheVerdictOfTheOriginal) {
  REQUIRE_SHARED();
  std::vector<std::string> rejected;
  for (const std::string& path : Glob(SharedPath("corpus/label_maps/*"))) {
    if (!testing::ErrorText([&] { LoadLabelMap(path); }).empty()) rejected.push_back(BaseName(path));
  }
  EXPECT_THAT(rejected, ElementsAre("ava-action_list.pbtxt", "plates-curly_quotes.pbtxt"));
  EXPECT_EQ(
      LoadLabelMap(SharedPath("corpus/label_maps/official-mscoco_label_map.pbtxt")).labels.IdOf("toothbrush"),
      90);
}

TEST(Corpus, FpnLiteIsTranslated) {
  REQUIRE_SHARED();
  const Job job = LoadJob(SharedPath("parity/ssd_mobilenet_v2_fpnlite/pipeline.config"), "", Purpose::kTrain);
  const auto& ssd = std::get<SsdSettings>(job.model.detector);
  EXPECT_EQ(std::get<PyramidSettings>(ssd.neck).depth, 128);
  EXPECT_TRUE(ssd.depthwise_neck);
  EXPECT_EQ(ssd.backbone.hyperparams.value().penalty.l2, 4e-5F);
  EXPECT_EQ(ssd.neck_hyperparams.batch_norm.value().decay, 0.997F);
  const auto& heads = std::get<SharedHeads>(ssd.heads);
  EXPECT_TRUE(heads.share_tower);
  EXPECT_EQ(heads.layers_before_predictor, 4);
  EXPECT_EQ(heads.class_bias, -4.6F);
  EXPECT_EQ(heads.hyperparams.initializer.kind, Initializer::Kind::kNormal);
  EXPECT_EQ(std::get<SigmoidLoss>(ssd.class_loss).alpha, 0.25F);
  EXPECT_EQ(ssd.post_processing.nms.max_detections_per_class, 12);
  EXPECT_EQ(job.train.clip_norm, 10000);
  EXPECT_FALSE(job.train_input.shuffle);
}

TEST(Corpus, FasterRcnnIsTranslated) {
  REQUIRE_SHARED();
  const Job job = LoadJob(SharedPath("parity/faster_rcnn_resnet50/pipeline.config"), "", Purpose::kTrain);
  const auto& model = std::get<FasterRcnnSettings>(job.model.detector);
  EXPECT_EQ(job.model.resizer.FixedSize(), (Size{150, 150}));
  EXPECT_EQ(model.backbone.kind, &backbones::kResNet50);
  EXPECT_TRUE(model.backbone.train_batch_norm);
  EXPECT_TRUE(model.proposals.clip_anchors_in_training);
  EXPECT_EQ(model.proposals.sampler.count, 4096);
  EXPECT_EQ(model.proposals.localization_weight, 2);
  EXPECT_TRUE(model.classifier.share_box_across_classes);
  EXPECT_EQ(model.classifier.post_processing.scores, ScoreKind::kSoftmax);
  EXPECT_TRUE(std::holds_alternative<SoftmaxLoss>(model.classifier.class_loss));
}

TEST(Corpus, OptimizersLoadAlone) {
  REQUIRE_SHARED();
  const auto load = [](const std::string& name) {
    return LoadOptimizer(SharedPath("parity/learning_rate/" + name + ".config"));
  };
  EXPECT_EQ(std::get<Adam>(load("adam").method).epsilon, 1e-8F);
  EXPECT_EQ(std::get<RmsProp>(load("rms_prop").method).epsilon, 1);
  EXPECT_EQ(std::get<CosineRate>(load("cosine_hold").schedule).hold_steps, 30);
  EXPECT_EQ(std::get<ExponentialRate>(load("exponential_burnin").schedule).minimum, 0.006F);
  EXPECT_EQ(std::get<ManualRate>(load("manual_warmup").schedule).changes.at(1).step, 120);
}

}  // namespace
}  // namespace boxwright
