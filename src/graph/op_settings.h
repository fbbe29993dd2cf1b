#pragma once

#include <optional>
#include <variant>

namespace boxwright {

// The hard swish is x * relu6(x + 3) / 6, and the hard sigmoid relu6(x + 3) * kHardSigmoidSlope.
enum class ActivationKind { kNone, kRelu, kRelu6, kSigmoid, kSwish, kHardSigmoid, kHardSwish };

inline constexpr float kHardSigmoidSlope = 0.16667F;  // As slim rounds it.

// The others only clamp.
constexpr bool IsCurve(ActivationKind kind) { return kind > ActivationKind::kRelu6; }

// How a blend's weights become its inputs' shares: as they are, by a softmax, or by a ReLU and their sum.
enum class BlendKind { kWeightedSum, kAttention, kFastAttention };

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
