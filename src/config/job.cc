#include "config/job.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "config/document.h"
#include "config/read_augmentations.h"
#include "config/read_input.h"
#include "config/read_model.h"
#include "config/read_optimizer.h"
#include "config/read_run.h"
#include "config/saved_file.h"
#include "storage/files.h"
#include "storage/input_file.h"

namespace boxwright {
namespace config {
namespace {

constexpr int64_t kMaxConfigBytes = 1 << 20;
constexpr const char* kOverrideName = "--config_override";

Document OpenPipeline(const std::string& path) {
  return {"TrainEvalPipelineConfig", path, ReadFile(path, kMaxConfigBytes)};
}

class JobReader {
 public:
  JobReader(const std::string& path, Document& document, bool uses_working_folder)
      : path_(path), uses_working_folder_(uses_working_folder), document_(document), root_(document.Root()) {}

  Job Read(Purpose purpose) && {
    const int64_t errors_before = ErrorCount();
    if (std::optional<ModelSettings> model = ReadModel(root_.Child("model"))) {
      job_.has_sound_model = ErrorCount() == errors_before;
      job_.model = *std::move(model);
      num_classes_ = job_.model.num_classes;
    }
    if (purpose != Purpose::kEval && purpose != Purpose::kDetect) {
      ReadTraining(purpose == Purpose::kResume);
    } else {
      job_.train = ReadTrainOutline(root_.Child("train_config"));
      for (const std::string_view name : {"train_config", "train_input_reader", "graph_rewriter"})
        root_.Child(name).Skip();
    }
    // It has no weight decay, and the original logs none.
    if (std::holds_alternative<CenterNetSettings>(job_.model.detector))
      job_.train.add_regularization_loss = false;
    if (purpose == Purpose::kDetect) {
      ReadForDetection();
    } else {
      ReadEvaluation(purpose);
    }
    document_.ReportUnread();

    if (!labels_) labels_ = NumberedLabelMap(num_classes_);
    job_.labels = std::move(labels_->labels);
    job_.label_map_text = std::move(labels_->text);
    job_.resolved_text = document_.Print();
    job_.findings = document_.findings();
    job_.places = document_.places();
    return std::move(job_);
  }

 private:
  FileFinder Finder(Severity severity, std::string consequence = "") const {
    return {path_, uses_working_folder_, severity, std::move(consequence)};
  }

  int64_t ErrorCount() const {
    return std::ranges::count(document_.findings(), Severity::kError, &Finding::severity);
  }

  Input ReadNamedInput(const Section& reader, const std::string& name, const FileFinder& finder) {
    Input input = ReadInput(document_, reader, name, num_classes_, finder);
    input.settings.label_map_path = reader.Text("label_map_path");
    return input;
  }

  void ReadTraining(bool resumes) {
    const FileFinder finder = Finder(Severity::kError);
    const Section train_config = root_.Child("train_config");
    job_.train =
        ReadTrain(train_config, resumes ? Finder(Severity::kAdvice, "; only a new run needs it") : finder);
    if (constexpr std::string_view kField = "fine_tune_checkpoint_version";
        job_.train.starting_weights && train_config.Has(kField) && train_config.Text(kField) != "UNKNOWN") {
      job_.train.starting_weights->version = train_config.Text(kField) == "V1" ? 1 : 2;
    }
    if (num_classes_ > 0) job_.model.labels_per_box = ReadLabelsPerBox(train_config, job_.model);
    Input input = ReadNamedInput(root_.Child("train_input_reader"), "train_input_reader", finder);
    job_.train_input = std::move(input.settings);
    job_.train_input.augmentations = ReadAugmentations(train_config);
    labels_ = std::move(input.label_map);
  }

  void ReadEvaluation(Purpose purpose) {
    const bool required = purpose == Purpose::kEval || purpose == Purpose::kCheck;
    job_.eval = ReadEval(root_.Child("eval_config"), job_.train);
    const std::vector<Section> readers = root_.Children("eval_input_reader");
    if (readers.empty()) {
      if (purpose == Purpose::kEval)
        root_.Report(Severity::kError, "config-missing", "eval_input_reader", "is missing",
                     "Add one that names the photos to score.");
      return;
    }
    for (size_t i = 1; i < readers.size(); ++i) {
      readers[i].Report(Severity::kWarning, "config-ignored", "",
                        "has no effect: only the first is scored, as in the original",
                        "Put the reader to be scored first.");
      readers[i].Skip();
    }
    const Section& reader = readers.front();
    const FileFinder finder =
        required ? Finder(Severity::kError) : Finder(Severity::kWarning, ", so the run will not be scored");
    Input input = ReadNamedInput(reader, "eval_input_reader", finder);
    ReadSinglePass(reader, input.settings);
    ReadEvalName(reader);
    if (input.found || required) job_.eval_input = std::move(input.settings);
    if (!labels_) {
      labels_ = std::move(input.label_map);
    } else if (input.label_map) {
      CheckSameClasses(reader, input.label_map->labels);
    }
  }

  static void ReadSinglePass(const Section& reader, InputSettings& settings) {
    settings.shuffle = false;
    settings.num_epochs = 1;
    if (reader.Count("num_epochs") > 1) {
      reader.Report(Severity::kWarning, "config-ignored", "num_epochs",
                    "has no effect: an evaluation reads each photo once", "Set it to 1.");
    }
    if (!std::exchange(settings.sample_from_datasets_weights, {}).empty()) {
      reader.Refuse("sample_from_datasets_weights", "set for an evaluation",
                    "Remove it: every photo then counts once.");
    }
  }

  void ReadEvalName(const Section& reader) {
    job_.eval.name = reader.Text("name");
    if (job_.eval.name == ".." || job_.eval.name.contains('/')) {
      reader.Reject("name", "names the folder of the events, so it cannot be a path", "Use a plain name.");
    }
  }

  void CheckSameClasses(const Section& reader, const LabelMap& labels) const {
    for (const LabelMap::Item& item : labels.items()) {
      if (labels_->labels.IdOf(item.name).value_or(item.id) == labels.IdOf(item.name).value_or(item.id))
        continue;
      reader.Report(
          Severity::kWarning, "label-map-classes", "label_map_path",
          fmt::format("gives \"{}\" another id than the training label map does, so the scores will be wrong",
                      item.name),
          "Use one label map for both readers.");
      return;
    }
  }

  void ReadForDetection() {
    const Section eval_config = root_.Child("eval_config");
    job_.eval.use_moving_averages = eval_config.Bool("use_moving_averages");
    eval_config.Skip();
    std::vector<Section> readers = root_.Children("eval_input_reader");
    readers.insert(readers.begin(), root_.Child("train_input_reader"));
    for (const Section& reader : readers) reader.Skip();

    const auto overridden = std::ranges::find_if(readers, [](const Section& reader) {
      return reader.Has("label_map_path") && reader.Where("label_map_path").starts_with(kOverrideName);
    });
    if (overridden != readers.end()) {
      labels_ = ReadLabelMap(document_, *overridden, Finder(Severity::kError));
      return;
    }
    const auto named =
        std::ranges::find_if(readers, [](const Section& reader) { return reader.Has("label_map_path"); });
    const bool is_named_there =
        named != readers.end() &&
        Finder(Severity::kWarning).Search(named->Text("label_map_path"), PathKind::kFile);
    // A file of the user's may have that name by chance.
    const std::string beside = JoinPath(ParentFolder(path_), kLabelMapFileName);
    if (Exists(beside) && !(is_named_there && IsUsersFile(beside))) {
      labels_ = LoadLabelMap(beside, Severity::kWarning);
      return;
    }
    if (named == readers.end()) return;
    labels_ = ReadLabelMap(document_, *named, Finder(Severity::kWarning, ", so classes go by their numbers"));
  }

  const std::string& path_;
  bool uses_working_folder_;
  Document& document_;
  Section root_;
  Job job_;
  int num_classes_ = 0;
  std::optional<LabelMapFile> labels_;
};

}  // namespace
}  // namespace config

std::string ModelPlace(const Job& job, std::string_view path) {
  constexpr std::array kBlocks = {"model.ssd", "model.faster_rcnn", "model.center_net"};
  return job.places.Of(config::FieldPath(kBlocks.at(job.model.detector.index()), path));
}

Job InspectJob(const std::string& path, std::string_view override_text, Purpose purpose,
               bool uses_working_folder) {
  config::Document document = config::OpenPipeline(path);
  document.Merge(config::kOverrideName, override_text);
  return config::JobReader(path, document, uses_working_folder).Read(purpose);
}

Job LoadJob(const std::string& path, std::string_view override_text, Purpose purpose) {
  Job job = InspectJob(path, override_text, purpose);
  ThrowIfErrors(job.findings);
  return job;
}

OptimizerSettings LoadOptimizer(const std::string& path) {
  config::Document document = config::OpenPipeline(path);
  OptimizerSettings settings =
      config::ReadOptimizer(document.Root().Child("train_config").Child("optimizer"), 0);
  ThrowIfErrors(document.findings());
  return settings;
}

}  // namespace boxwright
