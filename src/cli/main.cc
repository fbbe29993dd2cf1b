#include <string>
#include <vector>

#include "cli/commands.h"

int main(int argc, char** argv) {
  return boxwright::cli::RunCommand(std::vector<std::string>(argv + 1, argv + argc));
}
