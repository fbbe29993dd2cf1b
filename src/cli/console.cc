#include "cli/console.h"

#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <indicators/progress_bar.hpp>
#include <indicators/terminal_size.hpp>
#include <iostream>
#include <sstream>

#include "base/text.h"
#include "cli/text.h"
#include "storage/system/environment.h"

namespace boxwright::cli {
namespace {

constexpr double kSecondsBetweenBars = 0.1;
constexpr double kSecondsBetweenLines = 10;

std::string Describe(const Progress& progress) {
  std::string text = fmt::format("{} {}", progress.activity, progress.done);
  if (progress.total > 0) text += fmt::format("/{}", progress.total);
  if (!progress.detail.empty()) text += ", " + progress.detail;
  if (progress.done < progress.total) {
    text += fmt::format(
        ", {} left",
        Duration(std::round(progress.seconds_each * static_cast<double>(progress.total - progress.done))));
  }
  return text;
}

// A job's paths are made absolute, but people know them from where they stand.
std::string WithRelativePaths(std::string text) {
  std::error_code gone;
  const std::string folder = " " + std::filesystem::current_path(gone).string() + "/";
  for (size_t at = text.find(folder); !gone && at != std::string::npos; at = text.find(folder, at + 1))
    text.replace(at, folder.size(), " ");
  return text;
}

}  // namespace

Console::Console(bool is_quiet, std::function<bool()> should_stop)
    : is_quiet_(is_quiet),
      should_stop_(std::move(should_stop)),
      is_terminal_(!is_quiet && isatty(STDERR_FILENO) != 0 && FirstSetting({"TERM"}) != "dumb") {}

void Console::Say(const std::string& message) {
  Clear();
  if (!is_quiet_) std::cerr << Printable(message) + "\n";
}

void Console::Report(const Findings& findings) {
  for (const Finding& finding : findings) {
    if (std::ranges::contains(findings_, finding)) continue;
    findings_.push_back(finding);
    Say(WithRelativePaths(ToString(finding)));
  }
}

void Console::Show(const Progress& progress) {
  const double pause = is_terminal_ ? kSecondsBetweenBars : kSecondsBetweenLines;
  const bool is_last = progress.done == progress.total;
  if (since_shown_ && since_shown_->Seconds() < pause && !is_last) return;
  since_shown_.emplace();
  if (is_terminal_ && !is_last) {
    DrawBar(progress, Describe(progress));
  } else {
    Say(Describe(progress));
  }
}

bool Console::ShouldStop() const { return should_stop_(); }

void Console::Clear() {
  if (std::exchange(bar_is_shown_, false)) std::cerr << "\r\033[K";
}

void Console::DrawBar(const Progress& progress, const std::string& text) {
  namespace option = indicators::option;
  std::ostringstream line;
  indicators::ProgressBar bar(option::BarWidth{20}, option::PostfixText{text}, option::Stream{line},
                              option::MaxProgress{static_cast<size_t>(std::max<int64_t>(progress.total, 1))});
  bar.set_progress(progress.total > 0 ? progress.done : 0);
  // With wrapping off, a narrow terminal cuts the line, and the next one still replaces it.
  std::cerr << "\r\033[K\033[?7l" + line.str() + "\033[?7h";
  bar_is_shown_ = true;
}

}  // namespace boxwright::cli
