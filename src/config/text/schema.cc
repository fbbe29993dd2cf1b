#include "config/text/schema.h"

#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>

#include <string>

#include "base/error.h"

namespace boxwright::config {
namespace {

constexpr std::string_view kPackage = "object_detection.protos.";

constexpr unsigned char kDescriptorSet[] = {
#include "schema_bytes.inc"
};

void MakeAllRepeated(pb::DescriptorProto& message) {
  message.clear_oneof_decl();
  message.clear_options();
  for (pb::FieldDescriptorProto& field : *message.mutable_field()) {
    field.set_label(pb::FieldDescriptorProto::LABEL_REPEATED);
    field.clear_oneof_index();
    field.clear_default_value();
  }
  for (pb::DescriptorProto& nested : *message.mutable_nested_type()) MakeAllRepeated(nested);
}

class Schema {
 public:
  explicit Schema(bool all_repeated) {
    pb::FileDescriptorSet files;
    Require(files.ParseFromArray(kDescriptorSet, sizeof(kDescriptorSet)), "the schema does not parse");
    for (pb::FileDescriptorProto& file : *files.mutable_file()) {
      if (all_repeated) {
        for (pb::DescriptorProto& message : *file.mutable_message_type()) MakeAllRepeated(message);
      }
      const pb::FileDescriptor* built = pool_.BuildFile(file);
      Require(built != nullptr, "the schema does not build");
      for (int i = 0; i < built->message_type_count(); ++i) List(built->message_type(i));
    }
  }

  const std::vector<const pb::Descriptor*>& types() const { return types_; }

  std::unique_ptr<pb::Message> New(std::string_view type) {
    const pb::Descriptor* descriptor = pool_.FindMessageTypeByName(std::string(kPackage).append(type));
    Require(descriptor != nullptr, "no such message type");
    return std::unique_ptr<pb::Message>(factory_.GetPrototype(descriptor)->New());
  }

 private:
  void List(const pb::Descriptor* type) {
    types_.push_back(type);
    for (int i = 0; i < type->nested_type_count(); ++i) List(type->nested_type(i));
  }

  pb::DescriptorPool pool_;
  pb::DynamicMessageFactory factory_;
  std::vector<const pb::Descriptor*> types_;
};

Schema& TrueSchema() {
  static Schema schema(false);
  return schema;
}

}  // namespace

const std::vector<const pb::Descriptor*>& MessageTypes() { return TrueSchema().types(); }

std::unique_ptr<pb::Message> NewMessage(std::string_view type) { return TrueSchema().New(type); }

std::unique_ptr<pb::Message> NewTranscript(std::string_view type) {
  static Schema schema(true);
  return schema.New(type);
}

std::string_view ShortName(std::string_view full_name) { return full_name.substr(kPackage.size()); }

}  // namespace boxwright::config
