#include <algorithm>
#include <limits>

#include "cpu/steps/sliding.h"
#include "cpu/steps/steps.h"

namespace boxwright::cpu {
namespace {

class MaxPool final : public SlidingStep {
 public:
  MaxPool(const op::MaxPool& op, StepParts parts)
      : SlidingStep(op.window, op.pads_with_zeros ? 0 : -std::numeric_limits<float>::infinity(), 2,
                    std::move(parts)) {
    kept.size = output().rows() * channels();
  }

 private:
  void ForwardLine(const Pass& pass, std::span<const Tap> taps, Range pixels, Rows<float> out,
                   Lookahead&) const override {
    kernels().maximum({pixels.size(), channels()}, taps, out, Winners(pass, pixels));
  }

  void LoadGradientLine(const Pass& pass, Range pixels, Rows<float> line) const override {
    SlidingStep::LoadGradientLine(pass, pixels, line);
    ScaleInto({pixels.size(), channels()}, Winners(pass, pixels), 1, false, line.From(0, channels()));
  }

  void BackwardLine(const Pass&, const Piece& piece, GradientTaps window, Run pixels, Rows<float> room,
                    Lookahead&) const override {
    kernels().maximum_backward({pixels.count, channels()}, window.taps, room);
    input().Deposit(piece, pixels, {0, channels()}, room);
  }

  Rows<float> Winners(const Pass& pass, Range pixels) const {
    return {pass.arena + kept.offset + pixels.begin * channels(), channels()};
  }
};

class AveragePool final : public SlidingStep {
 public:
  AveragePool(const op::AveragePool& op, StepParts parts)
      : SlidingStep(op.window, 0, 1, std::move(parts)),
        ones_(channels(), 1),
        counts_(forward().positions_per_image()) {
    forward().ForEachRun(
        {0, std::ssize(counts_)},
        [&](int64_t position, int, Run run) {
          std::for_each_n(&counts_[position], run.count, [](float& n) { ++n; });
        },
        [](int64_t, int, int64_t) {});
  }

 private:
  void ForwardLine(const Pass&, std::span<const Tap> taps, Range pixels, Rows<float> line,
                   Lookahead& lookahead) const override {
    kernels().weighted_sum({pixels.size(), channels()}, taps, {ones_.data(), 0}, line, lookahead);
    DivideByCounts(pixels, line);
  }

  void LoadGradientLine(const Pass& pass, Range pixels, Rows<float> line) const override {
    SlidingStep::LoadGradientLine(pass, pixels, line);
    DivideByCounts(pixels, line);
  }

  void BackwardLine(const Pass&, const Piece& piece, GradientTaps window, Run pixels, Rows<float> room,
                    Lookahead& lookahead) const override {
    kernels().weighted_sum({pixels.count, channels()}, window.taps, {ones_.data(), 0}, room, lookahead);
    input().Deposit(piece, pixels, {0, channels()}, room);
  }

  void DivideByCounts(Range pixels, Rows<float> line) const {
    for (int64_t x = 0; x < pixels.size(); ++x) {
      ScaleInto({1, channels()}, line.From(x), 1 / counts_[(pixels.begin + x) % counts_.size()], false,
                line.From(x));
    }
  }

  std::vector<float> ones_;
  std::vector<float> counts_;  // Of the taps inside the image, for each output of one image.
};

}  // namespace

std::unique_ptr<Step> MakeStep(const op::MaxPool& op, StepParts parts) {
  return std::make_unique<MaxPool>(op, std::move(parts));
}

std::unique_ptr<Step> MakeStep(const op::AveragePool& op, StepParts parts) {
  return std::make_unique<AveragePool>(op, std::move(parts));
}

}  // namespace boxwright::cpu
