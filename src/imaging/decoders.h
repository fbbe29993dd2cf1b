#pragma once

#include <string_view>

#include "imaging/image.h"

// The formats behind imaging/codec.h. DecodeRegion has checked the size before a decoder runs.

namespace boxwright {

[[noreturn]] void ThrowCorruptImage(std::string_view where, std::string_view format, std::string_view cause);

// Row `y` of an image that is being filled from the top. Memory is touched only as rows arrive, so a
// header that promises more than the file holds costs little.
uint8_t* GrowToRow(Image& image, int y);

Size ReadJpegSize(std::string_view encoded, std::string_view where);
Rect DecodeJpeg(std::string_view encoded, std::string_view where, const Rect& wanted, Image& image);

Size ReadPngSize(std::string_view encoded, std::string_view where);
Rect DecodePng(std::string_view encoded, std::string_view where, const Rect& wanted, Image& image);

Size ReadBmpSize(std::string_view encoded, std::string_view where);
Rect DecodeBmp(std::string_view encoded, std::string_view where, const Rect& wanted, Image& image);

Size ReadGifSize(std::string_view encoded, std::string_view where);
Rect DecodeGif(std::string_view encoded, std::string_view where, const Rect& wanted, Image& image);

}  // namespace boxwright
