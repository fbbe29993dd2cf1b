#pragma once

namespace boxwright::exporting {

// What an exported model is given: the original's --input_type.
enum class InputType { kImage, kFloatImage, kEncodedImage, kExample };

}  // namespace boxwright::exporting
