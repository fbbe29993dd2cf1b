#include "base/tally.h"

#include <fmt/format.h>

#include <algorithm>
#include <utility>

namespace boxwright {
namespace {

constexpr size_t kExamples = 5;
// The subjects of a code beyond these are counted together.
constexpr int kMaxSubjects = 20;

}  // namespace

bool HasErrors(const Findings& findings) {
  return std::ranges::contains(findings, Severity::kError, &Finding::severity);
}

void Append(const Findings& more, Findings& findings) {
  findings.insert(findings.end(), more.begin(), more.end());
}

Tally::Kind& Tally::KindOf(const Finding& finding, std::string subject) {
  int subjects = 0;
  for (Kind& kind : kinds_) {
    const Finding& first = kind.examples.front();
    if (first.code != finding.code || first.severity != finding.severity) continue;
    if (kind.subject == subject || ++subjects > kMaxSubjects) return kind;
  }
  return kinds_.emplace_back(Kind{std::move(subject)});
}

void Tally::Add(Finding finding, std::string subject) {
  Kind& kind = KindOf(finding, std::move(subject));
  ++kind.count;
  if (kind.examples.size() < kExamples) kind.examples.push_back(std::move(finding));
}

void Tally::Add(const Tally& later) {
  for (const Kind& kind : later.kinds_) {
    for (const Finding& example : kind.examples) Add(example, kind.subject);
    KindOf(kind.examples.front(), kind.subject).count += kind.count - std::ssize(kind.examples);
  }
}

bool Tally::HasErrors() const {
  return std::ranges::any_of(kinds_,
                             [](const Kind& kind) { return kind.examples[0].severity == Severity::kError; });
}

Findings Tally::Grouped(const std::function<void(Finding&, const std::string& subject)>& amend) const {
  Findings findings;
  for (const Kind& kind : kinds_) {
    Finding& finding = findings.emplace_back(kind.examples.front());
    if (amend) amend(finding, kind.subject);
    if (kind.count == 1) continue;
    finding.message += fmt::format("\n  {} like this in all{}:", kind.count,
                                   kind.count > std::ssize(kind.examples) ? ", among them" : "; the others");
    for (size_t i = 1; i < kind.examples.size(); ++i) {
      const Finding& other = kind.examples[i];
      finding.message += "\n    " + other.where;
      if (other.message != kind.examples.front().message) finding.message += ": " + other.message;
    }
  }
  return findings;
}

}  // namespace boxwright
