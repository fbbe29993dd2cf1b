#include "base/error.h"

#include <algorithm>
#include <utility>

#include "base/tally.h"

namespace boxwright {
namespace {

std::string Join(const Findings& findings) {
  std::string text;
  for (const Finding& finding : findings) text += (text.empty() ? "" : "\n") + ToString(finding);
  return text;
}

}  // namespace

std::string_view Name(Severity severity) {
  if (severity == Severity::kError) return "error";
  return severity == Severity::kWarning ? "warning" : "advice";
}

std::string ToString(const Finding& finding) {
  std::string text = std::string(Name(finding.severity)) + ": ";
  if (!finding.where.empty()) text += finding.where + ": ";
  // The lines after a message's first are further examples.
  const size_t line_end = std::min(finding.message.find('\n'), finding.message.size());
  text += finding.message.substr(0, line_end) + " [" + finding.code + "]" + finding.message.substr(line_end);
  if (!finding.fix.empty()) text += "\n  fix: " + finding.fix;
  return text;
}

Error::Error(std::string code, std::string where, std::string message, std::string fix)
    : Error(Findings{
          {Severity::kError, std::move(code), std::move(where), std::move(message), std::move(fix)}}) {}

Error::Error(Findings findings) : std::runtime_error(Join(findings)), findings_(std::move(findings)) {}

void ThrowIfErrors(const Findings& findings) {
  if (HasErrors(findings)) throw Error(findings);
}

}  // namespace boxwright
