#include "data/input_pipeline.h"

#include <gmock/gmock.h>

#include <sstream>

#include "data/part_reader.h"
#include "data/record_index.h"
#include "formats/example.h"
#include "formats/safetensors.h"
#include "formats/tfrecord.h"
#include "imaging/codec.h"
#include "imaging/pictures.h"
#include "storage/files.h"
#include "storage/input_file.h"
#include "support/errors.h"
#include "support/files.h"

namespace boxwright {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using testing::SharedPath;

constexpr Box kBox = {0.25F, 0.25F, 0.75F, 1};
const Resizer kSmall = {.size = {8, 8}};
const Resizer kUnpadded = {.kind = Resizer::Kind::kKeepAspectRatio, .min_dimension = 10, .max_dimension = 40};

Example Photo(const std::string& name, Size size = {4, 8}) {
  return {.encoded_image = EncodePng(testing::Noise(size)),
          .filename = name,
          .boxes = {kBox},
          .class_texts = {"cat"}};
}

std::vector<std::string> Codes(const Findings& findings) {
  std::vector<std::string> codes;
  for (const Finding& finding : findings) codes.push_back(finding.code);
  return codes;
}

// The config room has the real parser. This one knows the layouts of the corpus.
LabelMap ScanLabelMap(const std::string& path) {
  std::vector<LabelMap::Item> items;
  std::istringstream lines(ReadFile(path, 1 << 20));
  for (std::string line; std::getline(lines, line);) {
    const size_t open = line.find_first_of("'\"") + 1;
    const std::string quoted = line.substr(open, line.find_last_of("'\"") - open);
    if (line.contains('{')) items.emplace_back();
    if (line.contains("id:")) items.back().id = std::stoi(line.substr(line.find("id:") + 3));
    if (!line.contains("name:")) continue;
    (!line.contains("display_name") ? items.back().name : items.back().display_name) = quoted;
  }
  return LabelMap(items);
}

class Input : public ::testing::Test {
 protected:
  void Write(const std::string& name, const std::vector<Example>& examples) {
    RecordWriter writer(folder_ / name);
    for (const Example& example : examples) writer.Write(SerializeExample(example));
    writer.Commit();
  }

  void UseShared(const std::string& pattern, const std::string& label_map) {
    settings_.input_paths = {SharedPath(pattern)};
    settings_.label_map = ScanLabelMap(Glob(SharedPath(label_map)).at(0));
    settings_.num_classes = settings_.label_map->ClassIds().back();
  }

  InputPipeline ReadAll(const Resizer& resizer = kSmall, const PixelScaling& scaling = {}) {
    InputPipeline pipeline(settings_, resizer, scaling, 1);
    pipeline.Read(0, static_cast<int>(*pipeline.length()), pool_, batch_);
    return pipeline;
  }

  // The names of the photos, run together.
  std::string Names() {
    ReadAll();
    std::string names;
    for (const Sample& sample : batch_.samples) names += sample.where[sample.where.size() - 2];
    return names;
  }

  std::string Failure() {
    return testing::ErrorText([&] { ReadAll(); });
  }

  testing::TemporaryFolder folder_;
  ThreadPool pool_{2};
  Batch batch_;
  InputSettings settings_ = {.name = "train_input_reader",
                             .input_paths = {folder_ / "*.record"},
                             .label_map = LabelMap({{1, "cat"}, {2, "dog", "Hund"}, {3, "eel"}}),
                             .num_classes = 2,
                             .shuffle = false,
                             .num_epochs = 1};
};

TEST_F(Input, FeedsWhatTheOriginalFeeds) {
  REQUIRE_SHARED();
  const std::string folder = "parity/faster_rcnn_resnet50/";
  UseShared(folder + "input.record", folder + "label_map.pbtxt");
  ReadAll({.kind = Resizer::Kind::kKeepAspectRatio,
           .min_dimension = 150,
           .max_dimension = 150,
           .pad_to_max_dimension = true},
          {.offset = {-123.68F, -116.779F, -103.939F}});
  const SafetensorsReader expected(SharedPath(folder + "expected.safetensors"));
  EXPECT_LT(testing::LargestGap(batch_.pixels.span(), expected.Read<float>("input/images")), 1e-3);
  const std::vector<float> boxes = expected.Read<float>("input/boxes");
  const std::vector<float> classes = expected.Read<float>("input/classes");
  const std::vector<int32_t> shapes = expected.Read<int32_t>("input/true_shapes");
  for (int i = 0; i < 2; ++i) {
    const Sample& sample = batch_.samples[i];
    EXPECT_EQ(sample.true_size, (Size{shapes[i * 3], shapes[i * 3 + 1]}));
    ASSERT_EQ(sample.objects.size(), expected.Read<int32_t>("input/num_boxes")[i]);
    for (size_t j = 0; j < sample.objects.size(); ++j) {
      const float* box = &boxes[(i * 100 + j) * 4];
      EXPECT_EQ(sample.objects[j].box, (Box{box[0], box[1], box[2], box[3]}));
      EXPECT_EQ(classes[(i * 100 + j) * 3 + sample.objects[j].class_id - 1], 1);
    }
  }
}

TEST_F(Input, ReadsTheRecordsOfOtherTools) {
  REQUIRE_SHARED();
  settings_.augmentations = {RandomHorizontalFlip{}, SsdRandomCrop{}};
  const std::vector<std::string> sets = ListFolder(SharedPath("corpus/records"));
  ASSERT_GE(sets.size(), 9);
  for (const std::string& set : sets) {
    UseShared("corpus/records/" + set + "/*record*", "corpus/records/" + set + "/*.pbtxt");
    EXPECT_THAT(ReadAll().TakeWarnings(), IsEmpty()) << set;
  }
}

TEST_F(Input, ABoxWithoutAreaStaysUntilACropRemovesIt) {
  Example example = Photo("a");
  example.boxes = {kBox, {0.5F, 0.5F, 0.5F, 0.5F}};
  example.class_texts = {"cat", "cat"};
  Write("a.record", {example});
  ReadAll();
  EXPECT_EQ(batch_.samples[0].objects.size(), 2);
  settings_.augmentations = {RandomCropImage{.overlap_thresh = 0}};
  ReadAll();
  EXPECT_EQ(batch_.samples[0].objects.size(), 1);
}

TEST_F(Input, ASampleDependsOnlyOnSeedAndPosition) {
  std::vector<Example> examples(5, Photo("a"));
  for (int i = 0; i < 5; ++i) examples[i].encoded_image = EncodeJpeg(testing::Noise({30 + i * 9, 60}, i));
  Write("a.record", examples);
  settings_.shuffle = true;
  settings_.num_epochs = 0;
  settings_.augmentations = {RandomRotation90{}, RandomPatchGaussian{}, RandomDistortColor{},
                             SsdRandomCrop{}};
  InputPipeline together(settings_, kSmall, {}, 7);
  EXPECT_EQ(together.length(), std::nullopt);
  ThreadPool three(3);
  together.Read(100, 12, three, batch_);
  EXPECT_EQ(reinterpret_cast<uintptr_t>(batch_.pixels.data()) % 64, 0);

  ThreadPool one(1);
  Batch single;
  for (const int seed : {7, 8}) {
    InputPipeline apart(settings_, kSmall, {}, seed);
    for (int i = 11; i >= 0; --i) {
      apart.Read(100 + i, 1, one, single);
      EXPECT_EQ(std::ranges::equal(single.pixels.span(), batch_.pixels.span().subspan(i * 192, 192)),
                seed == 7);
    }
  }
}

TEST_F(Input, PartsThatAreReadAheadAreThoseReadInTurn) {
  std::vector<Example> examples(1000, Photo("a"));
  for (int i = 0; i < 40; ++i) examples[i] = Photo("b", {4 + i % 7, 4 + i % 5});
  examples[9].encoded_image.resize(70);
  Write("a.record", examples);
  settings_.num_epochs = 0;
  settings_.augmentations = {RandomHorizontalFlip{}};
  InputPipeline in_turn(settings_, kUnpadded, {}, 1);
  for (const int at_once : {1, 2, 5}) {
    InputPipeline pipeline(settings_, kUnpadded, {}, 1);
    PartReader reader(
        pipeline, pool_,
        {.first_position = 3, .batch_size = 5, .share = {0, 5}, .parts_per_batch = 2, .batches = 6}, at_once);
    for (int part = 0, position = 3; part < 12; position += 2 + part++ % 2) {
      if (part == 7) reader.Release();
      const Batch& batch = reader.Next();
      in_turn.Read(position, 2 + part % 2, pool_, batch_);
      EXPECT_EQ(batch.size, batch_.size);
      EXPECT_TRUE(std::ranges::equal(batch.pixels.span(), batch_.pixels.span())) << at_once << " " << part;
      EXPECT_EQ(batch.samples.back().where, batch_.samples.back().where);
    }
    EXPECT_EQ(reader.SecondsAhead(), 0) << "it read past the last batch";
    EXPECT_THAT(Codes(reader.TakeWarnings()), ElementsAre("image-corrupt"));
  }
}

TEST_F(Input, AWorkerReadsItsShareOfEachBatch) {
  Write("a.record", {Photo("a"), Photo("b"), Photo("c")});
  settings_.num_epochs = 0;
  InputPipeline pipeline(settings_, kUnpadded, {}, 1);
  PartReader reader(pipeline, pool_,
                    {.first_position = 10, .batch_size = 7, .share = {3, 6}, .parts_per_batch = 2}, 3);
  for (const int position : {13, 14, 20, 21}) {
    const Batch& batch = reader.Next();
    EXPECT_EQ(batch.samples.front().position, position);
    EXPECT_EQ(batch.first, (position - 10) % 7);
  }
}

TEST_F(Input, UsesTheIndexThatItIsGiven) {
  Write("1.record", {Photo("a"), Photo("b")});
  settings_.index = std::make_shared<RecordIndex>(settings_.input_paths);
  Write("2.record", {Photo("c")});
  EXPECT_EQ(Names(), "ab");
}

TEST_F(Input, FollowsFilesEpochsAndSampling) {
  Write("1.record", {Photo("a"), Photo("b")});
  Write("2.record", {});
  Write("3.record", {Photo("c")});
  Write("other", {Photo("d"), Photo("e")});
  settings_.input_paths.insert(settings_.input_paths.begin(), folder_ / "other");
  EXPECT_EQ(Names(), "deabc");
  EXPECT_EQ(batch_.samples[4].where, folder_ / "3.record, record 1 (c)");
  settings_.num_epochs = 2;
  settings_.sample_1_of_n_examples = 3;
  EXPECT_EQ(Names(), "dbec");
  EXPECT_EQ(ReadAll().records(), 5);
  settings_.sample_1_of_n_examples = 1;
  settings_.sample_from_datasets_weights = {1, 1};
  EXPECT_EQ(Names(), "daebdceabc");
  settings_.sample_from_datasets_weights = {0, 1};
  EXPECT_EQ(Names(), "abcabc");
  settings_.input_paths[0] = folder_ / "2.record";
  settings_.sample_from_datasets_weights = {1, 1};
  EXPECT_THAT(Failure(), AllOf(HasSubstr("input-empty"), HasSubstr("2.record")));
}

TEST_F(Input, KeepsNoneOfThousandsOfFilesOpen) {
  Write("first", {Photo("a")});
  for (int i = 0; i < 3000; ++i)
    std::filesystem::create_hard_link(folder_ / "first", folder_ / (std::to_string(i) + ".record"));
  const size_t open_before = ListFolder("/dev/fd").size();
  const InputPipeline pipeline = ReadAll();
  EXPECT_EQ(pipeline.records(), 3000);
  EXPECT_EQ(ListFolder("/dev/fd").size(), open_before);
}

TEST_F(Input, PadsABatchToItsLargestMember) {
  Write("a.record", {Photo("a", {4, 8}), Photo("b", {12, 4})});
  const PixelScaling scaling = {.scale = {2, 2, 2}, .offset = {-1, -2, -3}};
  Resizer resizer = kUnpadded;
  resizer.pad_value = {10, 20, 30};
  const InputPipeline pipeline = ReadAll(resizer, scaling);
  EXPECT_EQ(batch_.size, (Size{30, 20}));
  EXPECT_EQ(batch_.samples[1].original_size, (Size{12, 4}));
  EXPECT_EQ(batch_.samples[1].true_size, (Size{30, 10}));
  EXPECT_EQ(batch_.samples[1].objects[0].box, (Box{0.25F, 0.125F, 0.75F, 0.5F}));
  EXPECT_EQ(batch_.samples[1].ground_truth[0].box, kBox);
  EXPECT_THAT(std::vector(batch_.pixels.data() + 3597, batch_.pixels.data() + 3600), ElementsAre(19, 38, 57));
  EXPECT_EQ(batch_.Picture(1, scaling).rgb[2], pipeline.Photo(1).rgb[2]);

  Batch unlabelled;
  FillBatch(std::vector{pipeline.Photo(0), pipeline.Photo(1)}, resizer, scaling, pool_, unlabelled);
  EXPECT_EQ(testing::LargestGap(unlabelled.pixels.span(), batch_.pixels.span()), 0);
}

TEST_F(Input, ClassTextBeatsClassId) {
  Example example = Photo("a");
  example.class_texts = {"Hund"};
  example.class_labels = example.is_crowd = example.difficult = example.group_of = {1};
  example.weights = {0.5F};
  Write("a.record", {example});
  ReadAll();
  const Object object = batch_.samples[0].ground_truth.at(0);
  EXPECT_EQ(object.class_id, 2);
  EXPECT_TRUE(object.is_crowd && object.is_difficult && object.is_group_of && object.weight == 0.5F);
  settings_.label_map.reset();
  ReadAll();
  EXPECT_EQ(batch_.samples[0].objects.at(0).class_id, 1);
}

TEST_F(Input, LosesTheBoxesThatTheOriginalLoses) {
  Example faulty = Photo("bad.png");
  faulty.boxes = {kBox, kBox, {NAN, 0, 1, 1}, kBox, {0, 0, 30, 40}, kBox, kBox};
  faulty.class_texts = {"Cat", "cow\n", "cat", "eel", "cat", "dog", "cat"};
  Write("a.record", {Photo("a"), faulty, faulty});
  settings_.max_number_of_boxes = 2;
  ReadAll();
  const Sample& sample = batch_.samples[1];
  ASSERT_EQ(sample.objects.size(), 2);
  EXPECT_EQ(sample.objects[0].class_id, 0);
  EXPECT_EQ(sample.ground_truth.size(), 3);
}

TEST_F(Input, SkipsOneBadRecordInAThousand) {
  std::vector<Example> examples(2000, Photo("a"));
  examples[1] = examples[4] = Photo("b", {12, 4});
  examples[1].encoded_image.resize(70);
  examples[2] = Photo("c");
  examples[4].class_texts = {};
  Write("a.record", examples);
  for (const int epochs : {0, 1}) {
    settings_.num_epochs = epochs;
    InputPipeline pipeline(settings_, kUnpadded, {}, 1);
    pipeline.Read(0, 5, pool_, batch_);
    EXPECT_THAT(Codes(pipeline.TakeWarnings()), ElementsAre("class-missing", "image-corrupt"));
    EXPECT_EQ(batch_.size, (Size{10, 20}));
    EXPECT_EQ(batch_.samples.size(), epochs == 0 ? 5 : 3);
    EXPECT_THAT(batch_.samples[1].where, HasSubstr("record 3 (c)"));
    pipeline.Read(0, 5, pool_, batch_);
    EXPECT_THAT(pipeline.TakeWarnings(), IsEmpty());
  }
  examples.pop_back();
  Write("a.record", examples);
  EXPECT_THAT(Failure(), AllOf(HasSubstr("too-many-bad-records"), HasSubstr("2 of 1999 records")));
}

TEST_F(Input, NamesTheRecordThatCannotBeUsed) {
  const auto failure_with = [&](const std::function<void(Example&)>& spoil) {
    Example example = Photo("b.png");
    spoil(example);
    Write("a.record", {Photo("a"), example});
    const std::string text = Failure();
    EXPECT_THAT(text, HasSubstr("a.record, record 2 (b.png)"));
    return text;
  };
  EXPECT_THAT(failure_with([](Example& example) { example.class_texts = {}; }), HasSubstr("class-missing"));
  EXPECT_THAT(failure_with([](Example& example) { example.encoded_image.resize(70); }),
              HasSubstr("image-corrupt"));
  EXPECT_THAT(failure_with([](Example& example) { example.encoded_image = ""; }), HasSubstr("image-format"));
}

TEST_F(Input, RefusesMissingFilesAndBadSettings) {
  EXPECT_THAT(Failure(), AllOf(HasSubstr("input-not-found"), HasSubstr("*.record")));
  Write("a.record", {});
  EXPECT_THAT(Failure(), HasSubstr("input-empty"));
  settings_.augmentations = {RandomHorizontalFlip{}, RandomCropImage{.max_area = 2}};
  EXPECT_THAT(Failure(), HasSubstr("number 2, max_area is 2"));
  settings_.sample_from_datasets_weights = {0};
  EXPECT_THAT(Failure(), HasSubstr("one must be above 0"));
  settings_.sample_from_datasets_weights = {1, 2};
  EXPECT_THAT(Failure(), HasSubstr("2 sample_from_datasets_weights for 1"));
}

}  // namespace
}  // namespace boxwright
