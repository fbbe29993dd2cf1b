#include "engine/freezing.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

namespace boxwright {
namespace {

std::vector<bool> Matching(const std::vector<NamePattern>& patterns, const Network& network,
                           Findings& findings) {
  const std::vector<Variable>& variables = network.graph.variables();
  std::vector<bool> matching(variables.size());
  for (const NamePattern& pattern : patterns) {
    const std::regex expression(pattern.text);
    bool used = false;
    for (size_t id = 0; id < variables.size(); ++id) {
      for (const std::string& name :
           {network.origins[id].tf1_name, variables[id].label, variables[id].path}) {
        if (std::regex_search(name, expression, std::regex_constants::match_continuous))
          matching[id] = used = true;
      }
    }
    if (used) continue;
    findings.push_back({Severity::kWarning, "freeze-no-match", pattern.where,
                        fmt::format("\"{}\" matches no variable", pattern.text),
                        fmt::format("Match the start of names such as {}, {} or {}.",
                                    network.origins[0].tf1_name, variables[0].label, variables[0].path)});
  }
  return matching;
}

}  // namespace

Findings FreezeVariables(const TrainSettings& settings, Detector& detector) {
  Findings findings;
  const std::vector<bool> frozen = Matching(settings.freeze_variables, detector.network(), findings);
  const std::vector<bool> updated =
      Matching(settings.update_trainable_variables, detector.network(), findings);
  for (VariableId id = 0; id < std::ssize(frozen); ++id) {
    if (frozen[id] || (!settings.update_trainable_variables.empty() && !updated[id])) detector.Freeze(id);
  }
  if (std::ranges::count(detector.graph().variables(), Variable::Role::kTrained, &Variable::role) == 0) {
    const auto& patterns =
        settings.freeze_variables.empty() ? settings.update_trainable_variables : settings.freeze_variables;
    findings.push_back({Severity::kError, "freeze-everything", patterns.front().where,
                        "every variable is frozen", "Leave at least the heads to be trained."});
  }
  ThrowIfErrors(findings);
  return findings;
}

}  // namespace boxwright
