#include "config/changes.h"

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
  std::string report;
  {
    // It finishes its report as it is destroyed.
    pb::util::MessageDifferencer differencer;
    differencer.set_message_field_comparison(pb::util::MessageDifferencer::EQUIVALENT);
    differencer.ReportDifferencesToString(&report);
    differencer.Compare(model_of(*Parse(before)), model_of(*Parse(after)));
  }
  std::vector<std::string> changes;
  std::istringstream lines(report);
  for (std::string line; std::getline(lines, line);) {
    if (!line.contains("post_processing")) changes.push_back(line);
  }
  return changes;
}

}  // namespace boxwright
