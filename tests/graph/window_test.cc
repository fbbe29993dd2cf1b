#include "graph/window.h"

#include <gtest/gtest.h>

namespace boxwright {
namespace {

TEST(Window, SamePaddingFollowsTheOriginalsRule) {
  for (int n = 1; n <= 20; ++n) {
    for (int taps = 1; taps <= 7; ++taps) {
      for (int stride = 1; stride <= 3; ++stride) {
        for (int dilation = 1; dilation <= 4; ++dilation) {
          const int outputs = (n + stride - 1) / stride;
          const int total = std::max((outputs - 1) * stride + (taps - 1) * dilation + 1 - n, 0);
          const Window tall = {{taps, 1}, stride, dilation};
          const Window wide = {{1, taps}, stride, dilation};
          ASSERT_EQ(tall.Output({n, 1}), (Size{outputs, 1}));
          ASSERT_EQ(wide.Output({1, n}), (Size{1, outputs}));
          ASSERT_EQ(tall.Before({n, 1}), (Size{total / 2, 0}));
          ASSERT_EQ(wide.Before({1, n}), (Size{0, total / 2}));
        }
      }
    }
  }
}

TEST(Window, SymmetricPaddingIgnoresTheSize) {
  const Window stem = {{7, 7}, 2, 1, Padding::kSymmetric};
  EXPECT_EQ(stem.Output({640, 33}), (Size{320, 17}));
  EXPECT_EQ(stem.Before({640, 33}), (Size{3, 3}));
}

TEST(Window, AValidWindowStaysInside) {
  const Window window = {{3, 3}, 2, 2, Padding::kValid};
  EXPECT_EQ(window.Output({5, 8}), (Size{1, 2}));
  EXPECT_EQ(window.Output({4, 1}), (Size{0, 0}));
  EXPECT_EQ(window.Before({5, 8}), (Size{0, 0}));
}

}  // namespace
}  // namespace boxwright
