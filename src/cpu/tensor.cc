#include "cpu/tensor.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "base/error.h"

namespace boxwright::cpu {
namespace {

constexpr int64_t kPhotoChannels = 3;

}  // namespace

Tensor::Tensor(const Graph& graph, Shape shape, Precision precision, bool has_gradient, bool training)
    : epilogue(graph, shape.back(), training),
      shape_(std::move(shape)),
      precision_(precision),
      rows_(ElementCount(shape_) / shape_.back()),
      has_gradient_(has_gradient) {}

void Tensor::SettleIfPossible() {
  if (!has_gradient_ && !epilogue.empty() && !epilogue.needs_moments()) settled_ = epilogue.Take();
}

void Tensor::Place(float* raw, std::span<const float> weights, bool again) {
  raw_ = raw;
  sums_moments_ = epilogue.needs_moments() && !again;
  if (settled_) settled_->PrepareForward(weights, {}, {}, 0);
}

void Tensor::Begin(float* gradient) {
  raw_ = nullptr;
  gradient_ = gradient;
  if (!has_gradient_) return;
  plain_sums_.assign(channels(), 0);
  weighted_sums_.assign(channels(), 0);
}

Rows<float> Tensor::raw() const {
  Require(holds_floats(), "this tensor is not stored as floats");
  return {raw_, channels()};
}

void Tensor::AddMoments(const Piece& piece, Run run, Range channels) {
  if (!sums_moments_) return;
  WithStorage([&](const auto& kernels, const auto* raw, auto*) {
    const auto tile = Select(raw, run, channels);
    const int64_t width = channels.size();
    PieceSums& sums = piece_sums_.at(piece.index);
    if (sums.values.empty()) {
      sums.channels = channels;
      sums.values.resize(3 * width);
      kernels.copy({1, width}, tile, {sums.values.data(), width});
    }
    Require(sums.channels.begin == channels.begin, "a piece wrote two slices");
    sums.rows += run.count;
    kernels.add_moments({run.count, width}, tile,
                        {sums.values.data(), &sums.values[width], &sums.values[2 * width]});
  });
}

void Tensor::Write(const Piece& piece, Run run, Range channels, Rows<const float> values) {
  const Extent extent = {run.count, channels.size()};
  FillAndFinish(piece, run, channels, [&](Rows<float> out, const Affine* finish) {
    finish != nullptr ? float_kernels_.activate(extent, values, *finish, out)
                      : float_kernels_.copy(extent, values, out);
  });
}

void Tensor::Read(Run run, Range channels, Rows<float> out) const {
  const Extent extent = {run.count, channels.size()};
  if (IsReadInPlace() && extent.channels == kPhotoChannels) {
    // Storing part of a vector takes longer.
    const Rows<const float> in = Select(raw_, run, channels);
    for (int64_t row = 0; row < run.count; ++row)
      std::memcpy(out[row], in[row], kPhotoChannels * sizeof(float));
    return;
  }
  WithStorage([&](const auto& kernels, const auto* raw, auto*) {
    if (epilogue.empty()) return kernels.copy(extent, Select(raw, run, channels), out);
    kernels.activate(extent, Select(raw, run, channels), epilogue.affine(channels.begin), out);
  });
}

Rows<const float> Tensor::View(Range rows, Rows<float> scratch) const {
  if (IsReadInPlace()) return raw().From(rows.begin);
  Read(rows, all_channels(), scratch);
  return scratch;
}

std::span<const float> Tensor::values() const {
  Require(epilogue.empty(), "the values of a tensor with an epilogue are not stored");
  return {raw().data, static_cast<size_t>(rows_ * channels())};
}

void Tensor::ReadGradient(Run run, Range channels, Rows<float> out) const {
  const Extent extent = {run.count, channels.size()};
  WithStorage([&](const auto& kernels, const auto* raw, const auto* gradient) {
    if (!epilogue.normalizes()) return kernels.copy(extent, Select(gradient, run, channels), out);
    kernels.form_gradient(extent, Select(gradient, run, channels), Select(raw, run, channels),
                          epilogue.gradient_form(channels.begin), out);
  });
}

Rows<const float> Tensor::ViewGradient(Range rows, Rows<float> scratch) const {
  if (holds_floats() && !epilogue.normalizes()) return Select(gradient_, rows, all_channels());
  ReadGradient(rows, all_channels(), scratch);
  return scratch;
}

GradientSums Tensor::GradientSumsOf(const Piece& piece, Range channels) {
  PieceSums& sums = piece_sums_.at(piece.index);
  if (sums.values.empty()) {
    sums.channels = channels;
    sums.values.resize(2 * channels.size());
  }
  Require(sums.channels.begin == channels.begin, "a piece deposited into two slices");
  return {sums.values.data(), &sums.values[channels.size()]};
}

void Tensor::Deposit(const Piece& piece, Run run, Range channels, Rows<const float> incoming, bool add) {
  const Extent extent = {run.count, channels.size()};
  WithStorage([&]<typename T>(const TensorKernels<T>& kernels, const T* raw, T* gradient) {
    const Rows<T> target = Select(gradient, run, channels);
    if (epilogue.empty()) return kernels.scale_into(extent, incoming, 1, add, target);
    const Affine affine = epilogue.affine(channels.begin);
    // Under a bias alone the raw values are gone. Its means are zeros in either type, and will do.
    const Rows<const T> values = epilogue.gradient_needs_raw()
                                     ? Select(raw, run, channels)
                                     : Rows<const T>{reinterpret_cast<const T*>(affine.mean), 0};
    kernels.deposit(extent, incoming, {values, affine, add, target, GradientSumsOf(piece, channels)});
  });
}

void Tensor::DepositZeros(Run run, Range channels, bool add) {
  if (add) return;
  WithStorage([&]<typename T>(const TensorKernels<T>&, const T*, T* gradient) {
    const Rows<T> target = Select(gradient, run, channels);
    for (int64_t row = 0; row < run.count; ++row) std::fill_n(target[row], channels.size(), T());
  });
}

void Tensor::ExpectValues(Lookahead& lookahead, Run run, Range channels) const {
  WithStorage([&](const auto&, auto* raw, auto*) {
    lookahead.Add({run.count, channels.size()}, Select(raw, run, channels));
  });
}

void Tensor::ExpectDeposit(Lookahead& lookahead, Run run, Range channels) const {
  WithStorage([&](const auto&, auto*, auto* gradient) {
    lookahead.Add({run.count, channels.size()}, Select(gradient, run, channels));
  });
}

void Tensor::ExpectGradient(Lookahead& lookahead, Run run) const {
  ExpectDeposit(lookahead, run, all_channels());
  if (epilogue.needs_moments()) ExpectValues(lookahead, run, all_channels());
}

void Tensor::OpenSums(int pieces) { piece_sums_.assign(pieces, {}); }

void Tensor::CloseWriting(std::span<const float> weights) {
  std::vector<double> mean(epilogue.needs_moments() ? channels() : 0);
  std::vector<double> variance(mean.size());
  for (const PieceSums& sums : piece_sums_) {
    const int64_t width = sums.channels.size();
    const auto count = static_cast<double>(sums.rows);
    for (int64_t c = 0; c < width; ++c) {
      const double pivot = sums.values[c];
      const double first = sums.values[width + c];
      mean[sums.channels.begin + c] += first + count * pivot;
      variance[sums.channels.begin + c] += sums.values[2 * width + c] + pivot * (2 * first + count * pivot);
    }
  }
  piece_sums_.clear();
  for (size_t c = 0; c < mean.size(); ++c) {
    mean[c] /= static_cast<double>(rows_);
    variance[c] = std::max(variance[c] / static_cast<double>(rows_) - mean[c] * mean[c], 0.0);
  }
  epilogue.PrepareForward(weights, mean, variance, rows_);
}

void Tensor::CloseDeposits() {
  for (const PieceSums& sums : piece_sums_) {
    const int64_t width = sums.channels.size();
    for (int64_t c = 0; c < width; ++c) {
      plain_sums_[sums.channels.begin + c] += sums.values[c];
      weighted_sums_[sums.channels.begin + c] += sums.values[width + c];
    }
  }
  piece_sums_.clear();
}

void Tensor::PrepareGradient(std::span<float> gradients) {
  epilogue.PrepareBackward(plain_sums_, weighted_sums_, gradients);
}

}  // namespace boxwright::cpu
