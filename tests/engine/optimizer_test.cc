#include "engine/optimizer.h"

#include <gmock/gmock.h>

#include <cmath>
#include <functional>

#include "base/random.h"

namespace boxwright {
namespace {

constexpr float kRate = 0.03F;

// One weight's rule as Keras documents it, in double: from the gradient and the count of updates, the change.
using Definition = std::function<double(double gradient, int count)>;

// The weights are updated in uneven ranges, so that vectors and their remainders both occur.
void ExpectFollows(const decltype(OptimizerSettings::method)& method, const Definition& definition) {
  constexpr int kSize = 203;
  constexpr float kFactor = 0.7F;
  Optimizer optimizer({method, ConstantRate{kRate}}, kSize);
  std::vector<Definition> definitions(kSize, definition);
  std::vector<float> weights(kSize);
  std::vector<double> expected(kSize);
  Random random(1);
  for (int step = 0; step < 40; ++step) {
    std::vector<float> gradients(kSize);
    for (int i = 0; i < kSize; ++i) {
      gradients[i] = i % 7 == 0 ? 0 : random.Normal() * std::pow(10.F, static_cast<float>(i % 5 - 3));
      expected[i] += definitions[i](kFactor * gradients[i], step + 1);
    }
    const auto cut = static_cast<int64_t>(1 + random.Below(kSize - 1));
    for (const Range range : {Range{cut, kSize}, Range{0, cut}})
      optimizer.Update(step, range, kFactor, gradients, weights);
  }
  for (int i = 0; i < kSize; ++i)
    EXPECT_NEAR(weights[i], expected[i], 2e-5 * (1 + std::abs(expected[i]))) << i;
}

TEST(Optimizer, MomentumFollowsItsDefinition) {
  ExpectFollows(Momentum{0.8F}, [velocity = 0.](double gradient, int) mutable {
    return velocity = 0.8 * velocity - kRate * gradient;
  });
}

TEST(Optimizer, AdamFollowsItsDefinition) {
  ExpectFollows(Adam{1e-3F}, [mean = 0., squares = 0.](double gradient, int count) mutable {
    mean = 0.9 * mean + 0.1 * gradient;
    squares = 0.999 * squares + 0.001 * gradient * gradient;
    return -kRate * std::sqrt(1 - std::pow(0.999, count)) / (1 - std::pow(0.9, count)) * mean /
           (std::sqrt(squares) + 1e-3);
  });
}

TEST(Optimizer, RmsPropFollowsItsDefinition) {
  ExpectFollows(RmsProp{0.8F, 0.5F, 0.1F}, [squares = 0., velocity = 0.](double gradient, int count) mutable {
    squares = 0.9 * squares + 0.1 * gradient * gradient;
    velocity = 0.8 * velocity + kRate / (1 + 0.5 * (count - 1)) * gradient / std::sqrt(squares + 0.1);
    return -velocity;
  });
}

TEST(Optimizer, RmsPropWithoutMomentumAddsEpsilonAfterTheRoot) {
  ExpectFollows(RmsProp{0, 0, 0.1F}, [squares = 0.](double gradient, int) mutable {
    squares = 0.9 * squares + 0.1 * gradient * gradient;
    return -kRate * gradient / (std::sqrt(squares) + 0.1);
  });
}

}  // namespace
}  // namespace boxwright
