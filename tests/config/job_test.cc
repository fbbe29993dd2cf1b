#include "config/job.h"

#include <gmock/gmock.h>

#include <filesystem>

#include "config/job_fixture.h"
#include "config/label_map_file.h"
#include "storage/files.h"
#include "storage/writers.h"
#include "support/errors.h"
#include "support/files.h"

namespace boxwright {
namespace {

using ::testing::AllOf;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;

TEST_F(LoadJobTest, FillsInTheSchemasDefaults) {
  const Job job = Load();
  EXPECT_THAT(Remarks(), IsEmpty());
  EXPECT_EQ(job.model.resizer.size, (Size{96, 128}));
  EXPECT_EQ(std::get<SeparateHeads>(std::get<SsdSettings>(job.model.detector).heads).dropout_keep_probability,
            0.8F);
  EXPECT_EQ(job.train.optimizer.moving_average_decay, 0.9999F);
  EXPECT_EQ(job.train.batch_size, 32);
  EXPECT_EQ(job.eval.metrics, std::vector{EvalSettings::Metric::kCoco});
  EXPECT_EQ(job.train_input.input_paths, std::vector{folder_ / "train-*"});
  EXPECT_EQ(job.eval_input.value().num_epochs, 1);
  EXPECT_EQ(job.labels.NameOf(2), "dog");
}

TEST_F(LoadJobTest, ResolvedTextLoadsFromElsewhere) {
  const Job job = Load("train_config { batch_size: 3 }");
  const testing::TemporaryFolder elsewhere;
  WriteFile(elsewhere / "pipeline.config", job.resolved_text);
  const Job again = LoadJob(elsewhere / "pipeline.config", "", Purpose::kTrain);
  EXPECT_EQ(again.train.batch_size, 3);
  EXPECT_EQ(again.resolved_text, job.resolved_text);
}

TEST_F(LoadJobTest, OnlyANewRunNeedsItsStartingWeights) {
  constexpr std::string_view kGone = "train_config { fine_tune_checkpoint: 'gone' }";
  EXPECT_THAT(Errors(kGone), HasSubstr("config-file-not-found"));
  EXPECT_THAT(Errors(kGone, Purpose::kResume), IsEmpty());
}

TEST_F(LoadJobTest, MergedLabelsNeedASigmoid) {
  constexpr std::string_view kMerge = "train_config { merge_multiple_label_boxes: true }";
  EXPECT_EQ(Load(kMerge).model.labels_per_box, 2);
  Edit("weighted_sigmoid", "weighted_softmax");
  EXPECT_THAT(Errors(kMerge), HasSubstr("softmax"));
}

TEST_F(LoadJobTest, TheWorkingFolderComesFirst) {
  const testing::TemporaryFolder working;
  WriteFile(working / "test", "");
  const auto before = std::filesystem::current_path();
  std::filesystem::current_path(working.path());
  const Job job = Load();
  std::filesystem::current_path(before);
  EXPECT_TRUE(std::filesystem::equivalent(job.eval_input.value().input_paths.at(0), working / "test"));
}

TEST_F(LoadJobTest, AcceptsWhatWindowsAndWebPagesLeave) {
  MakeFolders(folder_ / "in");
  WriteFile(folder_ / "in/data", "");
  Edit("model {\n", "\xEF\xBB\xBFmodel\xC2\xA0{ # l'\xE9t\xE9\r\n");
  Edit("\"test\"", R"("in\data")");
  EXPECT_EQ(Load().eval_input.value().input_paths, std::vector{folder_ / "in/data"});
}

TEST_F(LoadJobTest, PointsAtMisspelledNames) {
  EXPECT_THAT(Errors("train_config {\n\tbatchsize\n: 3 }"),
              AllOf(HasSubstr("--config_override:2:2"), HasSubstr("Did you mean batch_size?"),
                    HasSubstr("config-unknown-field")));
  EXPECT_THAT(Errors("num_steps: 3"), HasSubstr("belongs at train_config.num_steps"));
  Edit("batch_norm {}", "activation: relu6\n");
  EXPECT_THAT(Errors(), AllOf(HasSubstr("job.config:5:87"), HasSubstr("Did you mean RELU_6?")));
}

TEST_F(LoadJobTest, RejectsWhatIsNotAConfig) {
  EXPECT_THAT(Errors("train_config {"), HasSubstr("config-syntax"));
  EXPECT_THAT(Errors("eval_config { metrics_set: “x” }"), AllOf(HasSubstr(":1:28"), HasSubstr("curly")));
  EXPECT_THAT(Errors(R"(train_config { fine_tune_checkpoint: "C:\Users" })"), HasSubstr("backslash"));
  EXPECT_THAT(Errors("eval_config { metrics_set: '\xE9' }"), HasSubstr("config-encoding"));
  WriteFile(path_, std::string("m\0o\0", 4));
  EXPECT_THAT(Errors(), HasSubstr("UTF-16"));
  WriteFile(path_, std::string(2 << 20, ' '));
  EXPECT_THAT(Errors(), HasSubstr("file-too-large"));
  WriteFile(path_, "");
  EXPECT_THAT(Errors(), HasSubstr("the config is empty"));
}

TEST_F(LoadJobTest, WarnsOfValuesThatAreLost) {
  Edit("num_steps: 100",
       "num_steps: 5\nnum_steps: 100 num_steps: 100\n"
       "data_augmentation_options { random_vertical_flip {} random_horizontal_flip {} }");
  const Job job = Load("train_config { num_steps: 7 }");
  EXPECT_EQ(job.train.steps, 7);
  ASSERT_EQ(job.train_input.augmentations.size(), 1);
  EXPECT_TRUE(std::holds_alternative<RandomHorizontalFlip>(job.train_input.augmentations[0]));
  ASSERT_EQ(job.findings.size(), 2);
  EXPECT_THAT(ToString(job.findings[0]), HasSubstr("job.config:15:3: train_config.num_steps is 5 here"));
  EXPECT_THAT(job.findings[1].message, HasSubstr("[0].random_vertical_flip is lost"));
}

TEST_F(LoadJobTest, PlacesItemsAfterAListInBrackets) {
  EXPECT_THAT(
      Errors(
          "train_config { data_augmentation_options: [] data_augmentation_options: [{ ssd_random_crop {} },\n"
          "{ rgb_to_gray {} }]\n"
          "freeze_variables: [] freeze_variables: ['a', 'b']\n"
          "freeze_variables: '*' }"),
      AllOf(HasSubstr(":2:3: train_config.data_augmentation_options[1].rgb_to_gray"),
            HasSubstr(":4:1: train_config.freeze_variables[2]")));
}

TEST_F(LoadJobTest, AnOverrideExtendsListsAndSaysSo) {
  const std::string more = "train_input_reader { tf_record_input_reader { input_path: 'test' } }";
  EXPECT_EQ(Load(more).train_input.input_paths.size(), 2);
  EXPECT_THAT(Remarks(more), HasSubstr("config-list-extended"));
}

TEST_F(LoadJobTest, RefusesByNameAllThatIsNotBuilt) {
  Edit("num_classes: 2", "num_classes: 2 explicit_background_class: true use_confidences_as_targets: false");
  EXPECT_THAT(
      Errors("model { ssd { loss { random_example_sampler {} } } }\n"
             "train_config { data_augmentation_options { autoaugment_image {} } }"),
      AllOf(HasSubstr("job.config:3:20: model.ssd.explicit_background_class is true, which is not built"),
            HasSubstr("--config_override:1:22: model.ssd.loss.random_example_sampler is not built"),
            HasSubstr("data_augmentation_options[0].autoaugment_image is not built"),
            Not(HasSubstr("use_confidences_as_targets"))));
}

TEST_F(LoadJobTest, SaysWhichSettingsHaveNoEffect) {
  const Job job =
      Load("train_config { sync_replicas: true use_bfloat16: true } train_input_reader { num_readers: 1 }");
  ASSERT_EQ(job.findings.size(), 3);
  EXPECT_THAT(ToString(job.findings[0]),
              AllOf(HasSubstr("warning"), HasSubstr("use_bfloat16 has no effect")));
  EXPECT_THAT(ToString(job.findings[1]),
              AllOf(HasSubstr("advice"), HasSubstr("no memory here: num_readers")));
  EXPECT_THAT(ToString(job.findings[2]),
              AllOf(HasSubstr("advice"), HasSubstr("nothing here: sync_replicas")));
}

TEST_F(LoadJobTest, ChecksValues) {
  const auto ssd = [&](const std::string& text) { return Errors("model { ssd { " + text + " } }"); };
  EXPECT_THAT(ssd("num_classes: 0 negative_class_weight: nan"),
              AllOf(HasSubstr("num_classes is 0"), HasSubstr("weight is nan")));
  EXPECT_THAT(ssd("feature_extractor { num_layers: 5 }"),
              HasSubstr("has 6 levels, but the feature extractor gives 5"));
  EXPECT_THAT(ssd("anchor_generator { ssd_anchor_generator { aspect_ratios: 0 } }"),
              HasSubstr("aspect_ratios[2] is 0"));
  EXPECT_THAT(ssd("feature_extractor { type: 'ssd_resnet50_v1_fpn_keras' } image_resizer { "
                  "fixed_shape_resizer { width: 300 } }"),
              HasSubstr("such as 96 x 288 or 96 x 320"));
  EXPECT_THAT(Errors("train_config { freeze_variables: '*conv' }"), HasSubstr("not a regular expression"));
  EXPECT_THAT(Errors("train_config { data_augmentation_options { random_crop_image { min_area: 2 } } }"),
              HasSubstr("min_area"));
  Edit("constant_learning_rate {}", "cosine_decay_learning_rate { total_steps: 100 warmup_steps: 1000 }");
  EXPECT_THAT(Errors(), HasSubstr("leaves no step after warmup_steps"));
  Edit("total_steps: 100", "total_steps: 5000");
  EXPECT_THAT(Remarks(), HasSubstr("ends before the rate has warmed up"));
}

TEST_F(LoadJobTest, TensorFlow1ConfigsWarnAndLoad) {
  Edit("_keras", "");
  Edit("constant_learning_rate {}", "manual_step_learning_rate { schedule { step: 0 } }");
  EXPECT_EQ(std::get<SsdSettings>(Load().model.detector).backbone.dialect, Dialect::kSlim);
  EXPECT_THAT(Remarks("graph_rewriter { quantization {} }"),
              AllOf(HasSubstr("equivalent is ssd_mobilenet_v2_keras"), HasSubstr("step is 0"),
                    HasSubstr("graph_rewriter has no effect")));
}

TEST_F(LoadJobTest, NeedsOnlyTheFilesOfItsPurpose) {
  const std::string weights =
      "train_config { fine_tune_checkpoint: 'ckpt-0' from_detection_checkpoint: true }";
  EXPECT_THAT(Errors(weights), HasSubstr("config-file-not-found"));
  EXPECT_THAT(Errors(weights, Purpose::kEval), IsEmpty());
  WriteFile(folder_ / "ckpt-0.index", "");
  EXPECT_EQ(Load(weights).train.starting_weights.value().path, folder_ / "ckpt-0");
  EXPECT_EQ(Load(weights).train.starting_weights.value().scope, StartingWeights::Scope::kDetection);

  Remove(folder_ / "test");
  EXPECT_FALSE(Load().eval_input);
  EXPECT_THAT(Remarks(), HasSubstr("will not be scored"));
  EXPECT_THAT(Errors("", Purpose::kEval), HasSubstr("job.config:19:77"));

  Remove(folder_ / "train-0");
  EXPECT_THAT(Errors(), HasSubstr("job.config:18:78"));
  EXPECT_EQ(Load("", Purpose::kDetect).labels.NameOf(1), "cat");
  Remove(folder_ / "labels.pbtxt");
  EXPECT_EQ(Load("", Purpose::kDetect).labels.ClassIds(), (std::vector{1, 2}));
  WriteFile(folder_ / "label_map.pbtxt", "item { id: 1 name: 'owl' }");
  EXPECT_EQ(Load("", Purpose::kDetect).labels.NameOf(1), "owl");
  EXPECT_THAT(Remarks("", Purpose::kDetect), IsEmpty());
  WriteFile(folder_ / "labels.pbtxt", "item { id: 1 name: 'cat' }");
  EXPECT_EQ(Load("", Purpose::kDetect).labels.NameOf(1), "cat");
}

TEST_F(LoadJobTest, ChecksLabelMaps) {
  const auto write = [&](std::string_view text) { WriteFile(folder_ / "labels.pbtxt", text); };
  write("item { id: 0 name: 'cat' }\nitem { name: 'dog' }");
  EXPECT_THAT(Errors(), AllOf(HasSubstr("labels.pbtxt:1:8: item[0].id is 0"),
                              HasSubstr("labels.pbtxt:2:1: item[1].id is missing")));
  write("item { id: 0 name: 'background' }");
  EXPECT_THAT(Errors(), HasSubstr("label-map-empty"));
  write("item { id: 1 name: 'cat' } item { id: 3 name: 'cat' }");
  EXPECT_THAT(Remarks(), AllOf(HasSubstr("label-map-duplicate"), HasSubstr("Set num_classes to 3")));
  write(NumberedLabelMap(2).text);
  EXPECT_EQ(Load().labels.items(), NumberedLabelMap(2).labels.items());

  WriteFile(folder_ / "other.pbtxt", "item { id: 1 name: 'class 2' } item { id: 2 name: 'class 1' }");
  EXPECT_THAT(Remarks("train_input_reader { label_map_path: 'other.pbtxt' }"),
              HasSubstr("the scores will be wrong"));
}

}  // namespace
}  // namespace boxwright
