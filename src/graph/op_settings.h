#pragma once

#include <optional>
#include <variant>

namespace boxwright {

enum class ActivationKind { kNone, kRelu, kRelu6 };

enum class ScoreKind { kIdentity, kSigmoid, kSoftmax };

// Plain sigmoid cross entropy is gamma 0 with no alpha.
struct SigmoidLoss {
  float gamma = 0;
  std::optional<float> alpha;
};

struct SoftmaxLoss {
  float logit_scale = 1;
};

using ClassLossKind = std::variant<SigmoidLoss, SoftmaxLoss>;

}  // namespace boxwright
