#include "config/text/schema.h"

#include <fmt/ranges.h>
#include <gmock/gmock.h>
#include <google/protobuf/descriptor.pb.h>

#include <fstream>
#include <set>
#include <sstream>

#include "config/inert_settings.h"
#include "support/files.h"

namespace boxwright::config {
namespace {

std::string TypeOf(const pb::FieldDescriptor& field) {
  if (field.message_type() != nullptr) return std::string(ShortName(field.message_type()->full_name()));
  if (field.enum_type() != nullptr) return std::string(ShortName(field.enum_type()->full_name()));
  return std::string(field.type_name());
}

std::string DefaultOf(const pb::FieldDescriptor& field) {
  if (!field.has_default_value()) return "";
  if (field.type() == pb::FieldDescriptor::TYPE_FLOAT)
    return fmt::format("{:.9g}", field.default_value_float());
  if (field.type() == pb::FieldDescriptor::TYPE_STRING)
    return fmt::format("\"{}\"", field.default_value_string());
  pb::FieldDescriptorProto proto;
  field.CopyTo(&proto);
  return proto.default_value();
}

// The field as a row of pipeline-fields.tsv.
std::string Row(const pb::FieldDescriptor& field) {
  std::vector<std::string> values;
  for (int i = 0; field.enum_type() != nullptr && i < field.enum_type()->value_count(); ++i) {
    values.push_back(
        fmt::format("{}={}", field.enum_type()->value(i)->name(), field.enum_type()->value(i)->number()));
  }
  const char* label = field.is_repeated() ? "repeated" : "optional";
  return fmt::format("{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}\t{}", ShortName(field.containing_type()->full_name()),
                     field.name(), field.is_map() ? "map" : label, TypeOf(field), DefaultOf(field),
                     field.containing_oneof() != nullptr ? field.containing_oneof()->name() : "",
                     fmt::join(values, ","), field.number(),
                     field.options().deprecated() ? "deprecated" : "");
}

TEST(Schema, HasExactlyTheFieldsOfTheOriginal) {
  REQUIRE_SHARED();
  std::set<std::string> ours;
  for (const pb::Descriptor* type : MessageTypes()) {
    if (type->field_count() == 0)
      ours.insert(std::string(ShortName(type->full_name())) + std::string(8, '\t'));
    for (int i = 0; i < type->field_count(); ++i) ours.insert(Row(*type->field(i)));
  }
  std::ifstream table(testing::SharedPath("corpus/pipeline-fields.tsv"));
  std::string row;
  ASSERT_TRUE(std::getline(table, row));
  while (std::getline(table, row)) EXPECT_EQ(ours.erase(row), 1) << row;
  EXPECT_THAT(ours, ::testing::IsEmpty());
}

TEST(Schema, HasEachSettingThatIsSaidToHaveNoEffect) {
  for (const InertSetting& setting : InertSettings()) {
    std::istringstream fields{std::string(setting.fields)};
    for (std::string field; fields >> field;) {
      const size_t dot = field.rfind('.');
      EXPECT_NE(NewMessage(field.substr(0, dot))->GetDescriptor()->FindFieldByName(field.substr(dot + 1)),
                nullptr)
          << field;
      EXPECT_EQ(FindInertSetting(field), &setting) << field;
    }
  }
}

}  // namespace
}  // namespace boxwright::config
