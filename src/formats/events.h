#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "detection/box.h"
#include "storage/writers.h"

namespace boxwright {

namespace tf {
class Event;
}

// Writes TensorBoard events, each visible as AppendWriter makes it. Every writer starts a file of its own, so
// the torn last record of a killed run never has anything behind it.
class EventWriter {
 public:
  // Makes the folder if need be.
  explicit EventWriter(const std::string& folder);

  void AddScalar(std::string_view tag, int64_t step, float value);
  void AddImage(std::string_view tag, int64_t step, Size size, std::string_view png_or_jpeg);
  // TensorBoard shows it as Markdown.
  // Returns once readers see all of it. In a bucket that otherwise takes a second.
  void Flush() { file_.Flush(); }

 private:
  void Start();
  void Append(tf::Event& event);

  std::string folder_;
  int files_ = 0;
  AppendWriter file_;
};

}  // namespace boxwright
