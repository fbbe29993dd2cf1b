#pragma once

#include <optional>
#include <vector>

#include "base/arithmetic.h"
#include "cpu/epilogue.h"
#include "cpu/pass.h"
#include "graph/precision.h"

namespace boxwright::cpu {

// Some rows of a tensor. A row is all the channels of one pixel or box.
struct Run {
  int64_t first = 0;
  int64_t count = 0;
  int64_t step = 1;

  Run(int64_t first_row, int64_t rows, int64_t row_step = 1)
      : first(first_row), count(rows), step(row_step) {}
  Run(Range range) : first(range.begin), count(range.size()) {}  // NOLINT(google-explicit-constructor)
};

// A step's result. In training only the raw output is stored: readers apply the epilogue to a tile as they
// load it, and what batch norm must add up is added up as tiles are stored. So each layer crosses memory once
// each way.
class Tensor {
 public:
  Tensor(const Graph& graph, Shape shape, Precision precision, bool has_gradient, bool training);

  const Shape& shape() const { return shape_; }
  int64_t rows() const { return rows_; }
  int64_t channels() const { return shape_.back(); }
  Range all_channels() const { return {0, channels()}; }
  // What the values take of the arena, as does the gradient.
  int64_t stored_floats() const { return DivideUp(rows_ * channels(), holds_floats() ? 1 : 2); }
  bool has_gradient() const { return has_gradient_; }
  void RequireGradient() { has_gradient_ = true; }

  Epilogue epilogue;

  // Where no gradient or moments need the raw values, the epilogue is applied once, as they are stored.
  void SettleIfPossible();

  // It has no values until it is fed or placed.
  void Begin(float* gradient);
  // `again`: it has been written before in this pass, so its moments are known.
  void Place(float* raw, std::span<const float> weights, bool again);
  void Feed(const float* values) { raw_ = const_cast<float*>(values); }
  bool has_values() const { return raw_ != nullptr; }

  // For the step that makes it. make(out) gives the values of a tile, in place or in the worker's second
  // buffer.
  template <typename Make>
  void Fill(const Piece& piece, Run run, Range channels, const Make& make) {
    FillAndFinish(piece, run, channels, [&](Rows<float> out, const Affine* finish) {
      make(out);
      if (finish != nullptr) float_kernels_.activate({run.count, channels.size()}, out, *finish, out);
    });
  }
  // For a step that can apply a settled epilogue itself, unless that is curved: make(out, that or null).
  template <typename Make>
  void FillAndFinish(const Piece& piece, Run run, Range channels, const Make& make) {
    const Rows<float> out =
        holds_floats() ? Select(raw_, run, channels) : piece.worker.Scratch(1, {run.count, channels.size()});
    const Affine finish = settled_ ? settled_->affine(channels.begin) : Affine();
    make(out, settled_ && !IsCurve(finish.curve) ? &finish : nullptr);
    if (IsCurve(finish.curve)) float_kernels_.activate({run.count, channels.size()}, out, finish, out);
    if (!holds_floats()) {
      half_kernels_.scale_into({run.count, channels.size()}, out, 1, false,
                               Select(reinterpret_cast<Bfloat16*>(raw_), run, channels));
    }
    AddMoments(piece, run, channels);
  }
  void Write(const Piece& piece, Run run, Range channels, Rows<const float> values);
  // The storage of a tensor of floats. What is written there is not added up for a batch norm.
  Rows<float> raw() const;
  void ReadGradient(Run run, Range channels, Rows<float> out) const;
  // As ReadGradient of whole rows, but with no copy where the stored gradient is the answer.
  Rows<const float> ViewGradient(Range rows, Rows<float> scratch) const;

  // For the steps that read it.
  void Read(Run run, Range channels, Rows<float> out) const;
  bool IsReadInPlace() const { return holds_floats() && epilogue.empty(); }
  Rows<const float> View(Range rows, Rows<float> scratch) const;
  // All the values of a tensor that has no epilogue.
  std::span<const float> values() const;
  // Takes the gradient of what Read gives. A step must deposit into each element once, or zero it.
  void Deposit(const Piece& piece, Run run, Range channels, Rows<const float> incoming, bool add);
  void DepositZeros(Run run, Range channels, bool add);

  // For kernels that work on the storage itself, whose type `use` is generic in.
  // Calls use(the raw rows).
  template <typename Use>
  void WithRaw(const Use& use) const {
    WithStorage(
        [&]<typename T>(const TensorKernels<T>&, const T* raw, T*) { use(Rows<const T>{raw, channels()}); });
  }
  // Calls use(target). Without `takes`, the target has raw values alone.
  template <typename Use>
  void WithTarget(const Piece& piece, Run run, bool takes, bool add, const Use& use) {
    WithStorage([&]<typename T>(const TensorKernels<T>&, const T* raw, T* gradient) {
      use(DepositTarget<T>{Select(raw, run, all_channels()), epilogue.affine(0), add,
                           takes ? Select(gradient, run, all_channels()) : Rows<T>(),
                           takes ? GradientSumsOf(piece, all_channels()) : GradientSums()});
    });
  }

  // Name what will soon be read or written, deposited into, or read by ReadGradient.
  void ExpectValues(Lookahead& lookahead, Run run, Range channels) const;
  void ExpectDeposit(Lookahead& lookahead, Run run, Range channels) const;
  void ExpectGradient(Lookahead& lookahead, Run run) const;

  // For the executor, around each step that writes or deposits.
  void OpenSums(int pieces);
  void CloseWriting(std::span<const float> weights);
  void CloseDeposits();
  // After the last deposit.
  void PrepareGradient(std::span<float> gradients);
  // Of each channel's stored gradient, if there is an epilogue.
  std::span<const double> gradient_sums() const { return plain_sums_; }

 private:
  struct PieceSums {
    Range channels;
    int64_t rows = 0;
    AlignedFloats values;
  };

  bool holds_floats() const { return precision_ == Precision::kF32; }
  void AddMoments(const Piece& piece, Run run, Range channels);
  GradientSums GradientSumsOf(const Piece& piece, Range channels);

  // Calls use(kernels, raw values, gradient) with the type that they are stored in.
  template <typename Use>
  void WithStorage(const Use& use) const {
    if (holds_floats()) return use(float_kernels_, raw_, gradient_);
    use(half_kernels_, reinterpret_cast<Bfloat16*>(raw_), reinterpret_cast<Bfloat16*>(gradient_));
  }

  template <typename T>
  Rows<T> Select(T* data, Run run, Range channels) const {
    return {data + run.first * this->channels() + channels.begin, run.step * this->channels()};
  }

  const TensorKernels<float>& float_kernels_ = TensorKernels<float>::Get();
  const TensorKernels<Bfloat16>& half_kernels_ = TensorKernels<Bfloat16>::Get();
  std::optional<Epilogue> settled_;
  Shape shape_;
  Precision precision_;
  int64_t rows_;
  bool has_gradient_;
  bool sums_moments_ = false;
  float* raw_ = nullptr;
  float* gradient_ = nullptr;
  std::vector<PieceSums> piece_sums_;
  std::vector<double> plain_sums_, weighted_sums_;
};

}  // namespace boxwright::cpu
