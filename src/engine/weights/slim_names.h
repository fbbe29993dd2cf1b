#pragma once

#include <string>

#include "models/network.h"

namespace boxwright {

// A backbone variable's name in slim's classifier: "resnet_v1_50/conv1/weights".
inline std::string SlimClassifierName(const Origin& origin) {
  // A classifier has the two runs of blocks of the first stage before this one.
  constexpr std::string_view kRenumbered = "SecondStageFeatureExtractor/InceptionResnetV2/Repeat/";
  const std::string& name = origin.tf1_name;
  if (name.starts_with(kRenumbered)) return "InceptionResnetV2/Repeat_2/" + name.substr(kRenumbered.size());
  return name.substr(name.find('/') + 1);
}

}  // namespace boxwright
