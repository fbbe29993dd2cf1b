#include "imaging/drawing.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <ranges>

#include "base/error.h"
#include "imaging/gd_image.h"
// These need gd.h before them.
#include <gdfontg.h>
#include <gdfontmb.h>
#include <gdfontt.h>

namespace boxwright {
namespace {

using Rgb = std::array<uint8_t, 3>;

constexpr size_t kMaxLabelLetters = 48;
// All are light, so that black letters can be read on them.
constexpr std::array<Rgb, 10> kPalette = {{{255, 214, 0},
                                           {0, 229, 255},
                                           {255, 110, 199},
                                           {118, 255, 3},
                                           {255, 145, 0},
                                           {179, 157, 255},
                                           {29, 233, 182},
                                           {255, 112, 102},
                                           {130, 177, 255},
                                           {238, 238, 238}}};

// libgd's fonts are in ISO 8859-2. These are its letters from 0xA0 on.
constexpr std::u32string_view kUpperHalf =
    U"\u00A0Ą˘Ł¤ĽŚ§¨ŠŞŤŹ\u00ADŽŻ°ą˛ł´ľśˇ¸šşťź˝žż"
    U"ŔÁÂĂÄĹĆÇČÉĘËĚÍÎĎĐŃŇÓÔŐÖ×ŘŮÚŰÜÝŢß"
    U"ŕáâăäĺćçčéęëěíîďđńňóôőö÷řůúűüýţ˙";
static_assert(kUpperHalf.size() == 0x60);

// The label in the fonts' encoding. If they lack a letter, the class id is shown as well.
std::string Spell(const LabelledBox& box) {
  const auto continues = [](char c) { return (c & 0xC0) == 0x80; };
  const std::string& text = box.label;
  std::string letters;
  bool whole = true;
  for (size_t i = 0; i < text.size();) {
    const size_t first = i++;
    while (i < text.size() && continues(text[i])) ++i;
    const char32_t code = i - first == 2 ? (text[first] & 0x1F) << 6 | (text[first + 1] & 0x3F) : 0;
    if (text[first] >= ' ' && text[first] <= '~') {
      letters += text[first];
    } else if (const size_t place = kUpperHalf.find(code); place != std::u32string_view::npos) {
      letters += static_cast<char>(0xA0 + place);
    } else {
      letters += '?';
      whole = false;
    }
  }
  // The end is kept, since the score stands there.
  if (letters.size() > kMaxLabelLetters) {
    letters.replace(kMaxLabelLetters - 11, letters.size() - kMaxLabelLetters + 3, "...");
  }
  return whole ? letters : "#" + std::to_string(box.class_id) + " " + letters;
}

void Fill(const Rect& rect, const Rgb& colour, Image& photo) {
  const Rect inside = Intersection(rect, Whole(photo.size));
  for (int y = inside.top; y < inside.bottom(); ++y) {
    for (int x = inside.left; x < inside.right(); ++x)
      std::memcpy(photo.at(y, x), colour.data(), sizeof(Rgb));
  }
}

Rect FrameOf(const Box& box, Size size) {
  // fmax and fmin also turn NaN into a number.
  const auto pixel = [](float share, int side) {
    return static_cast<int>(std::lround(std::fmin(std::fmax(share, 0.F), 1.F) * static_cast<float>(side)));
  };
  const int top = pixel(box.ymin, size.height);
  const int left = pixel(box.xmin, size.width);
  return {top, left, std::max(pixel(box.ymax, size.height) - top, 1),
          std::max(pixel(box.xmax, size.width) - left, 1)};
}

void DrawFrame(const Rect& frame, int thickness, const Rgb& colour, Image& photo) {
  Fill({frame.top, frame.left, thickness, frame.width}, colour, photo);
  Fill({frame.bottom() - thickness, frame.left, thickness, frame.width}, colour, photo);
  Fill({frame.top, frame.left, frame.height, thickness}, colour, photo);
  Fill({frame.top, frame.right() - thickness, frame.height, thickness}, colour, photo);
}

// Above the frame if there is room, and always within the photo if it fits at all.
void DrawLabel(std::string letters, const Rect& frame, gdFontPtr font, int zoom, const Rgb& colour,
               Image& photo) {
  if (letters.empty()) return;
  const Size size = {font->h, font->w * static_cast<int>(letters.size()) + 2};
  const GdImage stencil(gdImageCreate(size.width, size.height));
  Require(stencil != nullptr, "libgd cannot make an image");
  gdImageString(stencil.get(), font, 1, 0, reinterpret_cast<unsigned char*>(letters.data()), 1);

  const int top = std::max(frame.top - size.height * zoom, 0);
  const int left = std::max(std::min(frame.left, photo.size.width - size.width * zoom), 0);
  for (int y = 0; y < size.height; ++y) {
    for (int x = 0; x < size.width; ++x) {
      const bool ink = gdImageGetPixel(stencil.get(), x, y) != 0;
      Fill({top + y * zoom, left + x * zoom, zoom, zoom}, ink ? Rgb{} : colour, photo);
    }
  }
}

}  // namespace

void DrawBoxes(std::span<const LabelledBox> boxes, Image& photo) {
  const auto side = static_cast<int>(std::sqrt(Pixels(photo.size)));
  gdFontPtr font = gdFontGetGiant();
  if (side < 500) font = side < 200 ? gdFontGetTiny() : gdFontGetMediumBold();
  const int zoom = std::max((side + 300) / 700, 1);
  const int thickness = std::max((side + 150) / 300, 1);
  const auto colour = [](const LabelledBox& box) {
    return kPalette[(static_cast<unsigned>(box.class_id) - 1) % kPalette.size()];
  };
  for (const LabelledBox& box : boxes | std::views::reverse) {
    DrawFrame(FrameOf(box.box, photo.size), thickness, colour(box), photo);
  }
  for (const LabelledBox& box : boxes | std::views::reverse) {
    DrawLabel(Spell(box), FrameOf(box.box, photo.size), font, zoom, colour(box), photo);
  }
}

}  // namespace boxwright
