#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "imaging/image.h"

namespace boxwright {

// A larger picture is refused before any memory is taken for it.
inline constexpr int64_t kMaxImagePixels = int64_t{1} << 28;
inline constexpr int kMaxImageSide = 1 << 17;

// These read JPEG, PNG, BMP and GIF, told apart by content, to the pixels that TensorFlow gives.
// `where` names the picture in the errors image-format, image-corrupt and image-too-large.

// Reads the header alone.
Size ReadImageSize(std::string_view encoded, std::string_view where);
// Ignores the EXIF orientation, as the original does with records.
Image DecodeImage(std::string_view encoded, std::string_view where);
// Decodes a part of the picture that holds `wanted` into `image`, whose memory is reused, and
// returns which part it is. The pixels within `wanted` are those of DecodeImage.
Rect DecodeRegion(std::string_view encoded, std::string_view where, const Rect& wanted, Image& image);

std::string EncodePng(const Image& image);
std::string EncodeJpeg(const Image& image, int quality = 90);

}  // namespace boxwright
