// What is said of a faulty config or label map, and that nothing more is.

#include <absl/strings/str_replace.h>
#include <fmt/ranges.h>

#include <regex>

#include "base/random.h"
#include "config/job_fixture.h"
#include "config/label_map_file.h"
#include "storage/files.h"
#include "storage/writers.h"

namespace boxwright {
namespace {

using ::testing::AllOf;
using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::IsEmpty;
using ::testing::Not;
using Texts = std::vector<std::string>;

class FaultsTest : public LoadJobTest {
 protected:
  // All but the advice, with paths from the job's folder.
  Texts Said() const {
    Findings findings;
    try {
      findings = InspectJob(path_, "", Purpose::kCheck).findings;
    } catch (const Error& error) {
      findings = error.findings();
    }
    Texts said;
    for (const Finding& finding : findings) {
      if (finding.severity != Severity::kAdvice)
        said.push_back(absl::StrReplaceAll(ToString(finding), {{folder_ / "", ""}}));
    }
    return said;
  }

  Texts SaidOf(std::string_view from, std::string_view to) {
    text_ = kConfig;
    Edit(from, to);
    return Said();
  }

  Texts SaidOfFile(std::string_view name, std::string_view text) const {
    WriteFile(folder_ / name, text);
    return Said();
  }

  std::string Resolved() const { return InspectJob(path_, "", Purpose::kCheck).resolved_text; }
};

// One finding, with these parts.
template <typename... Parts>
auto Says(const Parts&... parts) {
  return ElementsAre(AllOf(HasSubstr(parts)..., HasSubstr("error")));
}

TEST_F(FaultsTest, AllAreReportedAtOnceAndWhatFollowsFromThemIsNot) {
  Edit("height: 96", "heigth: '96'");
  Edit("batch_norm {}", "activation: relu6");
  Edit("num_classes: 2", "num_classes: two");
  Edit("num_steps: 100", "num_steps: 1e2 colour { red: 1 }");
  Edit("constant_learning_rate {}", "cosine_decay_learning_rate { total_steps: 100 warmup_steps: few }");
  Edit("\"test\"", "tset");
  EXPECT_THAT(Said(), ElementsAre(HasSubstr(":3:18: model.ssd.num_classes takes a whole number, but is two"),
                                  HasSubstr("Did you mean height?"), HasSubstr("Write height: 96"),
                                  HasSubstr("Did you mean RELU_6?"), HasSubstr("Write num_steps: 100"),
                                  HasSubstr(":15:18: train_config has no setting named colour"),
                                  HasSubstr("warmup_steps takes a whole number"),
                                  HasSubstr("Write input_path: \"tset\""), HasSubstr("Did you mean test?")));
}

TEST_F(FaultsTest, ANearCertainCorrectionGivesTheSameJob) {
  const std::string resolved = Resolved();
  for (const auto& [from, to, said] : std::vector<std::array<std::string, 3>>{
           {"num_steps: 100", "num_steps = 100", "a colon in place of ="},
           {"num_steps: 100", "num_steps 100", "lacks its colon"},
           {"num_steps: 100", "num steps: 100", "Did you mean num_steps?"},
           {"num_steps: 100", "num_steps: [100]", "one value, not a list"},
           {"num_steps: 100", "num_steps: 100 // it's few", ":15:18: // does not start a comment"},
           {"num_steps: 100", "/* a\nb */ num_steps: 100", "with #"},
           {"num_steps: 100", "\xE2\x80\x8Bnum_steps: 100", "not ASCII"},
           {"num_steps", "train_steps", "The real setting is train_config.num_steps"},
           {"train_config {\n  num_steps: 100", "train_config.num_steps: 100 train_config {",
            "train_config { num_steps: 100 }"},
           {"train_config {", "train_config", "lacks its opening brace"},
           {"[1, 2]", "1, 2", "[1, 2]"},
           {"model {", "My model, 2nd try\nmodel {", ":1:1: \"My model, 2nd try\" is not a setting"},
           {"  ssd {\n    num_classes: 2", "num_classes: 2 ssd {", "belongs at model.ssd.num_classes"},
           {"\"test\"", "“test”", ":19:89: this text has curly quotes"},
           {"\"test\"", "\"test”", "curly quotes"},
           {"\"test\"", "\"test", "no partner"},
           {"\"test\"", "test\"", "no partner"},
           {"\"train-*\"", "train-*", "Write input_path: \"train-*\""},
           {"train_input_reader", "train_input_config", "The real setting is train_input_reader"},
           {"eval_input_reader", "eval_input_config", "The real setting is eval_input_reader"},
           {"eval_input_reader {", "eval_input_reader { eval_steps: 5", "sample_1_of_n_examples"},
           {"label_map_path: \"labels.pbtxt\" tf_record_input_reader {",
            "tf_record_input_reader { label_map_path: 'labels.pbtxt'",
            "belongs at train_input_reader.label_map_path"},
           {"train_config {", "faster_rcnn_hparams {} train_config {",
            "The real setting is model.faster_rcnn"},
           {"}\ntrain_input", "train_input", ":14:1: the block train_config that opens here is never closed"},
           {"box_coder {} }", "box_coder {} } }", ":6:44: this closing brace is one too many"}}) {
    EXPECT_THAT(SaidOf(from, to), Says(said)) << to;
    EXPECT_EQ(Resolved(), resolved) << to;
  }
}

TEST_F(FaultsTest, AnyOneSlipInANameIsFoundAndMended) {
  const std::string resolved = Resolved();
  const std::string config(kConfig);
  const std::regex field(R"(\w{5,}(?=:| \{))");
  Random random(1);
  for (auto match = std::sregex_iterator(config.begin(), config.end(), field);
       match != std::sregex_iterator(); ++match) {
    std::string name = match->str();
    const size_t at = 1 + random.Below(name.size() - 2);
    const std::array<std::string, 3> slips = {"", "z", {name[at + 1], name[at]}};
    const size_t slip = random.Below(name[at] == name[at + 1] ? 2 : 3);
    name.replace(at, slip == 2 ? 2 : 1, slips[slip]);
    EXPECT_THAT(
        SaidOfFile("job.config", std::string(config).replace(match->position(), match->length(), name)),
        Says("named " + name, "Did you mean " + match->str() + "?"));
    EXPECT_EQ(Resolved(), resolved) << name;
  }
}

TEST_F(FaultsTest, NamesTheKindOfAFileThatIsNoConfig) {
  const auto said = [&](std::string_view text) { return SaidOfFile("job.config", text); };
  EXPECT_THAT(said("# Nothing yet.\n"), Says("is empty"));
  EXPECT_THAT(said(R"({"model": {"ssd": {}}})"), Says("is JSON"));
  EXPECT_THAT(said("\n<!DOCTYPE html>"), Says("web page"));
  EXPECT_THAT(said("version https://git-lfs.github.com/spec/v1\nsize 3\n"), Says("git lfs pull"));
  EXPECT_THAT(said("item { id: 1 name: 'cat' }"), Says("is a label map"));
  EXPECT_THAT(said(kConfig.substr(0, kConfig.find("height"))), Says("cut short"));
  EXPECT_THAT(
      said("model:\n  ssd:\n    num_classes: 3\ntrain_config:\n  train_steps: 9\n"
           "  data_augmentation_options:\n  - random_horizontal_flip: {}\neval_input_config:\n  name: a b\n"),
      ElementsAre(AllOf(HasSubstr("is YAML"), HasSubstr("model { ssd { num_classes: 3 ... } }")),
                  HasSubstr(":5:3: train_config has no setting named train_steps"),
                  HasSubstr("The real setting is eval_input_reader")));
}

TEST_F(FaultsTest, StopsAtItsLimits) {
  const auto repeated = [](std::string_view text, int count) {
    return fmt::to_string(fmt::join(std::vector(count, text), ""));
  };
  EXPECT_THAT(SaidOfFile("job.config", repeated("a {", 100'000)), Says("nested more than 16 deep"));
  EXPECT_THAT(SaidOfFile("job.config", repeated("a: 1\n", 100'000)),
              ElementsAre(HasSubstr("500 like this"), HasSubstr("reading stops here")));
  EXPECT_THAT(SaidOfFile("job.config", repeated("}", 1'000'000)), Says("config-syntax"));
}

TEST_F(FaultsTest, APathGetsTheNearestThatExists) {
  MakeFolders(folder_ / "Data/shards");
  for (const char* name : {"Data/more.record", "Data/more.csv", "Data/shards/big.record-00000-of-00002",
                           "Data/shards/big.record-00001-of-00002"}) {
    WriteFile(folder_ / name, "");
  }
  const auto said = [&](std::string_view path) { return SaidOf("train-*", path); };
  for (const char* path :
       {"data/more.record", "Dtaa/mor.record", "Data/MORE.tfrecord", "more.record", "Data",
        "/gone/job/Data/more.record", R"(C:\\job\\Data\\more.record)", "PATH_TO_BE_CONFIGURED/more.record"}) {
    EXPECT_THAT(said(path), Says(":18:78: ", "Did you mean Data/more.record?")) << path;
  }
  for (const char* path : {"Data/shards/big.record", "Data/shards/", "Data/shards/big.record-*-of-00010"}) {
    EXPECT_THAT(said(path), Says("Did you mean Data/shards/big.record-?????"
                                 "-of-00002?"))
        << path;
  }
  EXPECT_THAT(said("Data/less.record"), ElementsAre(Not(HasSubstr("Did you mean"))));
  EXPECT_THAT(said("<your records>"), Says("placeholder"));
  EXPECT_THAT(SaidOf("labels.pbtxt", "label_map.txt"), Says("Did you mean labels.pbtxt?"));

  MakeFolders(folder_ / "zoo/checkpoint");
  WriteFile(folder_ / "zoo/checkpoint/ckpt-0.index", "");
  for (const char* path : {"zoo/checkpoint/ckpt-1", "zoo/checkpoints/ckpt-0", "zoo/model.ckpt"}) {
    EXPECT_THAT(SaidOf("num_steps", fmt::format("fine_tune_checkpoint: '{}' num_steps", path)),
                Says("Did you mean zoo/checkpoint/ckpt-0?"));
  }
}

TEST_F(FaultsTest, AMistypedSchemeIsAnErrorEvenForTheEvaluation) {
  for (const std::string scheme : {"gs:/", "gc://", "gcs://", "GS://", "gs//", "gs:///"}) {
    EXPECT_THAT(SaidOf("\"test\"", "'" + scheme + "bucket/a'"),
                Says("input_path[0]", "config-url", "Did you mean gs://bucket/a?"));
    EXPECT_THAT(Errors(), HasSubstr("config-url"));
  }
  MakeFolders(folder_ / "gs");
  WriteFile(folder_ / "gs/a", "");
  EXPECT_THAT(SaidOf("\"test\"", "'gs//a'"), IsEmpty());
}

TEST_F(FaultsTest, TellsAMisspeltNameFromOneThatIsNotBuilt) {
  EXPECT_THAT(SaidOf("v2_keras", "v2_kreas"), Says("Did you mean ssd_mobilenet_v2_keras?"));
  EXPECT_THAT(SaidOf("v2_keras", "v1_ppn"), Says("config-not-built"));
  const auto said = [&](std::string_view name) {
    return SaidOf("model {", fmt::format("eval_config {{ metrics_set: '{}' }} model {{", name));
  };
  EXPECT_THAT(said("coco_mask_metrics"), Says("config-not-built"));
  EXPECT_THAT(said("coco_detection_metric"), Says("Did you mean coco_detection_metrics?"));
  EXPECT_THAT(said("Pascal"), Says("Did you mean pascal_voc_detection_metrics?"));
}

TEST_F(FaultsTest, AListOfClassesIsShownAsItems) {
  for (const char* list : {"cat\nsea lion\n", "0 cat\r\n1 sea lion", "id,name\n1,cat\n2,sea lion\n",
                           "- cat\n- sea lion\n", R"(["cat", "sea lion"])", R"({"cat": 1, "sea lion": 2})",
                           "path: ../pets\nnames:\n  0: cat\n  1: sea lion\n",
                           R"([{"id": 1, "name": "cat", "kind": "pet"}, {"id": 2, "name": "sea lion"}])"}) {
    EXPECT_THAT(SaidOfFile("labels.pbtxt", list),
                Says(R"(from 1: item { id: 1 name: "cat" } item { id: 2 name: "sea lion" })"))
        << list;
  }
  EXPECT_THAT(SaidOfFile("labels.pbtxt", kConfig), Says("labels.pbtxt: this is a pipeline config"));
}

TEST_F(FaultsTest, ClassesShareAnIdOnlyOnPurpose) {
  const auto said = [&](std::string_view more) {
    return SaidOfFile("labels.pbtxt", fmt::format("item {{ id: 1 name: 'cat' }}\nitem {{ id: 2 name: 'dog' "
                                                  "{0} }}\nitem {{ id: 2 name: 'pup' {0} }}",
                                                  more));
  };
  EXPECT_THAT(said(""), Says("labels.pbtxt:3:8", R"(for both "dog" and "pup")"));
  EXPECT_THAT(said("display_name: 'dog'"), IsEmpty());
  EXPECT_THAT(SaidOfFile("labels.pbtxt", "item { id: 0 name: 'cat' }"),
              Says(R"(is 0 for "cat")", "background"));
  EXPECT_THAT(SaidOfFile("labels.pbtxt", "item { id: one name: 'cat' }"),
              Says("item.id takes a whole number"));
}

TEST_F(FaultsTest, LineEndsMakeNoDifference) {
  const std::string resolved = Resolved();
  for (const char* line_end : {"\r\n", "\r", " # a comment\r", "\n\n"}) {
    EXPECT_THAT(SaidOfFile("job.config", absl::StrReplaceAll(kConfig, {{"\n", line_end}})), IsEmpty());
    EXPECT_EQ(Resolved(), resolved);
  }
  EXPECT_THAT(SaidOf("model {\n", "model {\r\r\nssdd {}\r"), Says("job.config:3:1"));
}

TEST_F(FaultsTest, ALabelMapMayHaveManyClasses) {
  const std::string text = NumberedLabelMap(20'000).text;
  WriteFile(folder_ / "labels.pbtxt", text);
  EXPECT_EQ(LoadLabelMap(folder_ / "labels.pbtxt").labels.IdOf("class 20000"), 20'000);
  EXPECT_THAT(SaidOfFile("labels.pbtxt", text + "item { id: 20001 nmae: 'x' }"),
              Says("labels.pbtxt:20001:18", "Did you mean name?"));
}

}  // namespace
}  // namespace boxwright
