#include "config/proofreading/other_files.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>

#include "base/text.h"
#include "config/proofreading/names.h"

namespace boxwright::config {
namespace {

constexpr size_t kNamesShown = 3;

bool HasBlock(const std::vector<Statement>& statements, std::string_view type_name, std::string_view block) {
  const pb::Descriptor* type = NewMessage(type_name)->GetDescriptor();
  return std::ranges::any_of(statements, [&](const Statement& statement) {
    const pb::FieldDescriptor* field =
        statement.kind == Statement::Kind::kOpen ? MeantField(type, statement.name) : nullptr;
    return field != nullptr && field->name() == block;
  });
}

// A cell of a list without its quotes, its bullet or its number.
std::string Bare(std::string_view cell) {
  const std::string unquoted = absl::StrReplaceAll(cell, {{"\"", ""}, {"'", ""}});
  const std::string_view text = absl::StripAsciiWhitespace(unquoted);
  const size_t start = text.find_first_not_of("0123456789-*.) ");
  if (start == std::string_view::npos) return "";
  return std::string(start > 0 && text[start - 1] == ' ' ? text.substr(start) : text);
}

// The first classes of a list in lines, CSV, JSON or YAML. They serve only as an example.
std::vector<std::string> FirstNames(std::string_view text) {
  constexpr std::array kHeadings = {"id",         "index",    "name",       "names",   "label",
                                    "labels",     "label_id", "class",      "classes", "class_id",
                                    "class_name", "category", "categories", "item"};
  // A YOLO data set and a COCO file have other things first.
  for (const std::string_view heading : {"\nnames:", "\"categories\""}) {
    if (const size_t at = text.find(heading); at != std::string_view::npos) text.remove_prefix(at);
  }
  const bool keyed = text.contains("name:") || text.contains("\"name\":");
  std::vector<std::string> names;
  std::string previous;
  for (const std::string_view cell : absl::StrSplit(text, absl::ByAnyChar(",;:\n[]{}"))) {
    const std::string name = Bare(cell);
    const bool is_name =
        keyed ? previous.ends_with("name") : std::ranges::count(kHeadings, absl::AsciiStrToLower(name)) == 0;
    if (is_name && !name.empty() && std::ranges::count(names, name) == 0) names.push_back(name);
    if (names.size() == kNamesShown) break;
    previous = name;
  }
  return names;
}

Error ListOfClasses(const SourceText& source, bool is_json) {
  std::vector<std::string> names = FirstNames(source.text());
  if (names.empty()) names = {"cat"};
  std::string fix = "Write one item for each class, numbered from 1:";
  for (size_t i = 0; i < names.size(); ++i)
    fix += fmt::format(" item {{ id: {} name: \"{}\" }}", i + 1, Shown(names[i]));
  return {"label-map-format", source.name(),
          fmt::format("this is {}, not a label map: it has no item blocks",
                      is_json ? "JSON" : "a list or a table"),
          fix};
}

}  // namespace

void RefuseOtherKindOfFile(const SourceText& source, const std::vector<Statement>& statements,
                           const pb::Descriptor& root) {
  const bool wants_labels = root.name() == kLabelMapType;
  const auto refusal = [&](std::string_view kind, std::string fix) {
    return Error(wants_labels ? "label-map-format" : "config-format", source.name(),
                 fmt::format("this is {}, not a {}", kind, wants_labels ? "label map" : "pipeline config"),
                 std::move(fix));
  };
  const std::string_view text = absl::StripLeadingAsciiWhitespace(source.text());
  if (text.starts_with('<')) {
    throw refusal("HTML or XML, such as a saved web page",
                  "Download the file itself; on GitHub, the Raw button leads to it.");
  }
  if (text.starts_with("version https://git-lfs")) {
    throw refusal("a Git LFS pointer", "Fetch the file itself with git lfs pull.");
  }
  const bool is_json = text.starts_with('{') || text.starts_with('[');
  const bool has_items = HasBlock(statements, kLabelMapType, "item");
  const bool has_model =
      HasBlock(statements, kPipelineType, "model") || HasBlock(statements, kPipelineType, "train_config");
  if (wants_labels) {
    if (has_model && !has_items && !is_json)
      throw refusal("a pipeline config", "Name the label map, often label_map.pbtxt.");
    if (!has_items || is_json) throw ListOfClasses(source, is_json);
  } else if (text.starts_with('{')) {
    throw refusal("JSON",
                  "Write it as protobuf text, with no quotes round the names and no braces round the whole: "
                  "model { ssd { num_classes: 3 } }");
  } else if (has_items && !has_model) {
    throw refusal("a label map", "Name the pipeline.config here; it names the label map in label_map_path.");
  }
}

}  // namespace boxwright::config
