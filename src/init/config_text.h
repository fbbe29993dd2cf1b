#pragma once

#include <string>

#include "init/recipe.h"

namespace boxwright {

struct JobFiles {
  std::string label_map;
  std::string train;
  std::string eval;
};

// A pipeline.config, with the recipe's reasons as its comments.
std::string ConfigText(const Recipe& recipe, int num_classes, const JobFiles& files);

}  // namespace boxwright
