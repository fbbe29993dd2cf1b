#include "formats/annotations/plain_text.h"

#include <absl/strings/ascii.h>
#include <absl/strings/numbers.h>
#include <fmt/format.h>
#include <utf8_validity.h>

#include <algorithm>
#include <cmath>

#include "base/error.h"
#include "base/text.h"

namespace boxwright {

bool IsUtf8(std::string_view bytes) {
  return !bytes.contains('\0') && utf8_range::IsStructurallyValid(bytes);
}

std::string_view Utf8Text(std::string_view bytes, const std::string& path) {
  if (IsUtf8(bytes)) return WithoutByteOrderMark(bytes);
  const size_t fault = std::min(utf8_range::SpanStructurallyValid(bytes), bytes.find('\0'));
  ThrowNotUtf8(fmt::format("{}:{}", path, CountLineEnds(bytes.substr(0, fault)) + 1));
}

void ThrowNotUtf8(const std::string& where) {
  throw Error("annotation-encoding", where,
              "this is not UTF-8 text: it has another encoding, such as UTF-16 or Windows-1252, or is binary",
              "Save the file as UTF-8; in a spreadsheet, as \"CSV UTF-8\".");
}

std::string_view TakeLine(std::string_view& text) {
  const auto end = std::ranges::find_if(text, [](char c) { return c == '\n' || c == '\r'; });
  const std::string_view line(text.begin(), end);
  text.remove_prefix(line.size());
  if (!text.empty()) text.remove_prefix(text.starts_with("\r\n") ? 2 : 1);
  return line;
}

int32_t CountLineEnds(std::string_view text) {
  return static_cast<int32_t>(std::max(std::ranges::count(text, '\n'), std::ranges::count(text, '\r')));
}

std::string_view Trimmed(std::string_view text) {
  constexpr std::string_view kNoBreakSpace = "\xC2\xA0";
  while (true) {
    text = absl::StripAsciiWhitespace(text);
    if (text.starts_with(kNoBreakSpace)) {
      text.remove_prefix(kNoBreakSpace.size());
    } else if (text.ends_with(kNoBreakSpace)) {
      text.remove_suffix(kNoBreakSpace.size());
    } else {
      return text;
    }
  }
}

std::string Folded(std::string_view text) {
  std::string folded;
  for (const char c : WithoutByteOrderMark(Trimmed(text))) {
    if (absl::ascii_isalnum(c) || !absl::ascii_isascii(c)) folded += absl::ascii_tolower(c);
  }
  return folded;
}

bool MayGroupThousands(std::string_view text, char mark) {
  text = Trimmed(text);
  return text.size() >= 5 && text.size() <= 7 && text[text.size() - 4] == mark && text[0] != '0' &&
         std::ranges::count_if(text, absl::ascii_isdigit) == std::ssize(text) - 1;
}

std::optional<double> ParseNumber(std::string_view text) {
  std::string pointed(Trimmed(text));
  std::ranges::replace(pointed, ',', '.');
  double number = 0;
  if (!absl::SimpleAtod(pointed, &number) || !(std::abs(number) <= kLargestNumber)) return std::nullopt;
  return number;
}

std::optional<double> ParseClearNumber(std::string_view text) {
  return MayGroupThousands(text, ',') ? std::nullopt : ParseNumber(text);
}

std::optional<int64_t> ParseWholeNumber(std::string_view text) {
  const std::optional<double> number = ParseClearNumber(text);
  if (!number || *number != std::floor(*number)) return std::nullopt;
  return static_cast<int64_t>(*number);
}

std::optional<bool> ParseFlag(std::string_view text) {
  if (const std::optional<double> number = ParseNumber(text)) return *number > 0;
  const std::string word = Folded(text);
  if (word == "true" || word == "yes") return true;
  if (word.empty() || word == "false" || word == "no" || word == "unspecified") return false;
  return std::nullopt;
}

}  // namespace boxwright
