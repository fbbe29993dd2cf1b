#include "config/proofreading/proofreader.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <ranges>
#include <utility>

#include "base/spelling.h"
#include "base/text.h"
#include "config/proofreading/blocks.h"
#include "config/proofreading/homes.h"
#include "config/proofreading/names.h"
#include "config/proofreading/other_files.h"
#include "config/proofreading/values.h"
#include "config/text/places.h"
#include "config/text/text_parser.h"

namespace boxwright::config {
namespace {

using enum Statement::Kind;
using Lines = std::vector<RewrittenLine>;

// Each costs a search of the schema.
constexpr int kMaxFaults = 500;
constexpr size_t kHomesShown = 4;

// "train_config { num_steps: 8 }".
std::string WrittenOut(const Home& home, const Statement& statement) {
  std::string text = fmt::format("{}{}", home.field->name(),
                                 statement.kind == kOpen ? " { ... }" : ": " + Shown(statement.value));
  for (const pb::FieldDescriptor* block : std::views::reverse(home.blocks))
    text = fmt::format("{} {{ {} }}", block->name(), text);
  return text;
}

std::string PathsOf(const std::vector<Home>& homes) {
  std::vector<std::string> paths;
  for (size_t i = 0; i < std::min(homes.size(), kHomesShown); ++i) paths.push_back(homes[i].path);
  return Alternatives(paths);
}

// Checks each statement against the schema, and writes it out again as it was meant.
class Proofreader {
 public:
  // With `names_only`, the form of a statement and its value are mended without a word.
  Proofreader(const SourceText& source, const pb::Descriptor& root, std::vector<Statement> statements,
              bool names_only, Tally& faults, Doubts& doubts)
      : source_(source),
        statements_(std::move(statements)),
        homes_(root, statements_),
        names_only_(names_only),
        faults_(faults),
        doubts_(doubts),
        open_({{.type = &root}}) {}

  Lines Read() && {
    for (const Statement& statement : statements_) {
      if (statement.kind == kClose) {
        Close();
      } else if (statement.kind == kStray || IsProse(statement)) {
        ReportStray(statement);
      } else {
        Read(statement);
      }
    }
    return std::move(open_[0].lines);
  }

 private:
  // Where a statement goes in the mended text.
  struct Target {
    const pb::FieldDescriptor* field = nullptr;        // Null if there is no telling.
    std::string path;                                  // Without the numbers of items.
    std::optional<size_t> block;                       // Among the open ones; none if it is left out.
    std::vector<const pb::FieldDescriptor*> wrappers;  // The blocks between that one and the field.
  };

  struct Block {
    const pb::Descriptor* type = nullptr;  // Null if it is not known.
    Target target;
    std::string numbered_path;
    Lines lines;
  };

  bool IsProse(const Statement& statement) const {
    return statement.kind == kValue && statement.separator.empty() &&
           MeantField(open_.back().type, statement.name) == nullptr &&
           FindInventedName(statement.name) == nullptr;
  }

  void ReportStray(const Statement& statement) {
    if (open_.back().type == nullptr || source_.HasLoneQuote(statement.start.line)) return;
    const std::string text =
        statement.name + (statement.name.empty() || statement.value.empty() ? "" : " ") + statement.value;
    if (static_cast<unsigned char>(text[0]) > 0x7F) {
      Report("config-syntax", statement.start,
             "a character that is not ASCII, and may be invisible, stands outside quotes",
             "Remove it, or start a comment with #.");
    } else {
      Report("config-syntax", statement.start, fmt::format("\"{}\" is not a setting", Shown(text)),
             "Remove it, or start a comment with #. A setting is written name: value, or name { ... }.");
    }
    if (open_.size() > 1) doubts_.AddBlock(open_.back().numbered_path);
  }

  void Read(const Statement& statement) {
    Target target = Locate(statement);
    const std::string path = NumberedPath(target);
    std::optional<std::string> value;
    if (target.field != nullptr) value = CheckValue(statement, target);
    if (!value) target.block.reset();
    if (!target.block && target.field != nullptr) doubts_.AddField(path);

    Lines lines;
    if (target.block) {
      for (const pb::FieldDescriptor* wrapper : target.wrappers)
        lines.push_back({fmt::format("{} {{", wrapper->name()), statement.start});
      lines.push_back({fmt::format("{}: {}", target.field->name(), value.value_or("")), statement.start});
    }
    const pb::Descriptor* type = target.field != nullptr ? target.field->message_type() : nullptr;
    open_.push_back({type, std::move(target), path, std::move(lines)});
    if (statement.kind != kOpen) Close(0);
  }

  // A value is a block too, with no brace of its own.
  void Close(size_t own_braces = 1) {
    Block block = std::move(open_.back());
    open_.pop_back();
    if (!block.target.block) return;
    block.lines.insert(block.lines.end(), block.target.wrappers.size() + own_braces, {"}"});
    std::ranges::move(block.lines, std::back_inserter(open_[*block.target.block].lines));
  }

  std::string NumberedPath(const Target& target) {
    if (!target.block) return target.path;
    std::string path = open_[*target.block].numbered_path;
    for (const pb::FieldDescriptor* wrapper : target.wrappers) path = FieldPath(path, wrapper->name());
    path = FieldPath(path, target.field->name());
    return target.field->is_repeated() && target.field->message_type() != nullptr
               ? ItemPath(path, items_[path]++)
               : path;
  }

  // The value to write, which for a block is its opening brace; none if there is no telling.
  std::optional<std::string> CheckValue(const Statement& statement, const Target& target) {
    const std::optional<ValueFault> fault = JudgeValue(*target.field, statement);
    const bool garbled = source_.HasLoneQuote(statement.start.line);
    const std::string_view name = target.field->name();
    if (garbled) doubts_.AddBlock(open_.back().numbered_path);
    if (!names_only_ && !garbled) {
      if (statement.separator == "=") {
        Report("config-syntax", statement.start, "an equals sign follows the name of a setting",
               "Write a colon in place of =.");
      } else if (statement.separator.empty() && statement.kind == kValue &&
                 target.field->message_type() == nullptr && !statement.value.empty()) {
        Report("config-syntax", statement.start, target.path + " lacks its colon",
               fmt::format("Write {}: {}", name, Shown(statement.value)));
      }
      if (fault)
        Report(fault->code, statement.value.empty() ? statement.start : statement.value_start,
               target.path + " " + fault->cause, fault->fix);
    }
    if (fault) return fault->correction;
    return statement.kind == kOpen ? "{" : statement.value;
  }

  Target Locate(const Statement& statement) {
    const Block& block = open_.back();
    if (const pb::FieldDescriptor* field =
            block.type != nullptr ? block.type->FindFieldByName(statement.name) : nullptr)
      return Here(*field);
    // Nothing else can be said of what lies in an unknown block.
    if (block.type == nullptr && FindInventedName(statement.name) == nullptr) return {};
    if (source_.HasLoneQuote(statement.start.line)) return {};
    Target target = LocateUnknown(statement);
    if (!target.block) doubts_.AddBlock(block.numbered_path);
    return target;
  }

  Target Here(const pb::FieldDescriptor& field) const {
    return {&field, FieldPath(open_.back().target.path, field.name()), open_.size() - 1};
  }

  Target LocateUnknown(const Statement& statement) {
    const Block& block = open_.back();
    if (statement.name.empty()) {
      Report("config-syntax", statement.start, "this block has no name", "Write its name before the brace.");
      return {};
    }
    const InventedName* invented = FindInventedName(statement.name);
    const auto report = [&](std::string fix) {
      Report("config-unknown-field", statement.start,
             fmt::format("{} has no setting named {}",
                         open_.size() == 1       ? "the top level"
                         : block.type != nullptr ? block.target.path
                                                 : "this block",
                         Shown(statement.name)),
             std::move(fix));
    };
    if (invented != nullptr && invented->real.empty()) {
      report(std::string(invented->advice));
      return {};
    }
    const std::string name(invented != nullptr ? invented->real
                                               : statement.name.substr(statement.name.rfind('.') + 1));
    std::vector<Home> homes = homes_.Of(name, statement.kind == kOpen, block.target.path);
    if (invented != nullptr && (homes.empty() || homes[0].field->name() != name))
      homes = homes_.Of(name, statement.kind != kOpen, block.target.path);
    // A name with dots says where it was meant to go.
    const auto as_named =
        std::ranges::find_if(homes, [&](const Home& home) { return home.path == statement.name; });
    if (as_named != homes.end()) homes = {Home(*as_named)};
    const bool is_real = !homes.empty() && homes[0].field->name() == name;

    const pb::FieldDescriptor* near = invented == nullptr ? MeantField(block.type, statement.name) : nullptr;
    if (near != nullptr && !(is_real && name != statement.name)) {
      report(fmt::format("Did you mean {}?{}", near->name(),
                         is_real ? fmt::format(" Or check the braces: there is {}.", PathsOf(homes)) : ""));
      return is_real ? Target{near, Here(*near).path} : Here(*near);
    }
    if (homes.empty()) {
      report(block.type != nullptr ? Suggest(name, FieldNames(*block.type)) : "Remove it.");
      return {};
    }
    for (const Home& home : homes) {
      if (homes.size() > 1 || !is_real) doubts_.AddField(home.path);
    }
    if (!is_real || homes.size() > 1) {
      report(fmt::format(fmt::runtime(is_real ? "It belongs at {}." : "Did you mean {}?"), PathsOf(homes)));
      return {};
    }
    report(fmt::format("{} {}. Write {}", invented != nullptr ? "The real setting is" : "It belongs at",
                       homes[0].path, WrittenOut(homes[0], statement)));
    return MovedTo(homes[0]);
  }

  Target MovedTo(const Home& home) const {
    size_t around = open_.size() - 1;
    const auto holds_it = [&](const Target& target) {
      return target.block && target.path != home.path && IsWithin(home.path, target.path);
    };
    while (around > 0 && !holds_it(open_[around].target)) --around;
    const auto depth = around == 0 ? 0 : std::ranges::count(open_[around].target.path, '.') + 1;
    Target target = {home.field, home.path, around, {home.blocks.begin() + depth, home.blocks.end()}};
    // That would overturn a choice, or add to a list.
    if (home.conflicts > 0 || std::ranges::any_of(target.wrappers, &pb::FieldDescriptor::is_repeated))
      target.block.reset();
    return target;
  }

  void Report(std::string code, Position position, const std::string& cause, std::string fix) {
    faults_.Add({Severity::kError, std::move(code), source_.Place(position), cause, std::move(fix)}, cause);
    if (++fault_count_ < kMaxFaults) return;
    Findings findings = faults_.Grouped();
    findings.push_back({Severity::kError, "config-syntax", source_.Place(position),
                        fmt::format("reading stops here, after {} faults", kMaxFaults),
                        "Mend those, and try again."});
    throw Error(std::move(findings));
  }

  const SourceText& source_;
  std::vector<Statement> statements_;
  Homes homes_;
  bool names_only_;
  Tally& faults_;
  Doubts& doubts_;
  std::vector<Block> open_;
  std::map<std::string, int> items_;  // The lengths of the lists of blocks so far.
  int fault_count_ = 0;
};

// The mended text up to its first value, on one line.
std::string Opening(const Lines& lines) {
  const auto is_block = [](const RewrittenLine& line) { return line.text.ends_with('{'); };
  const auto value = std::ranges::find_if_not(lines, is_block);
  if (value == lines.end() || value->text == "}") return "model { ssd { num_classes: 3 ... } }";
  std::string text = Shown(value->text) + " ...";
  for (auto line = value; line-- != lines.begin();)
    text = fmt::format("{} {{ {} }}", line->text.substr(0, line->text.find_first_of(": ")), text);
  return text;
}

Error YamlError(const SourceText& source, const pb::Descriptor& root,
                const std::vector<Statement>& statements) {
  Tally of_braces;
  Tally faults;
  Doubts doubts;
  const Lines lines =
      Proofreader(source, root, PairBraces(BracesForIndentation(statements), root, source, of_braces), true,
                  faults, doubts)
          .Read();
  Findings findings = faults.Grouped();
  findings.insert(findings.begin(), {Severity::kError, "config-format", source.name(),
                                     "this is YAML, but a pipeline config is protobuf text",
                                     "Put each block in braces and each text in quotes: " + Opening(lines)});
  return Error(std::move(findings));
}

}  // namespace

Proof Proofread(const SourceText& source, const pb::Descriptor& root, Doubts& doubts) {
  const std::vector<Statement> statements = ReadStatements(source);
  RefuseOtherKindOfFile(source, statements, root);
  Tally faults = source.faults();
  Lines lines;
  if (statements.size() < kMaxStatements) {
    if (root.name() == kPipelineType && IsNestedByIndentation(statements))
      throw YamlError(source, root, statements);
    lines =
        Proofreader(source, root, PairBraces(statements, root, source, faults), false, faults, doubts).Read();
  } else {
    ThrowIfErrors(faults.Grouped());
  }
  // For what is left, the parser's own words must do.
  if (faults.empty()) MergeText(source, *NewMessage(root.name()));
  return {faults.Grouped(), SourceText(source.name(), lines)};
}

}  // namespace boxwright::config
