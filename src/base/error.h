#pragma once

#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace boxwright {

enum class Severity { kError, kWarning, kAdvice };

std::string_view Name(Severity severity);

// Something the user should know about their job.
struct Finding {
  Severity severity = Severity::kError;
  std::string code;     // Stable, in kebab-case: "record-checksum".
  std::string where;    // "pipeline.config:12:5" or "train.record, record 7".
  std::string message;  // The cause.
  std::string fix;

  bool operator==(const Finding&) const = default;
};

using Findings = std::vector<Finding>;

// "error: WHERE: MESSAGE [CODE]", with the fix on a second line.
std::string ToString(const Finding& finding);

// A failure that the user can act on. Faults in our own code are std::logic_error.
class Error : public std::runtime_error {
 public:
  Error(std::string code, std::string where, std::string message, std::string fix);
  explicit Error(Findings findings);

  const Findings& findings() const { return findings_; }

 private:
  Findings findings_;
};

// Throws all the findings, warnings included, if any of them is an error.
void ThrowIfErrors(const Findings& findings);

// Guards an invariant of our own code, in release builds too.
inline void Require(bool condition, std::string_view what) {
  if (!condition) throw std::logic_error(std::string(what));
}

}  // namespace boxwright
