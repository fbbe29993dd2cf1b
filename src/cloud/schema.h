#pragma once

#include <map>
#include <string>
#include <string_view>
#include <vector>

// The fields of Vertex AI's CustomJob and of AI Platform's Job.
namespace boxwright::cloud {

// A type is the name of a block or of a choice, a type in brackets for a list of them, or one of these:
// text, count, flag, duration, labels, unread (any value, of which only the presence is kept), and
// output (what the service adds to a job that it describes).
struct Member {
  std::string name;
  std::string_view type;
};

const std::map<std::string_view, std::vector<Member>>& Blocks();
const std::map<std::string_view, std::vector<std::string>>& Choices();

}  // namespace boxwright::cloud
