#include "config/source_text.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "base/error.h"

namespace boxwright::config {
namespace {

constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
constexpr std::string_view kEscapes = "abfnrtvxuU01234567\\'\"?";

bool StartsWithCurlyQuote(std::string_view text) {
  return text.starts_with("‘") || text.starts_with("’") || text.starts_with("“") || text.starts_with("”");
}

}  // namespace

SourceText::SourceText(std::string name, std::string_view text) : name_(std::move(name)) {
  if (text.find('\0') != std::string_view::npos) {
    throw Error("config-encoding", name_, "this is not UTF-8 text: it is UTF-16, or a binary file",
                "Check the path, or save the file as UTF-8.");
  }
  if (text.starts_with(kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  while (!text.empty())
    text.remove_prefix(text[0] == '"' || text[0] == '\'' ? AppendString(text) : AppendOther(text));
}

size_t SourceText::AppendString(std::string_view rest) {
  text_ += rest[0];
  for (size_t i = 1; i < rest.size(); ++i) {
    text_ += rest[i];
    if (rest[i] == rest[0] || rest[i] == '\n') return i + 1;
    if (rest[i] == '\\' && i + 1 < rest.size())
      text_ += kEscapes.find(rest[i + 1]) != std::string_view::npos ? rest[++i] : '\\';
  }
  return rest.size();
}

size_t SourceText::AppendOther(std::string_view rest) {
  if (rest[0] == '#') return std::min(rest.find('\n'), rest.size());
  // One space for each, so that a column counts characters.
  if (rest[0] == '\t' || rest.starts_with(kNoBreakSpace)) {
    text_ += ' ';
    return rest[0] == '\t' ? 1 : kNoBreakSpace.size();
  }
  if (StartsWithCurlyQuote(rest)) {
    throw Error("config-syntax", PlaceAt(text_.size()),
                "this is a curly quote, as word processors write them",
                "Replace the curly quotes with straight ones: \" or '.");
  }
  if (static_cast<unsigned char>(rest[0]) > 0x7F) {
    throw Error("config-syntax", PlaceAt(text_.size()), "a character that is not ASCII stands outside quotes",
                "Remove it, or put the text in quotes.");
  }
  text_ += rest[0];
  return 1;
}

std::string SourceText::Place(int line, int column) const {
  return line < 0 ? name_ : fmt::format("{}:{}:{}", name_, line + 1, column + 1);
}

std::string SourceText::PlaceAt(size_t offset) const {
  const std::string_view before = std::string_view(text_).substr(0, offset);
  const size_t line_start = before.rfind('\n') + 1;  // 0 if there is none.
  return Place(static_cast<int>(std::ranges::count(before, '\n')),
               static_cast<int>(before.size() - line_start));
}

std::string SourceText::PlaceOf(std::string_view word, int line, int column) const {
  size_t offset = 0;
  for (int i = 0; i < line; ++i) offset = text_.find('\n', offset) + 1;
  const size_t start = std::string_view(text_).substr(0, offset + column).rfind(word);
  return start == std::string_view::npos ? Place(line, column) : PlaceAt(start);
}

}  // namespace boxwright::config
