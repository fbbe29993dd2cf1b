#include "cloud/read_fields.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_split.h>
#include <fmt/format.h>
#include <re2/re2.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <optional>
#include <set>
#include <utility>

#include "base/spelling.h"
#include "base/tally.h"
#include "base/text.h"
#include "cloud/schema.h"

namespace boxwright::cloud {
namespace {

using enum Field::Kind;

// Aliases can make a small file stand for any number of values.
constexpr int kMaxValues = 10'000;
constexpr int64_t kMaxTextBytes = 4 << 20;
constexpr int kMaxMergeDepth = 16;
constexpr size_t kMaxFaults = 30;
constexpr const char* kFillIn = "Write the value itself, or fill the file in first, as with envsubst.";

// Google's tools take both spellings of a name.
std::string CamelCase(std::string name) {
  for (size_t at = name.find('_'); at != std::string::npos && at + 1 < name.size();
       at = name.find('_', at + 1))
    name.replace(at, 2, 1, absl::ascii_toupper(name[at + 1]));
  return name;
}

std::vector<std::string> NamesOf(std::string_view block) {
  std::vector<std::string> names;
  for (const Member& member : Blocks().at(block)) {
    if (member.type != "output") names.push_back(member.name);
  }
  return names;
}

// The block under `block` that has this member, or "".
std::string HomeOf(const std::string& name, std::string_view block, const std::string& key) {
  if (std::ranges::contains(NamesOf(block), name)) return key;
  for (const Member& member : Blocks().at(block)) {
    const std::string_view type =
        member.type[0] == '[' ? member.type.substr(1, member.type.size() - 2) : member.type;
    if (!Blocks().contains(type)) continue;
    if (std::string home = HomeOf(name, type, member.name); !home.empty()) return home;
  }
  return "";
}

// YAML's parser gives these faults no message that people could act on, or none at all.
void RefuseBadLines(const std::string& path, std::string_view text) {
  static const RE2 kBadIndent(R"(^( *)(\t|\xC2\xA0)\s*[^\s#])", RE2::Latin1);
  static const RE2 kStartsText(R"([:-] +[|>][-+]?\s*$)", RE2::Latin1);
  bool has_content = false;
  bool has_ended = false;
  bool has_long_text = false;  // In which tabs are text.
  int number = 0;
  for (const std::string_view line : absl::StrSplit(WithoutByteOrderMark(text), '\n')) {
    ++number;
    const std::string_view bare = absl::StripAsciiWhitespace(line);
    if (bare.empty() || bare.starts_with('#') || line.starts_with('%')) continue;
    if (line.starts_with("---") || line.starts_with("...")) {
      has_ended = has_content;
      continue;
    }
    if (!has_content && bare.starts_with('{')) return;
    if (has_ended) {
      throw Error("job-file", fmt::format("{}:{}:1", path, number), "a second document starts here",
                  "Keep one job in each file.");
    }
    if (const size_t colon = line.find(":\xC2\xA0"); colon == line.find(':') && colon != std::string::npos) {
      throw Error("job-file", fmt::format("{}:{}:{}", path, number, colon + 2),
                  "a no-break space follows the colon", "Type a plain space there.");
    }
    if (line.starts_with("```"))
      throw Error("job-file", fmt::format("{}:{}:1", path, number), "this line is Markdown's fence",
                  "Remove it.");
    std::string spaces, other;
    if (RE2::PartialMatch(line, kBadIndent, &spaces, &other) && (spaces.empty() || !has_long_text)) {
      throw Error("job-file", fmt::format("{}:{}:{}", path, number, spaces.size() + 1),
                  fmt::format("the line is indented with a {}, which YAML forbids",
                              other == "\t" ? "tab" : "no-break space"),
                  "Indent with plain spaces.");
    }
    has_content = true;
    has_long_text = has_long_text || RE2::PartialMatch(line, kStartsText);
  }
}

class Reader {
 public:
  explicit Reader(const std::string& path) : path_(path) {}

  Field Read(const std::string& text) && {
    RefuseBadLines(path_, text);
    const YAML::Node root = Parse(text);
    const auto [type, key] = ShapeOf(root);
    top_ = key == "trainingInput" || type == "LegacyJob" ? "LegacyJob" : "CustomJob";
    Field job = {kBlock, "", "the job", Place(root.Mark())};
    if (key.empty()) {
      job = ReadValue(root, type, job);
    } else {
      job.Set(key, ReadValue(root, type, job));
    }
    ThrowIfErrors(findings_);
    if (!job["jobSpec"] && !job["trainingInput"]) throw NoMachines();
    return job;
  }

 private:
  using Entry = std::pair<YAML::Node, YAML::Node>;

  std::string Place(const YAML::Mark& mark) const {
    return mark.is_null() ? path_ : fmt::format("{}:{}:{}", path_, mark.line + 1, mark.column + 1);
  }

  Error NoMachines() const {
    return {"job-file", path_, "the file names no machines",
            "Give the file of a Vertex AI custom job, with workerPoolSpecs, or one with trainingInput."};
  }

  YAML::Node Parse(const std::string& text) const {
    try {
      return YAML::Load(text);
    } catch (const YAML::Exception& error) {
      if (text.contains("{{") || text.contains("{%"))
        throw Error("job-template", Place(error.mark), "the file is a template, and not yet YAML", kFillIn);
      throw Error("job-file", Place(error.mark), "this is not valid YAML or JSON: " + Shown(error.msg),
                  "Check the indentation, brackets and quotes here and in the line above.");
    }
  }

  // The type of the whole, and the key that it is to go under if it is only a job's inner part.
  std::pair<std::string_view, std::string> ShapeOf(const YAML::Node& root) {
    if (!root.IsMap()) throw NoMachines();
    const std::vector<Entry> entries = EntriesOf(root);
    const auto has = [&](const std::vector<std::string>& names) {
      return std::ranges::any_of(entries,
                                 [&](const Entry& entry) { return !!Nearest(entry.first.Scalar(), names); });
    };
    if (has({"studySpec", "trialJobSpec"})) {
      throw Error("job-not-built", path_, "this is a job of hyperparameter tuning, which is not built",
                  "Give what stands under trialJobSpec as a file of its own.");
    }
    if (has({"trainingInput"})) return {"LegacyJob", ""};
    if (has({"jobSpec"})) return {"CustomJob", ""};
    if (has({"workerPoolSpecs"})) return {"JobSpec", "jobSpec"};
    if (has({"scaleTier", "masterType"})) return {"LegacyInput", "trainingInput"};
    throw NoMachines();
  }

  void Spend(size_t bytes) {
    text_bytes_ += static_cast<int64_t>(bytes);
    if (++values_ > kMaxValues || text_bytes_ > kMaxTextBytes) {
      throw Error("job-file", path_,
                  fmt::format("the file holds over {} values or 4 MiB of text", kMaxValues),
                  "Give the job's file, which has a few dozen.");
    }
  }

  // With those that "<<" merges in, unless the block has its own.
  std::vector<Entry> EntriesOf(const YAML::Node& block, int depth = 0) {
    std::vector<Entry> entries, merged;
    std::set<std::string> keys;
    const auto merge = [&](const YAML::Node& other) {
      Spend(0);
      if (!other.IsMap() || depth == kMaxMergeDepth)
        throw Error("job-file", Place(block.Mark()), "<< merges what is no block, or itself",
                    "Write the fields out.");
      for (const Entry& entry : EntriesOf(other, depth + 1)) merged.push_back(entry);
    };
    for (const auto& entry : block) {
      Spend(entry.first.Scalar().size());
      if (entry.first.Scalar() != "<<") {
        entries.emplace_back(entry.first, entry.second);
        keys.insert(CamelCase(entry.first.Scalar()));
      } else if (entry.second.IsSequence()) {
        for (const YAML::Node& other : entry.second) merge(other);
      } else {
        merge(entry.second);
      }
    }
    for (const Entry& entry : merged) {
      if (keys.insert(CamelCase(entry.first.Scalar())).second) entries.push_back(entry);
    }
    return entries;
  }

  Field Reject(const Field& field, std::string code, std::string_view cause, std::string fix) {
    Findings faults = FindPlaceholder(field);
    if (faults.empty())
      faults.push_back(field.Fault(Severity::kError, std::move(code), cause, std::move(fix)));
    Append(faults, findings_);
    if (findings_.size() == kMaxFaults) throw Error(findings_);
    return {};
  }

  // `field` has its name and place already.
  Field ReadValue(const YAML::Node& node, std::string_view type, Field field) {
    Spend(node.Scalar().size());
    if (node.IsNull() || type == "output") return {};
    field.kind = node.IsScalar() ? kText : kBlock;
    field.text = node.Scalar();
    if (type == "unread") return field;
    if (type.starts_with('[')) return ReadList(node, type.substr(1, type.size() - 2), std::move(field));
    // YAML takes {{ name }} for a block whose key is a block.
    if (node.IsMap() && node.size() == 1 && node.begin()->first.IsMap())
      return Reject(field, "job-template", "is a placeholder", kFillIn);
    if (type == "labels" || Blocks().contains(type)) {
      if (node.IsMap()) return ReadBlock(node, type, std::move(field));
      return Reject(field, "job-value", "should be a block of fields",
                    type == "labels" ? "Write lines such as team: vision under it."
                                     : fmt::format("Write {} under it, indented and with no dash.",
                                                   Alternatives(NamesOf(type))));
    }
    if (node.IsScalar()) return ReadScalar(node, type, std::move(field));
    return Reject(field, "job-value", "should be a single value",
                  "If it holds a colon, brackets or braces, put it in quotes.");
  }

  // As in gcloud, a lone item needs no dash.
  Field ReadList(const YAML::Node& node, std::string_view type, Field list) {
    const auto add = [&](const YAML::Node& item, const std::string& place) {
      Field blank = {type == "text" ? kText : kBlock, "", list.written, place};
      if (item.IsNull() && type != "Pool") Reject(blank, "job-value", "is an empty item", "Remove it.");
      Field value = ReadValue(item, type, blank);
      list.items.push_back(value ? std::move(value) : std::move(blank));
    };
    if (node.IsSequence()) {
      for (const YAML::Node& item : node) add(item, Place(item.Mark()));
    } else {
      add(node, list.place);
    }
    list.kind = kList;
    list.text.clear();
    return list;
  }

  Field ReadBlock(const YAML::Node& node, std::string_view type, Field block) {
    std::set<std::string> seen;
    for (const auto& [key, value] : EntriesOf(node)) {
      const bool is_label = type == "labels";
      const Field field = {kBlock, is_label ? key.Scalar() : CamelCase(key.Scalar()), key.Scalar(),
                           Place(key.Mark())};
      std::string_view member_type = "label";
      if (!is_label) {
        const std::vector<Member>& members = Blocks().at(type);
        const auto member = std::ranges::find(members, field.name, &Member::name);
        if (member == members.end()) {
          Reject(field, "job-field", "is not a field of " + Shown(block.written),
                 FixForUnknown(field.name, type));
          continue;
        }
        member_type = member->type;
      }
      if (!seen.insert(field.name).second) {
        Reject(field, "job-field", "is given twice",
               type == "Pool" ? "Keep one, or start a further pool with a dash." : "Keep one.");
      } else if (Field read = ReadValue(value, member_type, field)) {
        block.items.push_back(std::move(read));
      }
    }
    return block;
  }

  std::string FixForUnknown(const std::string& name, std::string_view type) const {
    if (top_ == "CustomJob" && (name == "region" || name == "location" || name == "project"))
      return "Remove it, and give submit --region and --project.";
    if (const std::string home = HomeOf(name, top_, "top"); !home.empty()) {
      return home != "top" ? fmt::format("It belongs under {}. Check the indentation.", home)
                           : fmt::format("It belongs at the top, beside a block {} that holds the rest.",
                                         top_ == "CustomJob" ? "jobSpec" : "trainingInput");
    }
    return Suggest(name, NamesOf(type));
  }

  Field ReadScalar(const YAML::Node& node, std::string_view type, Field field) {
    static const RE2 kWhole(R"(0*(\d{1,9})(?:\.0)?)");
    static const RE2 kSeconds(R"(\d{1,11}(\.\d{1,9})?s)");
    if (type == "count") {
      if (!RE2::FullMatch(node.Scalar(), kWhole, &field.text))
        return Reject(field, "job-value", "is not a whole number of 0 or more", "Write digits alone.");
      field.kind = kCount;
    } else if (type == "flag") {
      bool flag = false;
      if (!YAML::convert<bool>::decode(node, flag))
        return Reject(field, "job-value", "is neither true nor false", "Write true or false.");
      field.kind = kFlag;
      field.text = flag ? "true" : "false";
    } else if (type == "duration" && !RE2::FullMatch(field.text, kSeconds)) {
      return Reject(field, "job-value", "is not a duration",
                    "Write seconds and an s, as in 7200s for two hours.");
    } else if (Choices().contains(type)) {
      return ReadChoice(type, std::move(field));
    }
    // An empty item or label is still one.
    return field.text.empty() && !field.name.empty() && type != "label" ? Field() : field;
  }

  Field ReadChoice(std::string_view type, Field field) {
    if (field.text.empty() || field.text.ends_with("_UNSPECIFIED")) return {};
    std::string upper = absl::AsciiStrToUpper(field.text);
    std::ranges::replace(upper, '-', '_');
    // gcloud took AI Platform's names in any case.
    if (top_ == "LegacyJob") field.text = upper;
    const std::vector<std::string>& names = Choices().at(type);
    if (std::ranges::contains(names, field.text)) return field;
    // NVIDIA_T4 is nearer to NVIDIA_L4 than to what was meant.
    const std::string ending = "_" + upper.substr(upper.rfind('_') + 1);
    const auto meant =
        std::ranges::find_if(names, [&](const std::string& name) { return name.ends_with(ending); });
    const bool is_exact = std::ranges::contains(names, upper);
    return Reject(field, "job-value", "is not known",
                  Suggest(is_exact || meant == names.end() ? upper : *meant, names));
  }

  const std::string& path_;
  std::string_view top_;
  Findings findings_;
  int values_ = 0;
  int64_t text_bytes_ = 0;
};

}  // namespace

Field ReadFields(const std::string& path, std::string text) {
  // YAML allows lines that end in CR alone, but its parser does not.
  if (!text.contains('\n')) std::ranges::replace(text, '\r', '\n');
  return Reader(path).Read(text);
}

Findings FindPlaceholder(const Field& value) {
  static const RE2 kBlank(R"((\$\{[^}]*\}?|\$[A-Za-z_]\w*|\{\{[^}]*\}*|\{\w+\}|<[\w -]+>|\w*PLACEHOLDER|)"
                          R"(\bYOUR[_-][\w-]*|\b(?:PROJECT_ID|BUCKET_NAME|IMAGE_URI)\b))",
                          RE2::Latin1);
  std::string blank;
  // A variable may well be called PROJECT_ID.
  if (value.name == "name" || !RE2::PartialMatch(value.text, kBlank, &blank)) return {};
  return {value.Fault(Severity::kError, "job-template",
                      fmt::format("holds the placeholder {}, which nothing will fill in", Shown(blank)),
                      kFillIn)};
}

}  // namespace boxwright::cloud
