#include "config/proofreading/doubts.h"

#include <algorithm>

#include "config/proofreading/homes.h"

namespace boxwright::config {

bool Doubts::Touch(std::string_view path) const {
  return std::ranges::any_of(doubts_, [&](const Doubt& doubt) { return IsWithin(doubt.path, path); });
}

bool Doubts::Explain(std::string_view path, std::string_view cause) const {
  return Touch(path) || std::ranges::any_of(doubts_, [&](const Doubt& doubt) {
           if (cause.starts_with("is missing")) return IsWithin(path, doubt.path);
           // A fault of two settings that are at odds names the other one.
           const std::string name = " " + doubt.path.substr(doubt.path.rfind('.') + 1) + " ";
           return doubt.is_field && name.contains('_') && cause.contains(name);
         });
}

}  // namespace boxwright::config
