#pragma once

#include "cpu/kernels/rows.h"

namespace boxwright::cpu {

// Sums of raw - pivot and of its square. A pivot near the mean keeps the variance accurate.
struct MomentSums {
  const float* pivot;
  float* first;
  float* second;
};

// Sums of g and of g * (raw - mean), which are all that batch norm's gradient needs.
struct GradientSums {
  float* plain;
  float* weighted;
};

// Where the gradient of some rows goes: g = incoming times the activation's slope.
template <typename T>
struct DepositTarget {
  Rows<const T> raw;
  Affine affine;
  bool add;  // To `gradient`, which else becomes g.
  Rows<T> gradient;
  GradientSums sums;
};

// The gradient of the raw values: of_gradient * g + of_raw * raw + constant.
struct GradientForm {
  const float* of_gradient;
  const float* of_raw;  // Null, with the constant, when the statistics do not depend on the batch.
  const float* constant;
};

// Moves tiles between a stored tensor of type T and floats in cache.
template <typename T>
struct TensorKernels {
  void (*copy)(Extent, Rows<const T> in, Rows<float> out);
  void (*activate)(Extent, Rows<const T> raw, Affine, Rows<float> out);
  void (*add_moments)(Extent, Rows<const T> raw, MomentSums);
  void (*deposit)(Extent, Rows<const float> incoming, const DepositTarget<T>&);
  void (*form_gradient)(Extent, Rows<const T> gradient, Rows<const T> raw, GradientForm, Rows<float> out);
  // out = factor * in, or out += factor * in.
  void (*scale_into)(Extent, Rows<const float> in, float factor, bool add, Rows<T> out);
  // out = a * b, or out += a * b. With a stride of 0, `b` serves every row, or `out` sums them all.
  void (*multiply)(Extent, Rows<const float> a, Rows<const float> b, bool add, Rows<float> out);

  // For the best instruction set that is allowed.
  static const TensorKernels& Get();
};

}  // namespace boxwright::cpu
