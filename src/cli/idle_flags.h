#pragma once

#include <fmt/format.h>

#include <CLI/CLI.hpp>
#include <initializer_list>
#include <string>
#include <string_view>

#include "base/error.h"

// Flags that are accepted so that the original's command lines work, and what the user is told of them.
namespace boxwright::cli {

inline constexpr const char* kOriginalsFlags = "The original's other flags";
inline const std::string kNoEffect = "No effect";

inline void AddLoggingFlags(CLI::App& app) {
  app.add_flag("--alsologtostderr,--logtostderr", "Messages always go there")->group(kOriginalsFlags);
}

struct FlagJudge {
  const CLI::App& typed;
  Findings& findings;

  void Idle(bool is_idle, std::initializer_list<const char*> names, std::string_view reason) const {
    for (const char* name : names) {
      const CLI::Option* option = typed.get_option_no_throw(name);
      if (!is_idle || option == nullptr || option->count() == 0) continue;
      findings.push_back({Severity::kAdvice, "flag-no-effect", name, fmt::format("has no effect: {}", reason),
                          "Leave it out."});
    }
  }

  void NotBuilt(bool is_given, const char* flag, std::string_view what,
                const char* fix = "Leave it out.") const {
    if (is_given)
      findings.push_back(
          {Severity::kError, "flag-not-built", flag, fmt::format("{} is not built in Boxwright", what), fix});
  }
};

}  // namespace boxwright::cli
