#pragma once

#include <gd.h>

#include <memory>

namespace boxwright {

struct GdImageDeleter {
  void operator()(gdImage* image) const { gdImageDestroy(image); }
};

using GdImage = std::unique_ptr<gdImage, GdImageDeleter>;

}  // namespace boxwright
