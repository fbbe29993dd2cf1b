#pragma once

#include <iostream>

#include "base/observer.h"

namespace boxwright::parity {

class Printer final : public Observer {
 public:
  void Say(const std::string& line) override { std::cerr << line << '\n'; }
  void Report(const Findings& findings) override {
    for (const Finding& finding : findings) Say(ToString(finding));
  }
  void Show(const Progress&) override {}
  bool ShouldStop() const override { return false; }
};

}  // namespace boxwright::parity
