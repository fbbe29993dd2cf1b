#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <charconv>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <map>
#include <regex>
#include <set>
#include <sstream>
#include <string>

#include "base/error.h"
#include "cli/arguments.h"

namespace boxwright::cli {

inline constexpr int64_t kLargest = std::numeric_limits<int64_t>::max() / 2;

// An unset shell variable gives an empty path, which must not pass for the working folder. And a shell leaves
// the tilde of "--flag=~/x" as it is.
inline CLI::Validator Path(bool may_be_empty = false) {
  return {[may_be_empty](std::string& text) {
            const char* home = std::getenv("HOME");
            if (home != nullptr && (text == "~" || text.starts_with("~/"))) text.replace(0, 1, home);
            return text.empty() && !may_be_empty ? "the path is empty" : "";
          },
          ""};
}

// It writes the number anew, since CLI11 would take "010" for octal.
template <typename Number>
CLI::Validator Within(Number least, Number most, const std::string& expected) {
  return {[=](std::string& text) {
            Number number = 0;
            const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), number);
            const bool fits = fault == std::errc() && *end == 0 && number >= least && number <= most;
            if (!fits) return fmt::format("\"{}\" is not {}", text, expected);
            text = fmt::to_string(number);
            return std::string();
          },
          ""};
}

inline CLI::Validator AtLeast(int64_t least) {
  return Within(least, kLargest, fmt::format("a whole number of {} or more", least));
}

inline CLI::Validator Share() {
  return Within(std::nextafter(0., 1.), std::nextafter(1., 0.), "a number between 0 and 1");
}

// Turns "90s", "10 min" or "1h30m" into seconds.
inline CLI::Validator Seconds() {
  return {
      [](std::string& text) {
        constexpr double kYear = 366 * 86400;
        static const std::regex kPart(
            R"( ?(\d{1,9}(?:\.\d{1,9})?) ?(s(?:ec(?:ond)?s?)?|m(?:in(?:ute)?s?)?|h(?:(?:ou)?rs?)?|d(?:ays?)?))",
            std::regex::icase);
        static const std::map<int, double> kUnits = {{'s', 1}, {'m', 60}, {'h', 3600}, {'d', 86400}};
        double seconds = 0;
        auto rest = text.cbegin();
        for (std::smatch part;
             std::regex_search(rest, text.cend(), part, kPart, std::regex_constants::match_continuous);
             rest = part[0].second) {
          seconds += std::stod(part[1]) * kUnits.at(std::tolower(*part[2].first));
        }
        if (rest != text.cend() || seconds <= 0 || seconds > kYear)
          return fmt::format("\"{}\" is not a time of up to a year, such as 90s, 10m or 1h30m", text);
        text = fmt::to_string(seconds);
        return std::string();
      },
      ""};
}

inline int64_t ParseBytes(const std::string& text, const std::string& flag) {
  double number = 0;
  std::string unit;
  std::istringstream in(text);
  in >> number >> unit;
  unit = CLI::detail::to_lower(unit);
  const size_t power = unit.empty() ? std::string::npos : std::string_view("kmgt").find(unit[0]);
  const double bytes = std::ldexp(number, 10 * static_cast<int>(power + 1));
  if (power == std::string::npos || !std::set<std::string>{"", "b", "i", "ib"}.contains(unit.substr(1)) ||
      !in.eof() || !(bytes >= 1 && bytes < static_cast<double>(kLargest))) {
    throw Error(std::string(kUsageCode), flag, fmt::format("\"{}\" is not a size", text),
                "Write a number and a unit, such as 800M or 1.5G.");
  }
  return static_cast<int64_t>(bytes);
}

}  // namespace boxwright::cli
