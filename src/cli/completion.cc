#include "cli/completion.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <ranges>

namespace boxwright::cli {
namespace {

constexpr const char* kBash = R"sh(_boxwright() {{
  local choices= word=${{COMP_WORDS[COMP_CWORD]}}
  if ((COMP_CWORD == 1)); then
    choices="{}"
  elif [[ $word == -* ]]; then
    case ${{COMP_WORDS[1]}} in
{}    esac
  fi
  COMPREPLY=($(compgen -W "$choices" -- "$word"))
}}
complete -o default -F _boxwright boxwright
)sh";

}  // namespace

std::string CompletionScript(const std::string& shell,
                             const std::map<std::string, std::vector<std::string>>& flags) {
  const std::string commands = fmt::to_string(fmt::join(std::views::keys(flags), " "));
  std::string lines;
  if (shell == "fish") {
    for (const auto& [command, names] : flags) {
      for (const std::string& name : names)
        lines += fmt::format("complete -c boxwright -n '__fish_seen_subcommand_from {}' -l {}\n", command,
                             name.substr(2));
    }
    return fmt::format("complete -c boxwright -f -n __fish_use_subcommand -a '{}'\n{}", commands, lines);
  }
  for (const auto& [command, names] : flags)
    lines += fmt::format("      {}) choices=\"{}\" ;;\n", command, fmt::join(names, " "));
  return (shell == "zsh" ? "autoload -U bashcompinit && bashcompinit\n" : "") +
         fmt::format(fmt::runtime(kBash), commands, lines);
}

}  // namespace boxwright::cli
