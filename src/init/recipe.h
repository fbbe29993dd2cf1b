#pragma once

#include <string>
#include <vector>

#include "init/models.h"
#include "init/portrait.h"

namespace boxwright {

// What there is to train with.
struct Means {
  double seconds = 0;
  double peak = 0;  // The processor's operations a second.
  bool has_weights = true;
  int64_t held_photos = 0;
};

struct Recipe {
  // In pixels of the input.
  struct Anchors {
    double smallest = 0;
    double largest = 0;
    std::vector<double> shapes;  // Width over height.
  };

  // Each is a sentence, for the terminal and for the config.
  struct Reasons {
    std::string model, weights, size, anchors, augmentation, schedule;
  };

  ModelChoice model;
  bool has_weights = true;
  Size size;
  Anchors anchors;
  bool mirrors = true;
  int64_t most_boxes = 0;
  int batch = 0;
  double rate = 0;
  int64_t steps = 0;
  int64_t eval_every_n = 0;
  Reasons why;
};

Recipe ChooseRecipe(const ModelChoice& model, const Portrait& data, const Means& means);

}  // namespace boxwright
