#include "formats/annotations/class_list.h"

#include <fmt/format.h>
#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <sstream>
#include <vector>

#include "base/error.h"
#include "base/text.h"
#include "formats/annotations/annotation_file.h"
#include "formats/annotations/plain_text.h"

namespace boxwright {
namespace {

[[noreturn]] void Refuse(const std::string& path, int line, const std::string& message) {
  throw Error("class-list", fmt::format("{}:{}", path, line), message,
              "Give each class one plain name, as in: names: [cat, dog]");
}

void AddName(ClassList& list, int64_t id, std::string_view name, const std::string& path, int line) {
  name = Trimmed(name);
  if (const std::optional<std::string> fault = ClassNameFault(name)) Refuse(path, line, *fault);
  if (id >= kMaxClasses) ThrowOverLimit(path, "classes", kMaxClasses);
  if (!list.names.emplace(id, name).second) Refuse(path, line, fmt::format("class {} is named twice", id));
}

// Works on the parser's events, so no alias is ever expanded.
class NamesReader : public YAML::EventHandler {
 public:
  NamesReader(const std::string& path, ClassList& list) : path_(path), list_(list) {}

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override { Scalar(mark, ""); }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t /*anchor*/) override {
    if (InNames()) Refuse(path_, mark.line + 1, "the names use a YAML alias, which is not expanded");
    Scalar(mark, "");
  }
  void OnScalar(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                const std::string& text) override {
    Scalar(mark, text);
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                       YAML::EmitterStyle::value /*style*/) override {
    Open(mark, false);
  }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t /*anchor*/,
                  YAML::EmitterStyle::value /*style*/) override {
    Open(mark, true);
  }
  void OnSequenceEnd() override { Close(); }
  void OnMapEnd() override { Close(); }

 private:
  struct Level {
    bool is_map = false;
    int64_t count = 0;  // In a map, of keys and values alike.
    std::string key;

    bool AtKey() const { return is_map && count % 2 == 0; }
  };

  bool InNames() const { return !levels_.empty() && !levels_[0].AtKey() && levels_[0].key == "names"; }

  void Scalar(const YAML::Mark& mark, const std::string& text) {
    if (levels_.empty()) return;
    Level& level = levels_.back();
    if (level.AtKey()) {
      level.key = levels_.size() == 1 ? Folded(text) : text;
      list_.has_keypoints |= levels_.size() == 1 && level.key == "kptshape";
    } else if (InNames() && levels_.size() == 2) {
      const std::optional<int64_t> id = level.is_map ? ParseWholeNumber(level.key) : level.count;
      if (!id || *id < 0)
        Refuse(path_, mark.line + 1, fmt::format("\"{}\" is not a class number", Shown(level.key)));
      AddName(list_, *id, text, path_, mark.line + 1);
    } else if (const std::string& key = levels_[0].key;
               levels_.size() <= 2 && !text.empty() && (key == "train" || key == "val" || key == "test")) {
      list_.parts.emplace(key, text);
    }
    ++level.count;
  }

  void Open(const YAML::Mark& mark, bool is_map) {
    if (levels_.size() == kMaxNesting) ThrowOverLimit(path_, "levels of nesting", kMaxNesting);
    if (InNames() && levels_.size() == 2) Refuse(path_, mark.line + 1, "a name is itself a list or a map");
    levels_.push_back({is_map});
  }

  void Close() {
    levels_.pop_back();
    if (!levels_.empty()) ++levels_.back().count;
  }

  const std::string& path_;
  ClassList& list_;
  std::vector<Level> levels_;
};

}  // namespace

ClassList ParseClassLines(std::string_view bytes, const std::string& path) {
  ClassList list;
  std::string_view text = Utf8Text(bytes, path);
  for (int line = 1; !text.empty(); ++line) {
    const std::string_view name = Trimmed(TakeLine(text));
    if (!name.empty()) AddName(list, std::ssize(list.names), name, path, line);
  }
  return list;
}

ClassList ParseClassYaml(std::string_view bytes, const std::string& path) {
  std::stringstream stream;
  for (std::string_view text = Utf8Text(bytes, path); !text.empty();) stream << TakeLine(text) << '\n';
  ClassList list;
  NamesReader reader(path, list);
  try {
    YAML::Parser(stream).HandleNextDocument(reader);
  } catch (const YAML::Exception& error) {
    throw Error("annotation-syntax", fmt::format("{}:{}", path, error.mark.line + 1),
                "this is not valid YAML: " + Shown(error.msg), "Correct the line.");
  }
  return list;
}

}  // namespace boxwright
