#include "imaging/codec.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/pages.h"
#include "imaging/decoders.h"

namespace boxwright {
namespace {

using namespace std::string_view_literals;

// Smaller photos are always decoded to the pixels that TensorFlow gives.
constexpr int64_t kMostPixelsNeverReduced = int64_t{1} << 22;
constexpr int kMaxReduction = 8;
constexpr int64_t kDecodingBytes = int64_t{96} << 20;

struct Format {
  std::string_view name;
  size_t offset;
  std::string_view signature;
  decltype(&ReadPngHeader) read_header = nullptr;  // Null for formats that are known only to be refused.
  decltype(&DecodePng) decode_whole = nullptr;     // Null for JPEG, which is decoded by regions.
};

constexpr std::array kFormats = {
    Format{"JPEG", 0, "\xFF\xD8\xFF", ReadJpegHeader},
    Format{"PNG", 0, "\x89PNG\r\n\x1A\n", ReadPngHeader, DecodePng},
    Format{"BMP", 0, "BM", ReadBmpHeader, DecodeBmp},
    Format{"GIF", 0, "GIF8", ReadGifHeader, DecodeGif},
    Format{"WebP", 8, "WEBP"},
    Format{"TIFF", 0, "II*\0"sv},
    Format{"TIFF", 0, "MM\0*"sv},
    Format{"AVIF", 4, "ftypavi"},
    Format{"HEIC", 4, "ftyphei"},
    Format{"HEIC", 4, "ftypmif1"},
    Format{"HEIC", 4, "ftyphev"},
    Format{"JPEG 2000", 4, "jP  "},
    Format{"JPEG XL", 4, "JXL "},
    Format{"JPEG XL", 0, "\xFF\x0A"},
    Format{"DICOM", 128, "DICM"},
    Format{"PDF", 0, "%PDF"},
    Format{"Photoshop", 0, "8BPS"},
    Format{"NumPy", 0, "\x93NUMPY"},
    Format{"Base64 text", 0, "/9j/"},
    Format{"Base64 text", 0, "iVBORw0KGg"},
    Format{"Base64 text", 0, "data:image/"},
    Format{"Git LFS pointer", 0, "version https://git-lfs"},
};

std::string DescribeUnknown(std::string_view bytes) {
  if (bytes.empty()) return "the image is empty";
  std::string start(bytes.substr(0, 256));
  std::ranges::transform(start, start.begin(), [](unsigned char c) { return std::tolower(c); });
  const auto has = [&](std::string_view text) { return start.contains(text); };
  if (has("<html") || has("<!doctype html")) return "the bytes are an HTML page, not an image";
  if (has("<svg")) return "the image is in SVG format, which cannot be read";
  if (has("<?xml")) return "the bytes are an XML document, not an image";
  return "the bytes are not an image of a known format; they may be raw pixels";
}

const Format& Identify(std::string_view encoded, std::string_view where) {
  std::string cause;
  for (const Format& format : kFormats) {
    if (encoded.size() < format.offset || !encoded.substr(format.offset).starts_with(format.signature)) {
      continue;
    }
    if (format.read_header != nullptr) return format;
    cause = fmt::format("the image is in {} format, which cannot be read", format.name);
    break;
  }
  throw Error("image-format", std::string(where), cause.empty() ? DescribeUnknown(encoded) : cause,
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
  if (const size_t bytes = row_bytes * image.size.height; image.rgb.capacity() < bytes) {
    image.rgb.reserve(bytes);
    PreferHugePages(image.rgb.data(), bytes);
  }
  if (image.rgb.size() < row_bytes * (y + 1)) image.rgb.resize(row_bytes * (y + 1));
  return image.at(y, 0);
}

Size ReadImageSize(std::string_view encoded, std::string_view where) {
  const Format& format = Identify(encoded, where);
  const Size size = format.read_header(encoded, where).size;
  if (size.height <= 0 || size.width <= 0) ThrowCorruptImage(where, format.name, "it has no pixels");
  if (Pixels(size) > kMaxImagePixels || std::max(size.height, size.width) > kMaxImageSide) {
    throw Error("image-too-large", std::string(where),
                fmt::format("the image is {} wide and {} high; the limits are {} pixels a side and {} in all",
                            size.width, size.height, kMaxImageSide, kMaxImagePixels),
                "Scale the photo down, or cut it into tiles.");
  }
  return size;
}

int ReductionFor(std::string_view encoded, std::string_view where, float shrink) {
  if (Identify(encoded, where).decode_whole != nullptr ||
      Pixels(ReadImageSize(encoded, where)) <= kMostPixelsNeverReduced)
    return 1;
  int reduction = kMaxReduction;
  while (reduction > 1 && static_cast<float>(2 * reduction) > shrink) reduction /= 2;
  return reduction;
}

float ShrinkOf(Size from, Size to) {
  return std::min(static_cast<float>(from.height) / static_cast<float>(to.height),
                  static_cast<float>(from.width) / static_cast<float>(to.width));
}

Size Reduced(Size size, int reduction) {
  return {static_cast<int>(DivideUp(size.height, reduction)),
          static_cast<int>(DivideUp(size.width, reduction))};
}

Rect DecodeRegion(std::string_view encoded, std::string_view where, const Rect& wanted, Image& image,
                  int reduction) {
  Rect decoded = Whole(Reduced(ReadImageSize(encoded, where), reduction));
  Require(!wanted.empty() && Intersection(wanted, decoded) == wanted, "the region lies outside the image");
  if (const auto decode_whole = Identify(encoded, where).decode_whole) {
    Require(reduction == 1, "only JPEG files can be reduced");
    decode_whole(encoded, where, &image);
  } else {
    decoded = DecodeJpeg(encoded, where, wanted, reduction, image);
  }
  image.rgb.resize(Pixels(image.size) * 3);
  return decoded;
}

Image DecodeImage(std::string_view encoded, std::string_view where) {
  const Size size = ReadImageSize(encoded, where);
  const ByteGate::Lease lease(DecodingGate(), BytesToDecode(encoded, where, Pixels(size)));
  Image image;
  DecodeRegion(encoded, where, Whole(size), image);
  return image;
}

Size VerifyImage(std::string_view encoded, std::string_view where) {
  const Size size = ReadImageSize(encoded, where);
  const Format& format = Identify(encoded, where);
  const Size smallest = Reduced(size, kMaxReduction);
  const ByteGate::Lease lease(DecodingGate(),
                              format.read_header(encoded, where).working_bytes + Pixels(smallest) * 3);
  if (format.decode_whole != nullptr) {
    format.decode_whole(encoded, where, nullptr);
  } else {
    Image image;
    DecodeJpeg(encoded, where, Whole(smallest), kMaxReduction, image);
  }
  return size;
}

int64_t BytesToDecode(std::string_view encoded, std::string_view where, int64_t pixels) {
  const Format& format = Identify(encoded, where);
  const ImageHeader header = format.read_header(encoded, where);
  return header.working_bytes + 3 * (format.decode_whole != nullptr ? Pixels(header.size) : pixels);
}

int64_t BytesToShrink(std::string_view encoded, std::string_view where, float shrink) {
  const Size reduced = Reduced(ReadImageSize(encoded, where), ReductionFor(encoded, where, shrink));
  return BytesToDecode(encoded, where, Pixels(reduced));
}

ByteGate& DecodingGate() {
  static ByteGate gate(kDecodingBytes);
  return gate;
}

}  // namespace boxwright
