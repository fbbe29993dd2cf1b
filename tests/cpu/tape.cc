#include "cpu/tape.h"

#include <cmath>

namespace boxwright::testing {
namespace {

struct Entry {
  int a = 0;
  int b = 0;
  double by_a = 0;
  double by_b = 0;
};

std::vector<Entry> tape(1);

Real Append(double value, const Entry& entry) {
  tape.push_back(entry);
  return {value, static_cast<int>(tape.size()) - 1};
}

Real Record(double value, Real a, double by_a, Real b = 0, double by_b = 0) {
  return a.entry == 0 && b.entry == 0 ? Real(value) : Append(value, {a.entry, b.entry, by_a, by_b});
}

}  // namespace

void ClearTape() { tape.resize(1); }

Real Parameter(double value) { return Append(value, {}); }

std::vector<double> Differentiate(Real result) {
  std::vector<double> slopes(tape.size());
  slopes[result.entry] = 1;
  for (int i = result.entry; i > 0; --i) {
    slopes[tape[i].a] += slopes[i] * tape[i].by_a;
    slopes[tape[i].b] += slopes[i] * tape[i].by_b;
  }
  slopes[0] = 0;
  return slopes;
}

Real operator+(Real a, Real b) { return Record(a.value + b.value, a, 1, b, 1); }
Real operator-(Real a, Real b) { return Record(a.value - b.value, a, 1, b, -1); }
Real operator*(Real a, Real b) { return Record(a.value * b.value, a, b.value, b, a.value); }
Real operator/(Real a, Real b) {
  return Record(a.value / b.value, a, 1 / b.value, b, -a.value / (b.value * b.value));
}
Real Exp(Real x) { return Record(std::exp(x.value), x, std::exp(x.value)); }
Real Log(Real x) { return Record(std::log(x.value), x, 1 / x.value); }
Real Pow(Real x, double power) {
  return Record(std::pow(x.value, power), x, power == 0 ? 0 : power * std::pow(x.value, power - 1));
}

}  // namespace boxwright::testing
