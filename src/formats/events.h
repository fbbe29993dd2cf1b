#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "detection/box.h"
#include "storage/files.h"

namespace boxwright {

// Writes TensorBoard events, each visible at once. Every writer starts a file of its own, so the
// torn last record of a killed run never has anything behind it.
class EventWriter {
 public:
  // Makes the folder if need be.
  explicit EventWriter(const std::string& folder);

  void AddScalar(std::string_view tag, int64_t step, float value);
  void AddImage(std::string_view tag, int64_t step, Size size, std::string_view png_or_jpeg);
  // TensorBoard shows it as Markdown.
  void AddText(std::string_view tag, int64_t step, std::string_view text);

 private:
  AppendWriter file_;
};

}  // namespace boxwright
