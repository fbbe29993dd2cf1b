#pragma once

#include <vector>

#include "cpu/kernels/product_kernels.h"

namespace boxwright::cpu {

struct SmallMatrix {
  int rows = 0;
  int columns = 0;
  std::vector<float> values;

  SmallMatrix Transposed() const;
  SmallMatrix WithColumnsReversed() const;
  Elements elements() const { return {values.data(), columns, 1}; }
};

// Slides `taps` weights over enough inputs to give `outputs` sums, with one product for each input:
//   sums = transpose(of_outputs) * ((of_taps * weights) . (of_inputs * inputs))
// Each matrix has a row for each product.
struct ToomCook {
  ToomCook(int outputs, int taps);

  SmallMatrix of_outputs;
  SmallMatrix of_taps;
  SmallMatrix of_inputs;
};

}  // namespace boxwright::cpu
