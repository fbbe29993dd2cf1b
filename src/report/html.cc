#include "report/html.h"

#include <utf8_validity.h>

#include <algorithm>

#include "base/text.h"

namespace boxwright::report {
namespace {

// U+202A to U+202E and U+2066 to U+2069, if the text starts with one.
std::optional<int> DirectionMark(std::string_view valid) {
  if (!valid.starts_with('\xE2')) return std::nullopt;
  const int code = 0x2000 | (valid[1] & 0x3F) << 6 | (valid[2] & 0x3F);
  const bool is_mark = (code >= 0x202A && code <= 0x202E) || (code >= 0x2066 && code <= 0x2069);
  return is_mark ? std::optional(code) : std::nullopt;
}

std::string ByteInHex(char byte) { return fmt::format("\\x{:02x}", static_cast<unsigned char>(byte)); }

void AppendValid(std::string_view valid, std::string& out) {
  for (size_t i = 0; i < valid.size(); ++i) {
    const char c = valid[i];
    if (c == '<' || c == '>' || c == '&' || c == '"' || c == '\'') {
      out += fmt::format("&#{};", int{c});
    } else if (static_cast<unsigned char>(c) < ' ' || c == 0x7F) {
      out += ByteInHex(c);
    } else if (const std::optional<int> mark = DirectionMark(valid.substr(i))) {
      out += fmt::format("\\u{:04x}", *mark);
      i += 2;
    } else {
      out += c;
    }
  }
}

}  // namespace

std::string Escaped(std::string_view text) {
  std::string out;
  while (true) {
    const size_t valid = utf8_range::SpanStructurallyValid(text);
    AppendValid(text.substr(0, valid), out);
    if (valid == text.size()) return out;
    out += ByteInHex(text[valid]);
    text.remove_prefix(valid + 1);
  }
}

Html Name(std::string_view name) { return Html("<bdi>{}</bdi>", Shown(name)); }

std::string Grouped(int64_t count) { return fmt::format("{}", fmt::group_digits(count)); }

std::string Percent(std::optional<double> share) {
  if (!share) return "–";
  if (*share > 0 && *share < 0.005) return "<1%";
  return fmt::format("{:.0f}%", 100 * (*share < 1 ? std::min(*share, 0.99) : *share));
}

Html Meter(double share) {
  return Html(R"(<span class="meter"><span style="width:{:.1f}%"></span></span>)", 100 * share);
}

Html Section(std::string_view id, std::string_view title, const Html& body) {
  return body.empty() ? Html() : Html("<section id=\"{}\"><h2>{}</h2>\n{}</section>\n", id, title, body);
}

}  // namespace boxwright::report
