#include "cpu/steps/geometry.h"

namespace boxwright::cpu {

Range Gather::Span(Range positions) const {
  if (IsIdentity()) return positions;
  if (positions.size() == 0 || std::ssize(taps) < int64_t{stride} * stride) return {};
  const auto pixel = [&](int64_t position, int down) {
    const int64_t line = position / grid.width;
    const int64_t y = std::clamp<int64_t>(line % grid.height * stride + down, 0, image.height - 1);
    return (line / grid.height * image.height + y) * image.width +
           std::min<int64_t>(position % grid.width * stride, image.width - 1);
  };
  const auto [top, bottom] = std::ranges::minmax(taps, {}, &TapOffset::y);
  return {pixel(positions.begin, top.y), pixel(positions.end - 1, bottom.y)};
}

Gather ForwardGather(const Window& window, Size input) {
  Gather gather = {window.Output(input), input, window.stride, {}};
  const Size before = window.Before(input);
  for (int index = 0; index < window.taps(); ++index) {
    gather.taps.push_back({index / window.size.width * window.dilation - before.height,
                           index % window.size.width * window.dilation - before.width, index});
  }
  return gather;
}

std::vector<Phase> BackwardPhases(const Window& window, Size input) {
  const Gather forward = ForwardGather(window, input);
  const int stride = window.stride;
  std::vector<Phase> phases;
  for (int y = 0; y < std::min(stride, input.height); ++y) {
    for (int x = 0; x < std::min(stride, input.width); ++x) {
      const Size grid = {static_cast<int>(DivideUp(input.height - y, stride)),
                         static_cast<int>(DivideUp(input.width - x, stride))};
      Phase phase = {{grid, input, stride, {{y, x}}}, {grid, forward.grid, 1, {}}};
      for (const TapOffset& tap : forward.taps) {
        if ((y - tap.y) % stride != 0 || (x - tap.x) % stride != 0) continue;
        phase.output.taps.push_back({(y - tap.y) / stride, (x - tap.x) / stride, tap.index});
      }
      std::ranges::reverse(phase.output.taps);  // Left to right, as the forward ones are.
      phases.push_back(phase);
    }
  }
  return phases;
}

}  // namespace boxwright::cpu
