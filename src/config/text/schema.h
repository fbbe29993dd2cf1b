#pragma once

#include <google/protobuf/descriptor.h>
#include <google/protobuf/message.h>

#include <memory>
#include <string_view>
#include <vector>

// The schema in proto/object_detection. Its descriptors are compiled in; no code is generated from it.
namespace boxwright::config {

namespace pb = ::google::protobuf;

inline constexpr std::string_view kPipelineType = "TrainEvalPipelineConfig";
inline constexpr std::string_view kLabelMapType = "StringIntLabelMap";

// Every message type, nested ones included.
const std::vector<const pb::Descriptor*>& MessageTypes();

// `type` is a name without its package: "TrainConfig".
std::unique_ptr<pb::Message> NewMessage(std::string_view type);
// The same with every field repeated and no oneofs, so that parsing keeps all that the text says.
std::unique_ptr<pb::Message> NewTranscript(std::string_view type);

// The name of a message or enum without its package: "Hyperparams.Activation".
std::string_view ShortName(std::string_view full_name);

}  // namespace boxwright::config
