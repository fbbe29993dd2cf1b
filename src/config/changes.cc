#include "config/changes.h"

#include <fmt/format.h>
#include <google/protobuf/util/message_differencer.h>

#include <sstream>

#include "config/text/text_parser.h"

namespace boxwright {
namespace {

namespace pb = config::pb;

std::unique_ptr<pb::Message> Parse(std::string_view text) {
  std::unique_ptr<pb::Message> pipeline = config::NewMessage("TrainEvalPipelineConfig");
  config::MergeText(config::SourceText("the resolved config", text), *pipeline);
  return pipeline;
}

void ReplaceTexts(pb::Message& message, const std::map<std::string, std::string>& replacements) {
  const pb::Reflection& values = *message.GetReflection();
  std::vector<const pb::FieldDescriptor*> fields;
  values.ListFields(message, &fields);
  for (const pb::FieldDescriptor* field : fields) {
    const bool is_list = field->is_repeated();
    for (int i = 0; i < (is_list ? values.FieldSize(message, field) : 1); ++i) {
      if (field->message_type() != nullptr) {
        ReplaceTexts(is_list ? *values.MutableRepeatedMessage(&message, field, i)
                             : *values.MutableMessage(&message, field),
                     replacements);
      }
      if (field->cpp_type() != pb::FieldDescriptor::CPPTYPE_STRING) continue;
      const auto found = replacements.find(is_list ? values.GetRepeatedString(message, field, i)
                                                   : values.GetString(message, field));
      if (found == replacements.end()) continue;
      is_list ? values.SetRepeatedString(&message, field, i, found->second)
              : values.SetString(&message, field, found->second);
    }
  }
}

// Where another kind of block is chosen, that is the change: their settings are not to be compared.
class ChangedChoices final : public pb::util::MessageDifferencer::IgnoreCriteria {
 public:
  explicit ChangedChoices(std::vector<std::string>& changes) : changes_(changes) {}

  bool IsIgnored(const pb::Message& before, const pb::Message& after, const pb::FieldDescriptor* field,
                 const std::vector<pb::util::MessageDifferencer::SpecificField>& parents) override {
    const pb::OneofDescriptor* choice = field->containing_oneof();
    if (choice == nullptr) return false;
    const pb::FieldDescriptor* was = before.GetReflection()->GetOneofFieldDescriptor(before, choice);
    const pb::FieldDescriptor* is = after.GetReflection()->GetOneofFieldDescriptor(after, choice);
    if (was == is || was == nullptr || is == nullptr) return false;
    std::string path;
    for (const auto& parent : parents) path += fmt::format("{}.", parent.field->name());
    if (field == is) changes_.push_back(fmt::format("replaced: {}{} -> {}", path, was->name(), is->name()));
    return true;
  }

 private:
  std::vector<std::string>& changes_;
};

}  // namespace

std::string WithTextsReplaced(std::string_view config,
                              const std::map<std::string, std::string>& replacements) {
  const std::unique_ptr<pb::Message> pipeline = Parse(config);
  ReplaceTexts(*pipeline, replacements);
  std::string text;
  Require(pb::TextFormat::PrintToString(*pipeline, &text), "a message does not print");
  return text;
}

std::vector<std::string> ModelChanges(std::string_view before, std::string_view after) {
  const auto model_of = [](const pb::Message& pipeline) -> const pb::Message& {
    return pipeline.GetReflection()->GetMessage(pipeline, pipeline.GetDescriptor()->FindFieldByName("model"));
  };
  std::vector<std::string> changes;
  std::string report;
  {
    // It finishes its report as it is destroyed.
    pb::util::MessageDifferencer differencer;
    differencer.set_message_field_comparison(pb::util::MessageDifferencer::EQUIVALENT);
    differencer.AddIgnoreCriteria(std::make_unique<ChangedChoices>(changes));
    differencer.ReportDifferencesToString(&report);
    differencer.Compare(model_of(*Parse(before)), model_of(*Parse(after)));
  }
  std::istringstream lines(report);
  for (std::string line; std::getline(lines, line);) changes.push_back(line);
  std::erase_if(changes, [](const std::string& change) {
    return change.starts_with("ignored") || change.contains("post_processing");
  });
  return changes;
}

}  // namespace boxwright
