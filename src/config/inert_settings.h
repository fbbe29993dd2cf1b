#pragma once

#include <span>
#include <string_view>

namespace boxwright::config {

// Settings that are accepted, though they have no effect if nothing reads them.
struct InertSetting {
  std::string_view fields;  // "Message.field", with spaces between several.
  std::string_view reason;
  // If there is one, the user expects an effect that they will not get, and is warned.
  std::string_view fix;
  // Users lower these when the original runs out of memory, so they get advice of their own.
  bool sizes_queues = false;
};

std::span<const InertSetting> InertSettings();
// Null if `field`, as "Message.field", is not one of them.
const InertSetting* FindInertSetting(std::string_view field);

// For masks or keypoints.
bool AsksForOtherTask(std::string_view field, std::string_view value);
inline constexpr const char* kBoxesAlone =
    "Boxwright predicts no masks or keypoints. To train the boxes alone, remove it.";

}  // namespace boxwright::config
