#pragma once

#include <functional>
#include <optional>
#include <string>

#include "base/observer.h"
#include "base/stopwatch.h"

namespace boxwright::cli {

// Shows a command's progress and messages on standard error: as a bar on a terminal, else as lines for a log.
class Console final : public Observer {
 public:
  Console(bool is_quiet, std::function<bool()> should_stop);

  void Say(const std::string& message) override;
  void Report(const Findings& findings) override;
  void Show(const Progress& progress) override;
  bool ShouldStop() const override;

  // Removes the bar, so that something else can be printed.
  void Clear();
  // All that were reported.
  const Findings& findings() const { return findings_; }

 private:
  void DrawBar(const Progress& progress, const std::string& text);

  bool is_quiet_;
  std::function<bool()> should_stop_;
  bool is_terminal_;
  bool bar_is_shown_ = false;
  std::optional<Stopwatch> since_shown_;
  Findings findings_;
};

}  // namespace boxwright::cli
