#include "config/proofreading/blocks.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/text.h"
#include "config/proofreading/names.h"
#include "config/text/text_parser.h"

namespace boxwright::config {
namespace {

using enum Statement::Kind;

bool HasNoValue(const Statement& statement) { return statement.kind == kValue && statement.value.empty(); }

bool HeadsIndentedBlock(const Statement& statement, const Statement& next) {
  return HasNoValue(statement) && statement.separator == ":" && next.kind != kClose &&
         (next.start.column > statement.start.column || next.value == "-");
}

class BracePairer {
 public:
  BracePairer(const pb::Descriptor& root, const SourceText& source, Tally& faults)
      : root_(root), source_(source), faults_(faults) {}

  std::vector<Statement> Pair(const std::vector<Statement>& statements) && {
    unclosed_ = std::ranges::count(statements, kOpen, &Statement::kind) -
                std::ranges::count(statements, kClose, &Statement::kind);
    for (const Statement& statement : statements) {
      if (statement.kind == kClose) {
        closers_.push_back(&statement);
        continue;
      }
      if (statement.kind != kStray) CloseBlocksBefore(&statement);
      Add(statement);
    }
    CloseBlocksBefore(nullptr);
    return std::move(paired_);
  }

 private:
  struct Block {
    const Statement* opener;
    const pb::Descriptor* type;
  };

  // These count from the innermost block.
  const Statement& Opener(int64_t outwards) const { return *open_[open_.size() - 1 - outwards].opener; }
  const pb::Descriptor* Type(int64_t outwards) const {
    return outwards == std::ssize(open_) ? &root_ : open_[open_.size() - 1 - outwards].type;
  }

  void Add(const Statement& statement) {
    paired_.push_back(statement);
    if (statement.kind != kOpen && !(unclosed_ < 0 && HasNoValue(statement))) return;
    const pb::FieldDescriptor* field = MeantField(Type(0), statement.name);
    const pb::Descriptor* type = field != nullptr ? field->message_type() : nullptr;
    if (statement.kind != kOpen) {
      if (type == nullptr) return;
      Report(statement, fmt::format("{} is a block, and lacks its opening brace", field->name()),
             "Add a { after it.");
      paired_.back().kind = kOpen;
      ++unclosed_;
    }
    if (open_.size() == kMaxNesting) {
      throw Error("config-syntax", source_.Place(statement.start),
                  fmt::format("blocks are nested more than {} deep here", kMaxNesting),
                  "Close each block with a } where its settings end.");
    }
    open_.push_back({&statement, type});
  }

  // `next` is null at the end of the text.
  void CloseBlocksBefore(const Statement* next) {
    const int64_t written = std::ssize(closers_);
    const int64_t meant = next != nullptr ? BlocksThatEndBefore(*next) : std::ssize(open_);
    if (meant > written) ReportUnclosed(meant, next);
    // Then the text was most likely cut short, and much else is missing.
    if (next == nullptr && meant > written + 1) throw Error(faults_.Grouped());
    if (meant < written) ReportSurplus(meant, next);
    unclosed_ -= meant - written;
    open_.resize(open_.size() - meant);
    paired_.insert(paired_.end(), meant, {.kind = kClose});
    closers_.clear();
  }

  int64_t BlocksThatEndBefore(const Statement& next) const {
    const int64_t depth = std::ssize(open_);
    const int64_t written = std::ssize(closers_);
    const int64_t usual = std::min(written, depth);
    const auto fits = [&](int64_t closed) { return MeantField(Type(closed), next.name) != nullptr; };
    const pb::Descriptor* type = Type(usual);
    if (unclosed_ == 0 || (type != nullptr && type->FindFieldByName(next.name) != nullptr)) return usual;
    for (int64_t closed = usual + 1; closed <= std::min(depth, written + unclosed_); ++closed) {
      if (next.indent <= Opener(closed - 1).indent && fits(closed)) return closed;
    }
    for (int64_t closed = usual - 1; closed >= std::max<int64_t>(0, written + unclosed_); --closed) {
      if (next.indent >= Opener(closed).indent && fits(closed)) return closed;
    }
    return usual;
  }

  void ReportUnclosed(int64_t meant, const Statement* next) {
    const int64_t written = std::ssize(closers_);
    int64_t blamed = 0;
    while (blamed < written && closers_[blamed]->indent >= Opener(blamed).indent) ++blamed;
    const Statement* before = blamed < written ? closers_[blamed] : next;
    const std::string cause =
        fmt::format("the block {} that opens here is never closed", Shown(Opener(blamed).name));
    const std::string braces =
        meant - written == 1 ? "a closing brace" : Counted(meant - written, "closing brace");
    Report(
        Opener(blamed),
        next != nullptr ? fmt::format("{}, so {} lands in the wrong block", cause, Shown(next->name)) : cause,
        before != nullptr ? fmt::format("Add {} before line {}.", braces, before->start.line + 1)
                          : fmt::format("Add {} at the end, unless the file was cut short.", braces));
  }

  void ReportSurplus(int64_t meant, const Statement* next) {
    int64_t blamed = 0;
    while (blamed < meant && closers_[blamed]->indent <= Opener(blamed).indent) ++blamed;
    std::string cause = "this closing brace is one too many";
    if (meant < std::ssize(open_)) {
      cause += fmt::format(": the block {} of line {} ends too early, and {} lands outside it",
                           Shown(Opener(meant).name), Opener(meant).start.line + 1, Shown(next->name));
    }
    Report(*closers_[blamed], cause, "Remove it, or restore the line that opened its block.");
  }

  void Report(const Statement& statement, const std::string& cause, std::string fix) {
    faults_.Add({Severity::kError, "config-syntax", source_.Place(statement.start), cause, std::move(fix)},
                cause);
  }

  const pb::Descriptor& root_;
  const SourceText& source_;
  Tally& faults_;
  int64_t unclosed_ = 0;  // Opening braces less closing ones, in the whole text as mended so far.
  std::vector<Block> open_;
  std::vector<const Statement*> closers_;  // Since the last field.
  std::vector<Statement> paired_;
};

}  // namespace

std::vector<Statement> PairBraces(const std::vector<Statement>& statements, const pb::Descriptor& root,
                                  const SourceText& source, Tally& faults) {
  return BracePairer(root, source, faults).Pair(statements);
}

bool IsNestedByIndentation(const std::vector<Statement>& statements) {
  const auto spans_lines = [](const Statement& statement, const Statement& next) {
    return (statement.kind == kOpen || next.kind == kClose) && next.start.line > statement.start.line;
  };
  return std::ranges::adjacent_find(statements, HeadsIndentedBlock) != statements.end() &&
         std::ranges::adjacent_find(statements, spans_lines) == statements.end();
}

std::vector<Statement> BracesForIndentation(const std::vector<Statement>& statements) {
  std::vector<Statement> braced;
  std::vector<int> columns;
  for (size_t i = 0; i < statements.size(); ++i) {
    const Statement& statement = statements[i];
    if (statement.kind == kStray) continue;
    for (; !columns.empty() && columns.back() >= statement.start.column; columns.pop_back()) {
      braced.push_back({.kind = kClose});
    }
    braced.push_back(statement);
    if (i + 1 < statements.size() && HeadsIndentedBlock(statement, statements[i + 1])) {
      braced.back().kind = kOpen;
      columns.push_back(statement.start.column);
    }
  }
  braced.insert(braced.end(), columns.size(), {.kind = kClose});
  return braced;
}

}  // namespace boxwright::config
