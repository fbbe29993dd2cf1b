#pragma once

#include <string_view>

#include "imaging/image.h"

namespace boxwright {

// The EXIF orientation of a JPEG file, 1 to 8. It is 1, upright, if the file states no valid one.
int ReadExifOrientation(std::string_view encoded);

// The picture as a photo viewer shows it: DecodeImage, then turned by its EXIF orientation.
Image DecodeUpright(std::string_view encoded, std::string_view where);

}  // namespace boxwright
