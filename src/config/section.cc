#include "config/section.h"

#include <fmt/format.h>
#include <google/protobuf/reflection.h>

#include <algorithm>
#include <utility>

#include "base/spelling.h"
#include "base/text.h"
#include "config/document.h"
#include "config/proofreading/names.h"
#include "config/text/schema.h"

namespace boxwright::config {
namespace {

constexpr const char* kNotBuilt = "config-not-built";

std::string Describe(Bounds bounds) {
  if (bounds.low == bounds.high) return fmt::format("{}", bounds.low);
  if (bounds.low == kPositive.low) return fmt::format("above 0 and at most {:g}", bounds.high);
  return fmt::format("from {:.10g} to {:.10g}", bounds.low, bounds.high);
}

}  // namespace

Section::Section(Document& document, const pb::Message& message, std::string path)
    : document_(&document), message_(&message), path_(std::move(path)) {}

const pb::FieldDescriptor& Section::Field(std::string_view name) const {
  const pb::FieldDescriptor* field = message_->GetDescriptor()->FindFieldByName(name);
  if (field == nullptr) throw std::logic_error("the schema has no " + FieldPath(path_, name));
  return *field;
}

const pb::FieldDescriptor& Section::Read(std::string_view name) const {
  document_->read_.insert(FieldPath(path_, name));
  return Field(name);
}

bool Section::Has(std::string_view name) const {
  const pb::FieldDescriptor& field = Field(name);
  const pb::Reflection& reflection = *message_->GetReflection();
  return field.is_repeated() ? reflection.FieldSize(*message_, &field) > 0
                             : reflection.HasField(*message_, &field);
}

bool Section::HasDoubts() const { return document_->doubts_.Touch(path_); }

Section Section::Peek(std::string_view name) const {
  return {*document_, message_->GetReflection()->GetMessage(*message_, &Field(name)), FieldPath(path_, name)};
}

Section Section::Child(std::string_view name) const {
  Read(name);
  return Peek(name);
}

std::vector<Section> Section::Children(std::string_view name) const {
  const pb::FieldDescriptor& field = Read(name);
  const pb::Reflection& reflection = *message_->GetReflection();
  std::vector<Section> children;
  children.reserve(reflection.FieldSize(*message_, &field));
  for (int i = 0; i < reflection.FieldSize(*message_, &field); ++i) {
    children.push_back({*document_, reflection.GetRepeatedMessage(*message_, &field, i),
                        ItemPath(FieldPath(path_, name), i)});
  }
  return children;
}

std::string Section::Choice(const std::vector<std::string>& built) const {
  const pb::FieldDescriptor* chosen =
      message_->GetReflection()->GetOneofFieldDescriptor(*message_, Field(built.front()).containing_oneof());
  if (chosen == nullptr) {
    Report(Severity::kError, "config-missing", "", "is missing or makes no choice",
           "Give it " + Alternatives(built) + ".");
    return "";
  }
  std::string name(chosen->name());
  if (std::ranges::contains(built, name)) return name;
  Refuse(name, "", "Use " + Alternatives(built) + ".");
  return "";
}

template <typename T>
T Section::Bounded(std::string_view name, T value, Bounds bounds) const {
  const auto low = static_cast<T>(bounds.low);
  const auto high = static_cast<T>(bounds.high);
  if (value >= low && value <= high) return value;
  const bool written = name.ends_with(']') || Has(name);
  Reject(name, written ? fmt::format("is {}", value) : "is missing",
         "Give it a value " + Describe(bounds) + ".");
  return value > high ? high : low;
}

bool Section::Bool(std::string_view name) const {
  return message_->GetReflection()->GetBool(*message_, &Read(name));
}

int Section::Int(std::string_view name, Bounds bounds) const {
  const pb::FieldDescriptor& field = Read(name);
  const pb::Reflection& reflection = *message_->GetReflection();
  const int64_t value = field.type() == pb::FieldDescriptor::TYPE_UINT32
                            ? int64_t{reflection.GetUInt32(*message_, &field)}
                            : int64_t{reflection.GetInt32(*message_, &field)};
  return static_cast<int>(Bounded(name, value, bounds));
}

int64_t Section::Count(std::string_view name, int64_t lowest) const {
  return Bounded<int64_t>(name, message_->GetReflection()->GetUInt32(*message_, &Read(name)),
                          {static_cast<double>(lowest), std::numeric_limits<uint32_t>::max()});
}

float Section::Float(std::string_view name, Bounds bounds) const {
  return Bounded(name, message_->GetReflection()->GetFloat(*message_, &Read(name)), bounds);
}

std::string Section::Text(std::string_view name) const {
  const pb::FieldDescriptor& field = Read(name);
  const pb::Reflection& reflection = *message_->GetReflection();
  if (field.enum_type() != nullptr) return std::string(reflection.GetEnum(*message_, &field)->name());
  return reflection.GetString(*message_, &field);
}

int Section::Option(std::string_view name, const std::vector<std::string>& built) const {
  const std::string value = Text(name);
  const auto found = std::ranges::find(built, value);
  if (found != built.end()) return static_cast<int>(found - built.begin());
  if (Field(name).enum_type() != nullptr) {
    Refuse(name, value, "Use " + Alternatives(built) + ".");
    return 0;
  }
  return RefuseName(name, value, built, {}).value_or(0);
}

std::optional<int> Section::RefuseName(std::string_view name, const std::string& value,
                                       const std::vector<std::string>& built,
                                       const std::vector<std::string>& marks_of_others) const {
  const bool is_other =
      std::ranges::any_of(marks_of_others, [&](const std::string& mark) { return value.contains(mark); });
  const std::optional<std::string> meant = is_other ? std::nullopt : MeantName(value, built);
  if (!meant) {
    Refuse(name, value, "Use " + Alternatives(built) + ".");
    return std::nullopt;
  }
  Report(Severity::kError, "config-unknown-value", name, fmt::format("cannot be \"{}\"", Shown(value)),
         "Did you mean " + *meant + "?");
  return static_cast<int>(std::ranges::find(built, *meant) - built.begin());
}

template <typename T>
std::vector<T> Section::List(std::string_view name, Bounds bounds, Bounds length) const {
  std::vector<T> values;
  for (const T value : message_->GetReflection()->GetRepeatedFieldRef<T>(*message_, &Read(name))) {
    values.push_back(Bounded(ItemPath(name, static_cast<int>(values.size())), value, bounds));
  }
  const size_t allowed =
      std::clamp(values.size(), static_cast<size_t>(length.low), static_cast<size_t>(length.high));
  if (values.size() != allowed) {
    Reject(name, fmt::format("has {} values", values.size()), "Give it " + Describe(length) + " values.");
    values.resize(allowed, static_cast<T>(bounds.high));
  }
  return values;
}

std::vector<int> Section::Ints(std::string_view name, Bounds bounds, Bounds length) const {
  return List<int>(name, bounds, length);
}

std::vector<float> Section::Floats(std::string_view name, Bounds bounds, Bounds length) const {
  return List<float>(name, bounds, length);
}

std::vector<std::string> Section::Texts(std::string_view name) const {
  const auto values = message_->GetReflection()->GetRepeatedFieldRef<std::string>(*message_, &Read(name));
  return {values.begin(), values.end()};
}

void Section::Replace(std::string_view name, const std::string& value, int index) const {
  // Only the shared block of defaults is truly constant, and it has no field set.
  Require(Has(name), "only what was written can be replaced");
  auto* message = const_cast<pb::Message*>(message_);
  if (index < 0) {
    message->GetReflection()->SetString(message, &Field(name), value);
  } else {
    message->GetReflection()->SetRepeatedString(message, &Field(name), index, value);
  }
}

void Section::Skip() const { document_->skipped_.insert(path_); }

std::string Section::Where(std::string_view name) const {
  return document_->places_.Of(FieldPath(path_, name));
}

void Section::Report(Severity severity, std::string code, std::string_view name, std::string_view cause,
                     std::string fix) const {
  const std::string path = FieldPath(path_, name);
  if (code != kNotBuilt && document_->doubts_.Explain(path, cause)) return;
  document_->Add({severity, std::move(code), Where(name), fmt::format("{} {}", path, cause), std::move(fix)});
}

void Section::Reject(std::string_view name, std::string_view cause, std::string fix) const {
  Report(Severity::kError, "config-value", name, cause, std::move(fix));
}

void Section::Refuse(std::string_view name, std::string_view value, std::string fix) const {
  document_->skipped_.insert(FieldPath(path_, name));
  Report(Severity::kError, kNotBuilt, name,
         value.empty() ? "is not built in Boxwright"
                       : fmt::format("is {}, which is not built in Boxwright", Shown(value)),
         std::move(fix));
}

}  // namespace boxwright::config
