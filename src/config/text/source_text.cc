#include "config/text/source_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/str_replace.h>
#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <utility>

#include "base/text.h"

namespace boxwright::config {
namespace {

constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kEscapes = "abfnrtvxuU01234567\\'\"?";

struct Quote {
  char straight = 0;  // 0 if there is no quote.
  size_t bytes = 1;

  bool curly() const { return bytes > 1; }
};

Quote QuoteAt(std::string_view text) {
  constexpr std::array<std::pair<std::string_view, char>, 7> kQuotes = {
      {{"\"", '"'}, {"'", '\''}, {"“", '"'}, {"”", '"'}, {"„", '"'}, {"‘", '\''}, {"’", '\''}}};
  for (const auto& [written, straight] : kQuotes) {
    if (text[0] == written[0] && text.starts_with(written)) return {straight, written.size()};
  }
  return {};
}

// Where in its line the string that `text` starts with ends, or else where the line does.
size_t FindClosingQuote(std::string_view text, bool may_be_curly) {
  const Quote opening = QuoteAt(text);
  size_t at = opening.bytes;
  for (; at < text.size() && text[at] != '\n'; ++at) {
    const Quote quote = QuoteAt(text.substr(at));
    if (quote.straight == opening.straight && (may_be_curly || !quote.curly())) break;
    if (text[at] == '\\' && at + 1 < text.size() && text[at + 1] != '\n') ++at;
  }
  return at;
}

}  // namespace

SourceText::SourceText(std::string name, std::string_view text) : name_(std::move(name)) {
  if (text.contains('\0')) {
    throw Error("config-encoding", name_, "this is not UTF-8 text: it is UTF-16, or a binary file",
                "Check the path, or save the file as UTF-8.");
  }
  const std::string lines = absl::StrReplaceAll(WithoutByteOrderMark(text), {{"\r\n", "\n"}, {"\r", "\n"}});
  for (std::string_view rest = lines; !rest.empty();) {
    rest.remove_prefix(QuoteAt(rest).straight != 0 ? AppendString(rest) : AppendOther(rest));
  }
}

SourceText::SourceText(std::string name, const std::vector<RewrittenLine>& lines) : name_(std::move(name)) {
  for (const RewrittenLine& line : lines) {
    text_ += line.text + '\n';
    origins_.push_back(line.origin);
  }
}

size_t SourceText::AppendString(std::string_view rest) {
  const Quote opening = QuoteAt(rest);
  const auto is_closed = [&](size_t end) { return end < rest.size() && rest[end] != '\n'; };
  size_t end = FindClosingQuote(rest, opening.curly());
  if (!is_closed(end)) {
    // Taking the whole line keeps the search from being made again for each quote in it.
    const std::string_view line = rest.substr(0, end);
    end = FindClosingQuote(line, true);
    if (!is_closed(end) || lines_with_lone_quotes_.contains(line_)) return AppendUnclosedString(line);
    lines_with_lone_quotes_.insert(line_);
  }
  const Quote closing = QuoteAt(rest.substr(end));
  if (opening.curly() || closing.curly()) {
    Report("this text has curly quotes, as word processors write them",
           "Replace them with straight quotes: \" or '.");
  }
  AppendQuoted(opening.straight, rest.substr(opening.bytes, end - opening.bytes));
  return end + closing.bytes;
}

size_t SourceText::AppendUnclosedString(std::string_view line) {
  Report("this quote has no partner on its line",
         "Put a quote at each end of the text. Text with an apostrophe needs double quotes, and a backslash "
         "before a quote must be doubled.");
  lines_with_lone_quotes_.insert(line_);
  const bool opens = text_.empty() || std::string_view(" :=[,\n").contains(text_.back());
  const std::string bare = absl::StrReplaceAll(line.substr(0, line.find('#')).substr(QuoteAt(line).bytes),
                                               {{"\"", ""}, {"'", ""}});
  const size_t end = opens ? std::min(bare.find_first_of("}],"), bare.size()) : 0;
  if (opens) AppendQuoted('"', absl::StripTrailingAsciiWhitespace(std::string_view(bare).substr(0, end)));
  text_ += bare.substr(end);
  return line.size();
}

void SourceText::AppendQuoted(char quote, std::string_view inside) {
  text_ += quote;
  for (size_t i = 0; i < inside.size(); ++i) {
    text_ += inside[i];
    if (inside[i] != '\\') continue;
    const bool known = i + 1 < inside.size() && kEscapes.contains(inside[i + 1]);
    text_ += known ? inside[++i] : '\\';
  }
  text_ += quote;
}

size_t SourceText::AppendOther(std::string_view rest) {
  if (rest[0] == '#') return std::min(rest.find('\n'), rest.size());
  if (const size_t comment = SkipForeignComment(rest); comment > 0) return comment;
  // One space for each, so that a column counts characters.
  if (rest[0] == '\t' || rest.starts_with(kNoBreakSpace)) {
    text_ += ' ';
    return rest[0] == '\t' ? 1 : kNoBreakSpace.size();
  }
  if (rest[0] == '\n') {
    EndLine();
  } else {
    text_ += rest[0];
  }
  return 1;
}

size_t SourceText::SkipForeignComment(std::string_view rest) {
  const bool is_block = rest.starts_with("/* ") || rest.starts_with("/**") || rest.starts_with("/*\n");
  if (!is_block && !rest.starts_with("//")) return 0;
  // Then it is part of a path that lacks its quotes.
  if (!text_.empty() && (text_.back() == ':' || text_.back() == '/' || absl::ascii_isalpha(text_.back())))
    return 0;
  Report(fmt::format("{} does not start a comment here", rest.substr(0, 2)),
         "Start each line of a comment with #.");
  const size_t end = rest.find(is_block ? "*/" : "\n");
  const std::string_view comment = rest.substr(0, is_block && end != std::string_view::npos ? end + 2 : end);
  for (auto lines = std::ranges::count(comment, '\n'); lines > 0; --lines) EndLine();
  text_ += ' ';
  return comment.size();
}

void SourceText::EndLine() {
  text_ += '\n';
  line_start_ = text_.size();
  ++line_;
}

void SourceText::Report(const std::string& cause, std::string fix) {
  const Position here = {line_, static_cast<int>(text_.size() - line_start_)};
  faults_.Add({Severity::kError, "config-syntax", Place(here), cause, std::move(fix)}, cause);
}

std::string SourceText::Place(Position position) const {
  if (position.line < 0) return name_;
  if (position.line < origins_.size()) position = origins_[position.line];
  return fmt::format("{}:{}:{}", name_, position.line + 1, position.column + 1);
}

}  // namespace boxwright::config
