#pragma once

#include <string>

#include "base/observer.h"

namespace boxwright::testing {

// Keeps all that it is told, as text.
class Listener final : public Observer {
 public:
  void Say(const std::string& message) override { text_ += message + "\n"; }
  void Report(const Findings& findings) override {
    for (const Finding& finding : findings) Say(ToString(finding));
  }
  void Show(const Progress&) override {}
  bool ShouldStop() const override { return false; }

  const std::string& text() const { return text_; }

 private:
  std::string text_;
};

}  // namespace boxwright::testing
