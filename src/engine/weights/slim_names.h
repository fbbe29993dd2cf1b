#pragma once

#include <string>

#include "models/network.h"

namespace boxwright {

// A backbone variable's name in slim's classifier: "resnet_v1_50/conv1/weights".
inline std::string SlimClassifierName(const Origin& origin) {
  return origin.tf1_name.substr(origin.tf1_name.find('/') + 1);
}

}  // namespace boxwright
