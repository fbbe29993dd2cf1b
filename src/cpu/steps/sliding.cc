#include "cpu/steps/sliding.h"

#include <algorithm>
#include <functional>

#include "graph/shapes.h"

namespace boxwright::cpu {
namespace {

// The last few lines of a batch of images, with padding all round.
class LineCache {
 public:
  using Load = std::function<void(Range pixels, Rows<float> line)>;

  LineCache(Worker& worker, Size image, int64_t channels, Size reach, float padding, Load load)
      : image_(image),
        stride_(PaddedStride(channels)),
        margin_(reach.width),
        load_(std::move(load)),
        held_(reach.height, -1) {
    slots_ = worker.Scratch(0, Slots(image, channels, reach));
    for (int slot = 0; slot < reach.height; ++slot) {
      std::fill_n(slots_[slot], margin_ * stride_, padding);
      std::fill_n(slots_[slot] + (margin_ + image.width) * stride_, margin_ * stride_, padding);
    }
    std::fill_n(slots_[reach.height], slots_.stride, padding);
  }

  // The slot after the others stands for every line above or below the image.
  static Extent Slots(Size image, int64_t channels, Size reach) {
    return {reach.height + 1, (image.width + 2 * reach.width) * PaddedStride(channels)};
  }

  // What the positions of one line of the gather's grid read.
  void Select(const Gather& gather, int64_t image, int64_t grid_line, std::vector<Tap>& taps) {
    taps.clear();
    for (const TapOffset& tap : gather.taps) {
      const float* first = Line(image, grid_line * gather.stride + tap.y) + tap.x * stride_;
      taps.push_back({{first, gather.stride * stride_}, tap.index});
    }
  }

  // The pixels of the lines after the last that was loaded.
  Run Next(int lines) const {
    return {(std::ranges::max(held_) + 1) * image_.width, int64_t{lines} * image_.width};
  }

 private:
  const float* Line(int64_t image, int64_t y) {
    const bool inside = 0 <= y && y < image_.height;
    const int64_t line = image * image_.height + y;
    const int64_t slot = inside ? line % std::ssize(held_) : std::ssize(held_);
    float* first = slots_[slot] + margin_ * stride_;
    if (inside && held_[slot] != line) {
      load_({line * image_.width, (line + 1) * image_.width}, {first, stride_});
      held_[slot] = line;
    }
    return first;
  }

  Size image_;
  int64_t stride_;
  int64_t margin_;
  Load load_;
  std::vector<int64_t> held_;
  Rows<float> slots_;
};

}  // namespace

SlidingStep::SlidingStep(const Window& window, float padding, int gradient_planes, StepParts parts)
    : Step(std::move(parts)),
      window_(window),
      padding_(padding),
      gradient_planes_(gradient_planes),
      forward_(ForwardGather(window, SizeOf(input()->shape()))),
      phases_(BackwardPhases(window, forward_.image)) {}

int64_t SlidingStep::Pieces(const Tensor& tensor) const {
  const int64_t lines = tensor.shape()[0] * tensor.shape()[1];
  // Each piece loads the lines around its own as well, so it should have a fair number.
  const int64_t bands = std::max(lines / 32, std::min(lines / 2, tuning().wanted_pieces()));
  const int64_t worthwhile = std::min(bands, 4 * tensor.rows() * channels() / tuning().tile_floats);
  return static_cast<int64_t>(std::bit_floor<uint64_t>(std::clamp<int64_t>(worthwhile, 1, tuning().pieces)));
}

ScratchSizes SlidingStep::Scratch() const {
  const auto cache = [&](Size image, int64_t planes) {
    const Extent slots = LineCache::Slots(image, planes * channels(), window_.Reach());
    return slots.rows * slots.channels;
  };
  const int64_t line = Room().rows * channels();
  if (!runs_backward()) return {cache(forward_.image, 1), line};
  return {std::max(cache(forward_.image, 1), cache(forward_.grid, gradient_planes_)), line};
}

// Each takes a load of its own, so it costs about three of a product's.
int64_t SlidingStep::Multiplications() const { return 3 * output().rows() * channels() * window_.taps(); }

void SlidingStep::ForEachBand(const Pass& pass, const std::function<void(const Piece&, Range)>& visit) const {
  const int64_t pieces = Pieces(output());
  pass.ForEachPiece(pieces, [&](const Piece& piece) {
    visit(piece, EvenPart(output().rows() / forward_.grid.width, pieces, piece.index));
  });
}

Lookahead SlidingStep::LookBeyond(int64_t line) const {
  const Size size = forward_.grid;
  const Size image = forward_.image;
  const auto lines_read = [&](int64_t last) {
    const int64_t bottom = last % size.height * window_.stride + forward_.taps.back().y;
    return last / size.height * image.height + std::min<int64_t>(bottom + 1, image.height);
  };
  Lookahead lookahead;
  input()->ExpectValues(lookahead, Range{lines_read(line) * image.width, lines_read(line + 1) * image.width},
                        {0, channels()});
  output().ExpectValues(lookahead, PixelsOf(line + 1), {0, channels()});
  return lookahead;
}

void SlidingStep::Forward(const Pass& pass) {
  const Size size = forward_.grid;
  ForEachBand(pass, [&](const Piece& piece, Range lines) {
    LineCache cache(piece.worker, forward_.image, channels(), window_.Reach(), padding_,
                    [&](Range pixels, Rows<float> line) { input()->Read(pixels, {0, channels()}, line); });
    std::vector<Tap> taps;
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      cache.Select(forward_, line / size.height, line % size.height, taps);
      Lookahead lookahead = LookBeyond(line);
      output().Fill(piece, PixelsOf(line), {0, channels()},
                    [&](Rows<float> out) { ForwardLine(pass, taps, PixelsOf(line), out, lookahead); });
    }
  });
}

void SlidingStep::LoadGradientLine(const Pass&, Range pixels, Rows<float> line) const {
  output().ReadGradient(pixels, {0, channels()}, line);
}

void SlidingStep::Backward(const Pass& pass) {
  const Size size = forward_.image;
  const int stride = window_.stride;
  pass.ForEachPiece(backward_pieces(), [&](const Piece& piece) {
    LineCache cache(piece.worker, forward_.grid, gradient_planes_ * channels(), window_.Reach(), 0,
                    [&](Range pixels, Rows<float> line) { LoadGradientLine(pass, pixels, line); });
    const Rows<float> room = piece.worker.Scratch(1, Room());
    std::vector<Tap> taps;
    const Range lines = EvenPart(input()->rows() / size.width, backward_pieces(), piece.index);
    for (int64_t line = lines.begin; line < lines.end; ++line) {
      const Run next((line + 1) * size.width, size.width);
      const int64_t y = line % size.height;
      Lookahead lookahead(stride);
      input()->ExpectValues(lookahead, next, {0, channels()});
      if (input().takes_gradient) input()->ExpectDeposit(lookahead, next, {0, channels()});
      for (const Phase& phase : phases_) {
        const TapOffset start = phase.input.taps[0];
        if (start.y != y % stride) continue;
        cache.Select(phase.output, line / size.height, y / stride, taps);
        if (start.x == 0 && start.y == 0) output().ExpectGradient(lookahead, cache.Next(1));
        const Run pixels(line * size.width + start.x, phase.input.grid.width, stride);
        if (!taps.empty()) {
          const auto columns = std::ranges::count(phase.output.taps, phase.output.taps[0].y, &TapOffset::y);
          BackwardLine(pass, piece, {taps, columns}, pixels, room, lookahead);
        } else if (input().takes_gradient) {
          input()->DepositZeros(pixels, {0, channels()}, input().adds);
        }
      }
    }
  });
}

}  // namespace boxwright::cpu
