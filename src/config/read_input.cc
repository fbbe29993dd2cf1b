#include "config/read_input.h"

#include <fmt/format.h>

#include <algorithm>

namespace boxwright::config {
namespace {

void CheckClassCount(Document& document, const LabelMap& labels, const std::string& path, int num_classes) {
  const int highest = labels.ClassIds().back();
  if (num_classes == 0 || highest == num_classes) return;
  const Section model = document.Root().Peek("model");
  const std::string consequence =
      highest > num_classes ? fmt::format("boxes with an id above {} cannot be learned", num_classes)
                            : "the classes above that are never used";
  model.Peek(model.Has("ssd")          ? "ssd"
             : model.Has("center_net") ? "center_net"
                                       : "faster_rcnn")
      .Report(Severity::kWarning, "label-map-classes", "num_classes",
              fmt::format("is {}, but the highest id in {} is {}, so {}", num_classes, path, highest,
                          consequence),
              fmt::format("Set num_classes to {}.", highest));
}

void ReadRecords(const Section& reader, const FileFinder& finder, Input& input) {
  const std::string kind = reader.Choice({"tf_record_input_reader"});
  if (kind.empty()) return;
  const Section records = reader.Child(kind);
  std::vector<std::string>& paths = input.settings.input_paths;
  paths = records.Texts("input_path");
  if (paths.empty())
    records.Report(Severity::kError, "config-missing", "input_path", "is missing", "Name a TFRecord file.");
  for (int i = 0; i < paths.size(); ++i) {
    const std::optional<std::string> found =
        finder.Find(records, "input_path", paths[i], PathKind::kPattern, i);
    input.found = input.found && found;
    // An empty path matches nothing, so the fault is not found a second time.
    paths[i] = found.value_or("");
  }
}

std::vector<float> ReadMixingWeights(const Section& reader, size_t paths) {
  constexpr std::string_view kField = "sample_from_datasets_weights";
  if (!reader.Has(kField)) return {};
  std::vector<float> weights = reader.Floats(kField, kNotNegative, {0, kHuge});
  if (weights.size() != paths) {
    reader.Reject(kField, fmt::format("has {} values for {} input paths", weights.size(), paths),
                  "Give one weight for each input_path.");
  } else if (std::ranges::max(weights) == 0) {
    reader.Reject(kField, "are all 0", "Give a weight above 0 to at least one input_path.");
  }
  return weights;
}

}  // namespace

std::optional<LabelMapFile> ReadLabelMap(Document& document, const Section& reader,
                                         const FileFinder& finder) {
  const std::string written = reader.Text("label_map_path");
  if (written.empty()) return std::nullopt;
  const std::optional<std::string> path = finder.Find(reader, "label_map_path", written, PathKind::kFile);
  if (!path) return std::nullopt;
  try {
    LabelMapFile file = LoadLabelMap(*path);
    document.Add(file.findings);
    return file;
  } catch (const Error& error) {
    document.Add(error.findings());
    return std::nullopt;
  }
}

Input ReadInput(Document& document, const Section& reader, const std::string& name, int num_classes,
                const FileFinder& finder) {
  Input input;
  InputSettings& settings = input.settings;
  settings.name = name;
  settings.num_classes = num_classes;
  input.label_map = ReadLabelMap(document, reader, finder);
  input.found = input.label_map || reader.Text("label_map_path").empty();
  if (input.label_map) {
    settings.label_map = input.label_map->labels;
    CheckClassCount(document, *settings.label_map, reader.Text("label_map_path"), num_classes);
  }
  ReadRecords(reader, finder, input);
  settings.sample_from_datasets_weights = ReadMixingWeights(reader, settings.input_paths.size());
  settings.shuffle = reader.Bool("shuffle");
  settings.sample_1_of_n_examples = reader.Count("sample_1_of_n_examples", 1);
  settings.max_number_of_boxes = reader.Int("max_number_of_boxes", {1, 100000});
  return input;
}

}  // namespace boxwright::config
