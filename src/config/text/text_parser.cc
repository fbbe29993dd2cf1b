#include "config/text/text_parser.h"

#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>

#include <optional>
#include <vector>

#include "base/error.h"
#include "base/text.h"

namespace boxwright::config {
namespace {

struct Fault {
  Position position;
  std::string text;
};

// Later faults mostly follow from the first.
class FirstFault : public pb::io::ErrorCollector {
 public:
  void RecordError(int line, int column, absl::string_view text) override {
    if (!fault) fault = {{line, column}, Shown(text)};
  }

  std::optional<Fault> fault;
};

std::optional<Fault> TryMerge(std::string_view text, pb::Message& message,
                              pb::TextFormat::ParseInfoTree* places) {
  FirstFault collector;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&collector);
  parser.WriteLocationsTo(places);
  parser.SetRecursionLimit(kMaxNesting);
  Require(parser.MergeFromString(text, &message) || collector.fault, "the parser failed without a fault");
  return collector.fault;
}

}  // namespace

void MergeText(const SourceText& source, pb::Message& message, pb::TextFormat::ParseInfoTree* places) {
  const std::optional<Fault> fault = TryMerge(source.text(), message, places);
  if (!fault) return;
  throw Error("config-syntax", source.Place(fault->position), fault->text,
              "Check the text here and just before: braces pair up, a colon follows a field's name, and only "
              "text stands in quotes.");
}

ListLengths MeasureLists(std::string_view text) {
  pb::io::ArrayInputStream stream(text.data(), static_cast<int>(text.size()));
  FirstFault faults;
  pb::io::Tokenizer tokens(&stream, &faults);
  ListLengths lengths;
  std::vector<int*> open;  // The length of each list that is open, or null for a block.
  std::pair<int, int> name;
  while (tokens.Next()) {
    const pb::io::Tokenizer::Token& token = tokens.current();
    const std::string& word = token.text;
    if (token.type == pb::io::Tokenizer::TYPE_IDENTIFIER) name = {token.line, token.column};
    const bool closes = word == "]" || word == "}" || word == ">";
    const std::string& before = tokens.previous().text;
    if (!closes && !open.empty() && open.back() != nullptr && (before == "[" || before == ","))
      ++*open.back();
    if (closes && !open.empty()) open.pop_back();
    if (word == "[") open.push_back(&lengths[name]);
    if (word == "{" || word == "<") open.push_back(nullptr);
  }
  return lengths;
}

bool Parses(std::string_view text, const pb::Descriptor& type) {
  return !TryMerge(text, *NewMessage(ShortName(type.full_name())), nullptr);
}

}  // namespace boxwright::config
