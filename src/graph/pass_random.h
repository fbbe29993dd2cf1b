#pragma once

#include <cstdint>

#include "base/random.h"

namespace boxwright {

// The random numbers of a pass. Those of an image depend on its place in the step's batch, and not on how
// that batch is split into passes or among workers.
class PassRandom {
 public:
  // NOLINTNEXTLINE(google-explicit-constructor): most passes are a whole batch.
  PassRandom(Random random, int64_t first_image = 0, int64_t images = 1)
      : random_(random), first_image_(first_image), images_(images) {}

  // For one of the pass's `rows` of a value.
  Random OfRow(uint64_t value, int64_t row, int64_t rows) const {
    return random_.Fork(value).Fork(rows / images_ * first_image_ + row);
  }

 private:
  Random random_;
  int64_t first_image_;
  int64_t images_;
};

}  // namespace boxwright
