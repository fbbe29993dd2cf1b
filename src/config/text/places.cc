#include "config/text/places.h"

#include <fmt/format.h>
#include <utf8_validity.h>

#include <algorithm>
#include <tuple>

#include "config/text/text_parser.h"

namespace boxwright::config {

std::string FieldPath(std::string_view parent, std::string_view name) {
  return fmt::format("{}{}{}", parent, parent.empty() || name.empty() ? "" : ".", name);
}

std::string ItemPath(std::string_view list, int index) { return fmt::format("{}[{}]", list, index); }

// Replays a transcript in the order of its text, as the parser merged it.
class PlaceRecorder {
 public:
  PlaceRecorder(Places& places, const SourceText& source)
      : entries_(places.entries_),
        text_(++places.texts_),
        source_(source),
        lists_(MeasureLists(source.text())) {}

  void Replay(const pb::Message& transcript, const pb::TextFormat::ParseInfoTree& tree,
              const pb::Descriptor& type, const std::string& parent) {
    for (const auto& [line, column, index, written] : InOrder(transcript, tree)) {
      const pb::FieldDescriptor& field = *type.FindFieldByNumber(written->number());
      const std::string place = source_.Place({line, column});
      std::string path = FieldPath(parent, field.name());
      if (field.containing_oneof() != nullptr)
        Choose(parent + "|" + std::string(field.containing_oneof()->name()), path, place);
      if (field.is_repeated()) path = AddItem(path, place);
      if (field.message_type() != nullptr) {
        entries_.try_emplace(path, Places::Entry{place, text_});
        Replay(transcript.GetReflection()->GetRepeatedMessage(transcript, written, index),
               *tree.GetTreeForNested(written, index), *field.message_type(), path);
      } else {
        Assign(path, place, ValueText(transcript, *written, index, place));
      }
    }
  }

  Findings findings() && { return std::move(findings_); }

 private:
  using Occurrence = std::tuple<int, int, int, const pb::FieldDescriptor*>;

  std::vector<Occurrence> InOrder(const pb::Message& transcript,
                                  const pb::TextFormat::ParseInfoTree& tree) const {
    std::vector<const pb::FieldDescriptor*> fields;
    transcript.GetReflection()->ListFields(transcript, &fields);
    std::vector<Occurrence> occurrences;
    for (const pb::FieldDescriptor* field : fields) {
      // A mention such as "field: [1, 2]" holds several values.
      const int count = transcript.GetReflection()->FieldSize(transcript, field);
      for (int mention = 0, index = 0; index < count; ++mention) {
        const pb::TextFormat::ParseLocation name = tree.GetLocation(field, mention);
        const auto list = lists_.find({name.line, name.column});
        for (int left = list == lists_.end() ? 1 : list->second; left > 0 && index < count; --left)
          occurrences.emplace_back(name.line, name.column, index++, field);
      }
    }
    std::ranges::sort(occurrences);
    return occurrences;
  }

  static std::string ValueText(const pb::Message& transcript, const pb::FieldDescriptor& field, int index,
                               const std::string& place) {
    if (field.type() == pb::FieldDescriptor::TYPE_STRING) {
      const std::string value = transcript.GetReflection()->GetRepeatedString(transcript, &field, index);
      if (!utf8_range::IsStructurallyValid(value) || value.contains('\0')) {
        throw Error("config-encoding", place, fmt::format("{} is not UTF-8 text", field.name()),
                    "Save the file as UTF-8, and double each backslash that stands for itself.");
      }
    }
    std::string text;
    pb::TextFormat::PrintFieldValueToString(transcript, &field, index, &text);
    return text;
  }

  void Choose(const std::string& oneof, const std::string& path, const std::string& place) {
    Places::Entry& choice = entries_[oneof];
    if (!choice.value.empty() && choice.value != path) {
      if (choice.text == text_) {
        Lose(choice.place,
             fmt::format("{} is lost, since only one choice counts here and {} follows", choice.value, path),
             "Keep one of them. Each augmentation needs a data_augmentation_options block of its own.");
      }
      entries_.erase(choice.value);
      for (const std::string& inside : {choice.value + ".", choice.value + "|"}) {
        for (auto next = entries_.lower_bound(inside);
             next != entries_.end() && next->first.starts_with(inside);) {
          next = entries_.erase(next);
        }
      }
    }
    choice = {place, text_, path};
  }

  std::string AddItem(const std::string& path, const std::string& place) {
    Places::Entry& list = entries_.try_emplace(path, Places::Entry{place, text_}).first->second;
    if (list.text != text_) {
      findings_.push_back({Severity::kWarning, "config-list-extended", place,
                           fmt::format("this adds to the list {}; what the file has there stays", path),
                           "To replace a list, edit the file."});
      list.text = text_;
    }
    return ItemPath(path, list.items++);
  }

  void Assign(const std::string& path, const std::string& place, std::string value) {
    Places::Entry& entry = entries_[path];
    if (entry.text == text_ && entry.value != value) {
      Lose(entry.place,
           fmt::format("{} is {} here, but {} at {}, which wins", path, entry.value, value, place),
           "Keep one of them.");
    }
    entry = {place, text_, std::move(value)};
  }

  void Lose(const std::string& place, std::string message, std::string fix) {
    findings_.push_back({Severity::kWarning, "config-value-lost", place, std::move(message), std::move(fix)});
  }

  decltype(Places::entries_)& entries_;
  int text_;
  const SourceText& source_;
  ListLengths lists_;
  Findings findings_;
};

Findings Places::Add(const SourceText& source, std::string_view type) {
  const std::unique_ptr<pb::Message> transcript = NewTranscript(type);
  pb::TextFormat::ParseInfoTree tree;
  MergeText(source, *transcript, &tree);
  PlaceRecorder recorder(*this, source);
  recorder.Replay(*transcript, tree, *NewMessage(type)->GetDescriptor(), "");
  return std::move(recorder).findings();
}

std::string Places::Of(std::string_view path) const {
  while (!path.empty()) {
    if (const auto found = entries_.find(path); found != entries_.end()) return found->second.place;
    const size_t dot = path.rfind('.');
    path = path.substr(0, dot == std::string_view::npos ? 0 : dot);
  }
  return file_;
}

}  // namespace boxwright::config
