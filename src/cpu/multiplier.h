#pragma once

#include <memory>

#include "cpu/kernels/rows.h"

namespace boxwright::cpu {

// Multiplies tiles with oneDNN, on the calling thread alone. Each worker has its own.
class Multiplier {
 public:
  struct Sizes {
    int64_t m = 0;
    int64_t n = 0;
    int64_t k = 0;
  };

  Multiplier();
  Multiplier(Multiplier&&) noexcept;
  ~Multiplier();

  // c[m, n] = a[m, k] * b[k, n]
  void Multiply(Sizes sizes, Rows<const float> a, Rows<const float> b, Rows<float> c);
  // c[m, n] += transpose(a[k, m]) * b[k, n]
  void AddTransposedProduct(Sizes sizes, Rows<const float> a, Rows<const float> b, Rows<float> c);
  // out[channel, row] = in[row, channel]
  void Transpose(Extent extent, Rows<const float> in, Rows<float> out);

 private:
  struct Cache;
  std::unique_ptr<Cache> cache_;
};

}  // namespace boxwright::cpu
