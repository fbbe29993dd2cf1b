#include "imaging/codec.h"

#include <fmt/format.h>

#include <array>

#include "base/error.h"
#include "imaging/decoders.h"

namespace boxwright {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view name;
  size_t offset;
  std::string_view signature;
  decltype(&ReadJpegSize) read_size = nullptr;  // Null for formats that are known only to be refused.
  decltype(&DecodeJpeg) decode = nullptr;
};

constexpr std::array kFormats = {
    Format{"JPEG", 0, "\xFF\xD8\xFF", ReadJpegSize, DecodeJpeg},
    Format{"PNG", 0, "\x89PNG\r\n\x1A\n", ReadPngSize, DecodePng},
    Format{"BMP", 0, "BM", ReadBmpSize, DecodeBmp},
    Format{"GIF", 0, "GIF8", ReadGifSize, DecodeGif},
    Format{"WebP", 8, "WEBP"},
    Format{"TIFF", 0, "II*\0"sv},
    Format{"TIFF", 0, "MM\0*"sv},
    Format{"AVIF", 4, "ftypavi"},
    Format{"HEIC", 4, "ftyphei"},
    Format{"HEIC", 4, "ftypmif1"},
    Format{"JPEG 2000", 4, "jP  "},
    Format{"JPEG XL", 4, "JXL "},
    Format{"JPEG XL", 0, "\xFF\x0A"},
    Format{"DICOM", 128, "DICM"},
    Format{"PDF", 0, "%PDF"},
};

const Format& Identify(std::string_view encoded, std::string_view where) {
  std::string cause = encoded.empty() ? "the image is empty" : "the bytes are not an image of a known format";
  for (const Format& format : kFormats) {
    if (encoded.size() < format.offset || !encoded.substr(format.offset).starts_with(format.signature)) {
      continue;
    }
    if (format.decode != nullptr) return format;
    cause = fmt::format("the image is in {} format, which cannot be read", format.name);
    break;
  }
  throw Error("image-format", std::string(where), cause,
              "Save the photo as JPEG or PNG. Changing the name of the file is not enough.");
}

}  // namespace

void ThrowCorruptImage(std::string_view where, std::string_view format, std::string_view cause) {
  throw Error("image-corrupt", std::string(where),
              fmt::format("the {} image cannot be read: {}", format, cause),
              "Replace the photo with a whole copy, or leave it out.");
}

uint8_t* GrowToRow(Image& image, int y) {
  const size_t row_bytes = static_cast<size_t>(image.size.width) * 3;
  image.rgb.reserve(row_bytes * image.size.height);
  if (image.rgb.size() < row_bytes * (y + 1)) image.rgb.resize(row_bytes * (y + 1));
  return image.at(y, 0);
}

Size ReadImageSize(std::string_view encoded, std::string_view where) {
  const Format& format = Identify(encoded, where);
  const Size size = format.read_size(encoded, where);
  if (size.height <= 0 || size.width <= 0) ThrowCorruptImage(where, format.name, "it has no pixels");
  if (Pixels(size) > kMaxImagePixels || std::max(size.height, size.width) > kMaxImageSide) {
    throw Error("image-too-large", std::string(where),
                fmt::format("the image is {} wide and {} high; the limits are {} pixels a side and {} in all",
                            size.width, size.height, kMaxImageSide, kMaxImagePixels),
                "Scale the photo down, or cut it into tiles.");
  }
  return size;
}

Rect DecodeRegion(std::string_view encoded, std::string_view where, const Rect& wanted, Image& image) {
  const Rect whole = Whole(ReadImageSize(encoded, where));
  Require(!wanted.empty() && Intersection(wanted, whole) == wanted, "the region lies outside the image");
  const Rect decoded = Identify(encoded, where).decode(encoded, where, wanted, image);
  image.rgb.resize(Pixels(image.size) * 3);
  return decoded;
}

Image DecodeImage(std::string_view encoded, std::string_view where) {
  Image image;
  DecodeRegion(encoded, where, Whole(ReadImageSize(encoded, where)), image);
  return image;
}

}  // namespace boxwright
