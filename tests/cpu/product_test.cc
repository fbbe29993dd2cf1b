#include <gtest/gtest.h>
#include <rapidcheck/gtest.h>

#include <algorithm>
#include <cmath>
#include <vector>

#include "base/random.h"
#include "cpu/matrices.h"
#include "cpu/steps/toom_cook.h"

namespace boxwright::cpu {
namespace {

// Small whole numbers, so that every order of adding gives the same sum.
std::vector<float> WholeNumbers(int64_t count, Random random) {
  std::vector<float> values(count);
  for (float& value : values) value = static_cast<float>(random.Below(9)) - 4;
  return values;
}

int64_t Length(int64_t most) {
  return *rc::gen::resize(rc::kNominalSize, rc::gen::inRange<int64_t>(1, most));
}

RC_GTEST_PROP(Product, IsExactAndWritesNothingElse,
              (bool add, bool finishes, bool packed, bool turn_a, bool turn_b, uint64_t seed)) {
  const int64_t m = Length(*rc::gen::element(15, 300));
  const int64_t n = Length(*rc::gen::element(140, 300));
  const int64_t k = Length(*rc::gen::element(5, m > 20 ? 300 : 700));
  std::vector<float> left = WholeNumbers(m * k, Random(seed));
  // Enough zeros, in most cases, to be skipped.
  const float zeros = *rc::gen::element(0.F, 0.6F, 0.9F, 0.995F);
  Random holes(seed + 3);
  for (float& value : left) value = holes.Uniform() < zeros ? 0 : value;
  const std::vector<float> right = WholeNumbers(k * n + kLineFloats, Random(seed + 1));
  const Elements a = turn_a ? Elements{left.data(), 1, m} : Elements{left.data(), k, 1};
  const Elements b = packed && turn_b ? Elements{right.data(), 1, k} : Elements{right.data(), n, 1};
  std::vector<float> room(PackedMatrix::Size({k, n}));
  const PackedMatrix matrix(room.data(), k);
  matrix.Set({0, k}, {0, n}, b);

  std::vector<float> actual = WholeNumbers((m + 1) * (n + 1), Random(seed + 2));
  std::vector<float> expected = actual;
  const std::vector<float> coefficients = WholeNumbers(2 * n, Random(seed + 4));
  const Affine finish = {coefficients.data(), &coefficients[n], nullptr, -30, 50};
  for (int64_t i = 0; i < m; ++i) {
    for (int64_t j = 0; j < n; ++j) {
      float& sum = expected[i * (n + 1) + j];
      if (!add) sum = 0;
      for (int64_t p = 0; p < k; ++p) sum += *a.From(i, p).data * *b.From(p, j).data;
      if (finishes) sum = std::clamp(sum * finish.scale[j] + finish.shift[j], finish.low, finish.high);
    }
  }
  Multiply({m,
            n,
            k,
            a,
            packed ? matrix.From(0) : PanelsOf({right.data(), n}),
            {actual.data(), n + 1},
            add,
            zeros > 0,
            finishes ? &finish : nullptr});
  RC_ASSERT(actual == expected);
}

// Only a zero that is skipped keeps a NaN on the right out of the result.
TEST(Product, SkipsZerosButNotNans) {
  constexpr int64_t kSide = 128;
  for (const bool turned : {false, true}) {
    std::vector<float> left(kSide * kSide);
    std::vector<float> right(kSide * kSide, 2);
    std::vector<float> result(kSide * kSide);
    for (int64_t i = 1; i < kSide; ++i) left[i * kSide + i] = i == 5 ? NAN : 3;
    right[0] = NAN;
    const Elements a = Elements::Of({left.data(), kSide});
    Multiply({kSide,
              kSide,
              kSide,
              turned ? a.Transposed() : a,
              PanelsOf({right.data(), kSide}),
              {result.data(), kSide},
              false,
              true});
    EXPECT_EQ(result[kSide], 6);
    EXPECT_TRUE(std::isnan(result[5 * kSide + 7]));
  }
}

TEST(ToomCook, JoinsEachInputToTheOutputsThatItsTapsReach) {
  for (int outputs = 1; outputs <= 8; ++outputs) {
    for (int taps = 1; outputs + taps - 1 <= 8; ++taps) {
      const ToomCook method(outputs, taps);
      const int points = outputs + taps - 1;
      for (int term = 0; term < outputs * taps * points; ++term) {
        const int output = term % outputs;
        const int tap = term / outputs % taps;
        const int input = term / outputs / taps;
        double weight = 0;
        for (int point = 0; point < points; ++point) {
          weight += *method.of_outputs.elements().From(point, output).data *
                    *method.of_taps.elements().From(point, tap).data *
                    *method.of_inputs.elements().From(point, input).data;
        }
        ASSERT_NEAR(weight, input == output + tap ? 1 : 0, 2e-6)
            << outputs << " outputs, " << taps << " taps";
      }
    }
  }
}

}  // namespace
}  // namespace boxwright::cpu
