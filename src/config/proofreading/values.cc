#include "config/proofreading/values.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/spelling.h"
#include "base/text.h"
#include "config/proofreading/names.h"
#include "config/text/text_parser.h"

namespace boxwright::config {
namespace {

using Field = pb::FieldDescriptor;

bool Takes(const Field& field, std::string_view value) {
  return Parses(fmt::format("{}: {}", field.name(), value), *field.containing_type());
}

std::string Unquoted(const std::string& value) {
  const bool quoted = value.size() > 1 && (value[0] == '"' || value[0] == '\'') && value.back() == value[0];
  return quoted ? value.substr(1, value.size() - 2) : value;
}

std::vector<std::string> EnumNames(const Field& field) {
  std::vector<std::string> names;
  names.reserve(field.enum_type()->value_count());
  for (int i = 0; i < field.enum_type()->value_count(); ++i)
    names.emplace_back(field.enum_type()->value(i)->name());
  return names;
}

// "10,000", "1e4" and "10000.0" are 10000.
std::string WholeNumber(const std::string& text) {
  const size_t comma = text.rfind(',');
  if (comma != std::string::npos && text.size() - comma != 4) return "";
  double number = 0;
  const bool whole =
      absl::SimpleAtod(absl::StrReplaceAll(text, {{",", ""}, {"_", ""}, {" ", ""}}), &number) &&
      number == std::floor(number);
  return whole ? fmt::format("{:.0f}", number) : "";
}

std::string Truth(const std::string& text) {
  const std::string word = Nearest(text, {"true", "false", "yes", "no", "on", "off"}).value_or("");
  return word.empty() ? "" : word == "true" || word == "yes" || word == "on" ? "true" : "false";
}

// What a single value in the wrong form would be in the right one.
std::string Recast(const Field& field, const std::string& value) {
  const std::string bare = Unquoted(value);
  switch (field.cpp_type()) {
    case Field::CPPTYPE_STRING:
      return '"' + absl::StrReplaceAll(bare, {{"\\\\", "/"}, {"\\", "/"}, {"\"", ""}}) + '"';
    case Field::CPPTYPE_ENUM:
      return Nearest(bare, EnumNames(field)).value_or("");
    case Field::CPPTYPE_BOOL:
      return Truth(bare);
    case Field::CPPTYPE_FLOAT:
    case Field::CPPTYPE_DOUBLE:
      return absl::StrReplaceAll(bare, {{",", "."}, {"−", "-"}, {"–", "-"}, {"+", ""}});
    default:
      return WholeNumber(bare);
  }
}

std::optional<std::string> Correction(const Field& field, const std::string& value) {
  std::vector<std::string> guesses = {'[' + value + ']'};
  if (value.starts_with('[')) {
    const std::string inside(absl::StripAsciiWhitespace(value.substr(1, value.rfind(']') - 1)));
    guesses = {inside, '[' + inside + ']', Recast(field, inside)};
  } else {
    // A comma between numbers with no space after it is a decimal mark, and otherwise makes a list.
    guesses.insert(!value.contains(", ") ? guesses.begin() : guesses.end(), Recast(field, value));
  }
  const auto taken =
      std::ranges::find_if(guesses, [&](const std::string& guess) { return Takes(field, guess); });
  return taken == guesses.end() ? std::nullopt : std::optional(*taken);
}

std::string Wanted(const Field& field) {
  switch (field.cpp_type()) {
    case Field::CPPTYPE_STRING:
      return "text in quotes";
    case Field::CPPTYPE_ENUM:
      return Alternatives(EnumNames(field)) + ", without quotes";
    case Field::CPPTYPE_BOOL:
      return "true or false";
    case Field::CPPTYPE_FLOAT:
    case Field::CPPTYPE_DOUBLE:
      return "a number";

    default:
      return "a whole number";
  }
}

ValueFault ValueForBlock(const Field& field, const std::string& value) {
  const std::vector<std::string> names = FieldNames(*field.message_type());
  const std::optional<std::string> member = MeantName(Unquoted(value), names);
  const bool is_block = member && field.message_type()->FindFieldByName(*member)->message_type() != nullptr;
  std::string fix = fmt::format("Write {} {{{}}}", field.name(), is_block ? " " + *member + " {} " : "");
  if (!is_block && !names.empty()) fix += ", with its settings inside: " + Shown(Alternatives(names));
  return {"config-type",
          value.empty() ? "is a block, and has no braces" : "is a block, and cannot be " + Shown(value),
          fix + "."};
}

}  // namespace

std::optional<ValueFault> JudgeValue(const Field& field, const Statement& statement) {
  const std::string& value = statement.value;
  const std::string give =
      fmt::format("Give it {}{}.", Wanted(field),
                  field.cpp_type() == Field::CPPTYPE_UINT32 ? " from 0 to 4294967295" : "");
  if (statement.kind == Statement::Kind::kOpen) {
    if (field.message_type() != nullptr) return std::nullopt;
    return ValueFault{"config-type", "is not a block", give};
  }
  if (Takes(field, value)) return std::nullopt;
  if (field.message_type() != nullptr) return ValueForBlock(field, value);
  if (value.empty()) return ValueFault{"config-type", "has no value", give};

  const std::optional<std::string> correction = Correction(field, value);
  const std::string fix = correction ? fmt::format("Write {}: {}", field.name(), Shown(*correction)) : give;
  if (value.starts_with('[') && !field.is_repeated())
    return ValueFault{"config-type", "takes one value, not a list", fix, correction};
  if (correction && correction->starts_with('['))
    return ValueFault{"config-type", "is a list, and needs [ and ] round its values", fix, correction};
  if (field.enum_type() != nullptr && correction != Unquoted(value)) {
    return ValueFault{"config-unknown-value", "cannot be " + Shown(value),
                      Suggest(Unquoted(value), EnumNames(field)), correction};
  }
  if (field.cpp_type() != Field::CPPTYPE_STRING) {
    return ValueFault{"config-type", fmt::format("takes {}, but is {}", Wanted(field), Shown(value)), fix,
                      correction};
  }
  const bool escape = Unquoted(value) != value && value.contains('\\');
  return ValueFault{"config-syntax",
                    escape ? "has a backslash that starts a faulty escape"
                           : "takes text, which must stand in one pair of quotes",
                    fix, correction};
}

}  // namespace boxwright::config
