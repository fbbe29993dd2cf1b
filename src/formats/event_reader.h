#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <set>
#include <string>
#include <string_view>

namespace boxwright {

// Follows the scalars in a folder of TensorBoard events, whether TensorFlow wrote them or an EventWriter.
class EventReader {
 public:
  using Take = std::function<void(std::string_view tag, int64_t step, float value)>;

  explicit EventReader(std::string folder) : folder_(std::move(folder)) {}

  // Gives what has been added since the last call, file by file in the order of their names. Pictures are
  // stepped over, unread. A file ends at a torn or damaged record, and a missing folder is empty.
  // Returns false if it ran out of time; the next call goes on from there.
  bool ReadMore(double most_seconds, const Take& take);

 private:
  std::string folder_;
  std::map<std::string, int64_t> offsets_;  // Of each file's next record.
  std::set<std::string> finished_;          // In a bucket, even opening a file takes long.
};

}  // namespace boxwright
