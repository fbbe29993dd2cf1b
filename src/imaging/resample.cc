#include "imaging/resample.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstring>
#include <span>

#include "base/arithmetic.h"

namespace boxwright {
namespace {

// A pixel and the value after it, which is carried along and never used.
using Quad = float __attribute__((vector_size(16)));

// Keys' cubic with a = -0.75.
float Cubic(float distance) {
  constexpr float kA = -0.75F;
  if (distance <= 1) return ((kA + 2) * distance - (kA + 3)) * distance * distance + 1;
  return ((kA * distance - 5 * kA) * distance + 8 * kA) * distance - 4 * kA;
}

int TapCount(ResizeMethod method, float step) {
  if (method == ResizeMethod::kNearestNeighbor) return 1;
  if (method == ResizeMethod::kBilinear) return 2;
  if (method == ResizeMethod::kBicubic) return 4;
  return static_cast<int>(std::ceil(step)) + 1;
}

// The inputs that some outputs need.
Range Reach(const Taps& taps, int first, int count) {
  const auto [low, high] = std::ranges::minmax(
      std::span(taps.index)
          .subspan(static_cast<size_t>(first) * taps.count, static_cast<size_t>(count) * taps.count));
  return {low, high + 1};
}

// Returns the columns to read for these, and replaces each by its place among them. The unused ones between
// them are left out if they are the greater part, since runs are quicker to read.
Columns Renumber(std::vector<int>& wanted) {
  const auto [low, high] = std::ranges::minmax(wanted);
  std::vector<int> places(high - low + 1);
  for (const int column : wanted) places[column - low] = 1;
  const bool is_sparse = 2 * std::ranges::count(places, 1) < std::ssize(places);
  Columns columns;
  for (int column = low; column <= high; ++column) {
    if (is_sparse && places[column - low] == 0) continue;
    places[column - low] = static_cast<int>(columns.size());
    columns.push_back(column);
  }
  for (int& column : wanted) column = places[column - low];
  return columns;
}

// Mixes rows first, since that runs along memory, and then picks columns from the one mixed row.
class Resampler : public RowSource {
 public:
  Resampler(std::unique_ptr<RowSource> input, Taps rows, Taps columns)
      : input_(std::move(input)), rows_(std::move(rows)), columns_(std::move(columns)) {}

  void Prepare(const Rect& region, Shrink shrink) override {
    const Range rows = Reach(rows_, region.top, region.height);
    const Range columns = Reach(columns_, region.left, region.width);
    input_->Prepare({static_cast<int>(rows.begin), static_cast<int>(columns.begin),
                     static_cast<int>(rows.size()), static_cast<int>(columns.size())},
                    {std::max(shrink.down, 1.F) * rows_.step, std::max(shrink.across, 1.F) * columns_.step});
  }

  void Select(const Columns& columns) override {
    picks_ = {.count = columns_.count};
    for (const int64_t column : columns) {
      for (int64_t tap = column * columns_.count; tap < (column + 1) * columns_.count; ++tap) {
        picks_.index.push_back(columns_.index[tap]);
        picks_.weight.push_back(columns_.weight[tap]);
      }
    }
    const Columns inputs = Renumber(picks_.index);
    input_->Select(inputs);
    values_ = std::ssize(inputs) * 3;
    mixed_.resize(values_ + 1);
    for (CachedRow& row : cache_) row.y = -1;
  }

  void Read(int y, float* rgb) override {
    MixRows(y);
    if (columns_.count == 2) {
      MixColumns(std::integral_constant<int, 2>(), rgb);
    } else {
      MixColumns(columns_.count, rgb);
    }
  }

 private:
  struct CachedRow {
    int y = -1;
    std::vector<float> rgb;
  };

  const float* InputRow(int y) {
    CachedRow& row = cache_[y % (rows_.count <= 2 ? 2 : cache_.size())];
    if (row.y != y) {
      row.y = y;
      row.rgb.resize(values_);
      input_->Read(y, row.rgb.data());
    }
    return row.rgb.data();
  }

  // Takes rows in pairs, so that the bilinear case is a single pass.
  void MixRows(int y) {
    const int* index = &rows_.index[static_cast<size_t>(y) * rows_.count];
    const float* weight = &rows_.weight[static_cast<size_t>(y) * rows_.count];
    const int64_t values = values_;
    float* mixed = mixed_.data();
    for (int tap = 0; tap < rows_.count; tap += 2) {
      const bool paired = tap + 1 < rows_.count;
      const float* a = InputRow(index[tap]);
      const float* b = paired ? InputRow(index[tap + 1]) : a;
      const float a_weight = weight[tap];
      const float b_weight = paired ? weight[tap + 1] : 0;
      if (tap == 0) {
        for (int64_t i = 0; i < values; ++i) mixed[i] = a[i] * a_weight + b[i] * b_weight;
      } else {
        for (int64_t i = 0; i < values; ++i) mixed[i] += a[i] * a_weight + b[i] * b_weight;
      }
    }
  }

  template <typename Count>
  void MixColumns(Count taps, float* rgb) const {
    const int* index = picks_.index.data();
    const float* weight = picks_.weight.data();
    const float* mixed = mixed_.data();
    const auto term = [=](int64_t tap) {
      Quad value;
      std::memcpy(&value, mixed + int64_t{index[tap]} * 3, sizeof(value));
      return value * weight[tap];
    };
    const auto write = [=](int64_t x, size_t bytes) {
      Quad sum = term(x * taps);
      for (int tap = 1; tap < taps; ++tap) sum += term(x * taps + tap);
      std::memcpy(rgb + x * 3, &sum, bytes);
    };
    const int64_t last = std::ssize(picks_.index) / taps - 1;
    for (int64_t x = 0; x < last; ++x) write(x, sizeof(Quad));
    write(last, sizeof(Colour));
  }

  std::unique_ptr<RowSource> input_;
  Taps rows_;
  Taps columns_;
  Taps picks_;                      // Of the selected columns, from those that are selected of the input.
  int64_t values_ = 0;              // In a row of the input.
  std::array<CachedRow, 4> cache_;  // Neighbouring rows never share a place.
  std::vector<float> mixed_;
};

}  // namespace

Taps MakeTaps(int first, int inputs, bool reversed, int outputs, ResizeMethod method, bool align_corners) {
  const int ends = align_corners && outputs > 1 ? 1 : 0;
  const float step = static_cast<float>(inputs - ends) / static_cast<float>(outputs - ends);
  Taps taps = {.count = TapCount(method, step), .step = step};
  taps.index.reserve(static_cast<size_t>(outputs) * taps.count);
  taps.weight.reserve(static_cast<size_t>(outputs) * taps.count);
  const auto add = [&](int input, float weight) {
    const int inside = std::clamp(input, 0, inputs - 1);
    taps.index.push_back(first + (reversed ? inputs - 1 - inside : inside));
    taps.weight.push_back(weight);
  };
  for (int output = 0; output < outputs; ++output) {
    const float place = static_cast<float>(output) * step;
    const auto below = static_cast<int>(place);
    const float fraction = place - static_cast<float>(below);
    switch (method) {
      case ResizeMethod::kNearestNeighbor:
        add(below, 1);
        break;
      case ResizeMethod::kBilinear:
        add(below, 1 - fraction);
        add(below + 1, fraction);
        break;
      case ResizeMethod::kBicubic: {
        const float rounded = std::rint(fraction * 1024) / 1024;  // TensorFlow reads a table of this size.
        for (int i = -1; i <= 2; ++i) add(below + i, Cubic(std::abs(static_cast<float>(i) - rounded)));
        break;
      }
      case ResizeMethod::kArea: {
        const float end = static_cast<float>(output + 1) * step;
        for (int input = below; input < below + taps.count; ++input) {
          const auto edge = static_cast<float>(input);
          add(input, std::max(std::min(edge + 1, end) - std::max(edge, place), 0.F) / step);
        }
        break;
      }
    }
  }
  return taps;
}

Taps MakeEnlargingTaps(int reduction, int outputs) {
  const auto last = static_cast<int>(DivideUp(outputs, reduction)) - 1;
  Taps taps = {.count = 2, .step = 1 / static_cast<float>(reduction)};
  for (int output = 0; output < outputs; ++output) {
    // A mean stands at the centre of its pixels.
    const float place = std::max((static_cast<float>(output) + 0.5F) * taps.step - 0.5F, 0.F);
    const auto below = static_cast<int>(place);
    const float fraction = place - static_cast<float>(below);
    taps.index.insert(taps.index.end(), {below, std::min(below + 1, last)});
    taps.weight.insert(taps.weight.end(), {1 - fraction, fraction});
  }
  return taps;
}

std::unique_ptr<RowSource> Resample(std::unique_ptr<RowSource> input, Taps rows, Taps columns) {
  return std::make_unique<Resampler>(std::move(input), std::move(rows), std::move(columns));
}

}  // namespace boxwright
