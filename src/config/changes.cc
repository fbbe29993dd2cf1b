#include "config/changes.h"

#include <google/protobuf/util/message_differencer.h>

#include <sstream>

#include "config/text_parser.h"

namespace boxwright {

std::vector<std::string> ModelChanges(std::string_view before, std::string_view after) {
  namespace pb = config::pb;
  const auto parse = [](std::string_view text) {
    std::unique_ptr<pb::Message> pipeline = config::NewMessage("TrainEvalPipelineConfig");
    config::MergeText(config::SourceText("the resolved config", text), *pipeline);
    return pipeline;
  };
  const auto model_of = [](const pb::Message& pipeline) -> const pb::Message& {
    return pipeline.GetReflection()->GetMessage(pipeline, pipeline.GetDescriptor()->FindFieldByName("model"));
  };
  std::string report;
  {
    // It finishes its report as it is destroyed.
    pb::util::MessageDifferencer differencer;
    differencer.set_message_field_comparison(pb::util::MessageDifferencer::EQUIVALENT);
    differencer.ReportDifferencesToString(&report);
    differencer.Compare(model_of(*parse(before)), model_of(*parse(after)));
  }
  std::vector<std::string> changes;
  std::istringstream lines(report);
  for (std::string line; std::getline(lines, line);) {
    if (line.find("post_processing") == std::string::npos) changes.push_back(line);
  }
  return changes;
}

}  // namespace boxwright
