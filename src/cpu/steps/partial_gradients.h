#pragma once

#include "cpu/matrices.h"

namespace boxwright::cpu {

// The gradient of a matrix of weights, in a copy for each part of the pixels.
class PartialGradients {
 public:
  // `gradient_leads`: the output's gradient is the left side of each product, where zeros are skipped, and
  // else the input is. The copies then lie transposed.
  PartialGradients(float* data, Extent weights, int64_t parts, bool gradient_leads)
      : data_(data), weights_(weights), parts_(parts), gradient_leads_(gradient_leads) {}

  // In floats, either way round.
  static int64_t Size(Extent weights, int64_t parts) {
    return parts * PaddedStride(weights.rows) * weights.channels;
  }

  // What adds a tile to some rows of a part's copy, or starts it. `values` has a column for each of the rows.
  Product OfTile(int64_t part, Range rows, int64_t pixels, Rows<const float> values,
                 Rows<const float> gradient, bool add) const;
  // Adds a block of all the copies to `target`. That spoils the block.
  void AddTo(Range rows, Range columns, Rows<float> target) const;

 private:
  Rows<float> Copy(int64_t part) const;

  float* data_;
  Extent weights_;
  int64_t parts_;
  bool gradient_leads_;
};

}  // namespace boxwright::cpu
