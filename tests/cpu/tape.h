#pragma once

#include <vector>

namespace boxwright::testing {

// A number that remembers, on the tape, how it was made.
struct Real {
  double value = 0;
  int entry = 0;  // 0 for a constant.

  Real(double constant = 0) : value(constant) {}  // NOLINT(google-explicit-constructor)
  Real(double number, int tape_entry) : value(number), entry(tape_entry) {}
};

// Reverse-mode differentiation of scalars. There is one tape.
void ClearTape();
Real Parameter(double value);
// The derivative of `result` by every entry.
std::vector<double> Differentiate(Real result);

Real operator+(Real a, Real b);
Real operator-(Real a, Real b);
Real operator*(Real a, Real b);
Real operator/(Real a, Real b);
Real Exp(Real x);
Real Log(Real x);
Real Pow(Real x, double power);

inline Real& operator+=(Real& a, Real b) { return a = a + b; }

}  // namespace boxwright::testing
