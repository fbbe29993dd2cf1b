#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace boxwright {

// How the model of one resolved config differs from another's, in all but what is done to its finished
// boxes: "modified: ssd.box_coder.faster_rcnn_box_coder.y_scale: 10 -> 5".
std::vector<std::string> ModelChanges(std::string_view before, std::string_view after);

// A resolved config in which each value that is one of the keys has become what that key maps to.
std::string WithTextsReplaced(std::string_view config,
                              const std::map<std::string, std::string>& replacements);

}  // namespace boxwright
