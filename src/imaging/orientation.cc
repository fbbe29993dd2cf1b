#include "imaging/orientation.h"

#include <cstdint>

#include "imaging/codec.h"
#include "imaging/lazy_image.h"

namespace boxwright {
namespace {

using namespace std::string_view_literals;

constexpr int kUpright = 1;

// 0 if it lies beyond the end.
size_t Number(std::string_view bytes, size_t offset, size_t count, bool big_endian = true) {
  if (offset + count > bytes.size()) return 0;
  size_t value = 0;
  for (size_t i = 0; i < count; ++i) {
    value = value << 8 | static_cast<uint8_t>(bytes[offset + (big_endian ? i : count - 1 - i)]);
  }
  return value;
}

// The TIFF structure within a JPEG's EXIF segment; empty if there is none.
std::string_view FindExif(std::string_view jpeg) {
  constexpr size_t kApp1 = 0xFFE1;
  constexpr size_t kStartOfScan = 0xFFDA;
  constexpr auto kSignature = "Exif\0\0"sv;
  if (!jpeg.starts_with("\xFF\xD8")) return {};
  for (size_t at = 2; at + 4 <= jpeg.size();) {
    const size_t marker = Number(jpeg, at, 2);
    if (marker == 0xFFFF) {  // A filler byte.
      ++at;
      continue;
    }
    const size_t length = Number(jpeg, at + 2, 2);
    if (marker < 0xFF00 || marker == kStartOfScan || length < 2) break;
    const std::string_view body = jpeg.substr(at + 4, length - 2);
    if (marker == kApp1 && body.starts_with(kSignature)) return body.substr(kSignature.size());
    at += 2 + length;
  }
  return {};
}

}  // namespace

int ReadExifOrientation(std::string_view encoded) {
  constexpr size_t kOrientationTag = 0x0112;
  constexpr size_t kEntryBytes = 12;
  const std::string_view tiff = FindExif(encoded);
  const bool big_endian = tiff.starts_with("MM");
  const size_t directory = Number(tiff, 4, 4, big_endian);
  const size_t entries = Number(tiff, directory, 2, big_endian);
  for (size_t i = 0; i < entries; ++i) {
    const size_t entry = directory + 2 + i * kEntryBytes;
    if (Number(tiff, entry, 2, big_endian) != kOrientationTag) continue;
    const auto value = static_cast<int>(Number(tiff, entry + 8, 2, big_endian));
    return value >= 1 && value <= 8 ? value : kUpright;
  }
  return kUpright;
}

Image DecodeUpright(std::string_view encoded, std::string_view where) {
  Image stored = DecodeImage(encoded, where);
  const int orientation = ReadExifOrientation(encoded);
  if (orientation == kUpright) return stored;
  LazyImage view(stored);
  if (orientation >= 5) view.Transpose();
  const int mirroring = (orientation - 1) % 4;
  if (mirroring == 1 || mirroring == 2) view.FlipHorizontally();
  if (mirroring >= 2) view.FlipVertically();
  return view.ToImage();
}

}  // namespace boxwright
