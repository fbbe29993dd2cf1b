#include "cloud/field.h"

#include <fmt/format.h>
#include <yaml-cpp/yaml.h>

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/text.h"

namespace boxwright::cloud {
namespace {

using enum Field::Kind;

// Whether a reader of YAML could take it for a number or a truth value.
bool NeedsQuotes(const std::string& text) {
  bool flag = false;
  return text.find_first_of("0123456789.") == 0 || YAML::convert<bool>::decode(YAML::Node(text), flag);
}

void Emit(const Field& field, YAML::Emitter& out) {
  if (field.kind != kList && field.kind != kBlock) {
    if (field.kind == kText && NeedsQuotes(field.text)) out << YAML::DoubleQuoted;
    out << field.text;
    return;
  }
  out << (field.kind == kList ? YAML::BeginSeq : YAML::BeginMap);
  for (const Field& item : field.items) {
    if (field.kind == kBlock) out << item.name;
    Emit(item, out);
  }
  out << (field.kind == kList ? YAML::EndSeq : YAML::EndMap);
}

nlohmann::ordered_json ToJson(const Field& field) {
  if (field.kind == kText) return field.text;
  if (field.kind == kCount) return field.count();
  if (field.kind == kFlag) return field.text == "true";
  auto json = field.kind == kList ? nlohmann::ordered_json::array() : nlohmann::ordered_json::object();
  for (const Field& item : field.items)
    (field.kind == kList ? json.emplace_back() : json[item.name]) = ToJson(item);
  return json;
}

}  // namespace

const Field& Field::operator[](std::string_view key) const {
  static const Field kNone;
  const auto found = std::ranges::find(items, key, &Field::name);
  return found == items.end() ? kNone : *found;
}

std::vector<std::string> Field::Texts() const {
  std::vector<std::string> texts(items.size());
  std::ranges::transform(items, texts.begin(), &Field::text);
  return texts;
}

Field& Field::Member(std::string_view key, Kind new_kind) {
  const auto found = std::ranges::find(items, key, &Field::name);
  if (found != items.end()) return *found;
  items.push_back({new_kind, std::string(key), std::string(key), place});
  return items.back();
}

void Field::Set(std::string_view key, Field value) {
  if (!value) {
    std::erase_if(items, [&](const Field& item) { return item.name == key; });
    return;
  }
  value.name = key;
  Member(key) = std::move(value);
}

void Field::Set(std::string_view key, Kind new_kind, std::string new_text) {
  Member(key, new_kind).text = std::move(new_text);
}

Field Field::Derived(Kind new_kind, std::string new_text) const {
  return {new_kind, "", written, place, std::move(new_text)};
}

Finding Field::Fault(Severity severity, std::string code, std::string_view cause, std::string fix) const {
  const std::string value = kind == kText    ? fmt::format(" \"{}\"", Shown(text))
                            : kind == kCount ? " " + text
                                             : "";
  return {severity, std::move(code), place, fmt::format("{}{} {}", Shown(written), value, cause),
          std::move(fix)};
}

std::string ToYaml(const Field& field) {
  YAML::Emitter out;
  Emit(field, out);
  return std::string(out.c_str()) + "\n";
}

std::string ToJsonText(const Field& field) {
  try {
    return ToJson(field).dump(2);
  } catch (const nlohmann::json::type_error&) {
    throw Error("job-value", field.place, "a name or value of the job is not UTF-8",
                "Save the file as UTF-8, and name the job's files in it.");
  }
}

}  // namespace boxwright::cloud
