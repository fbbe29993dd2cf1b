#pragma once

namespace boxwright {

// Of stored activations and of the operands of convolutions. Sums and weights are floats in either.
enum class Precision { kF32, kBf16 };

}  // namespace boxwright
