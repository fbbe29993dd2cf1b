#pragma once

#include <fmt/format.h>

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>

namespace boxwright::report {

// Safe between tags and within an attribute's quotes. Control characters, the marks that turn text around and
// bytes that are not UTF-8 are spelt out.
std::string Escaped(std::string_view text);

// HTML or SVG. Markup can come only from a pattern that is known at compile time. The arguments that fill it
// are numbers, other Html, or text, which is escaped.
class Html {
  template <typename T>
  using Filling = std::conditional_t<std::is_arithmetic_v<T>, T, std::string>;

 public:
  Html() = default;
  template <typename... Arguments>
  explicit Html(fmt::format_string<Filling<Arguments>...> pattern, const Arguments&... arguments)
      : markup_(fmt::format(pattern, Fill(arguments)...)) {}

  Html& operator+=(const Html& more) {
    markup_ += more.markup_;
    return *this;
  }
  bool empty() const { return markup_.empty(); }
  const std::string& markup() const { return markup_; }

 private:
  template <typename T>
  static Filling<T> Fill(const T& argument) {
    if constexpr (std::is_arithmetic_v<T>) {
      return argument;
    } else if constexpr (std::is_same_v<T, Html>) {
      return argument.markup_;
    } else {
      return Escaped(argument);
    }
  }

  std::string markup_;
};

// A user's name for something: of bounded length, and unable to reorder the words around it.
Html Name(std::string_view name);
// "12,345".
std::string Grouped(int64_t count);
// "87%", or a dash. Only all is 100%, and only nothing 0%.
std::string Percent(std::optional<double> share);
// A bar that is filled to this share.
Html Meter(double share);
// Nothing if the body is empty.
Html Section(std::string_view id, std::string_view title, const Html& body);

}  // namespace boxwright::report
