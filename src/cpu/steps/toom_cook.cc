#include "cpu/steps/toom_cook.h"

#include <algorithm>
#include <cmath>
#include <numbers>

namespace boxwright::cpu {
namespace {

// Polynomials are evaluated at y / x. Points spread evenly round a half circle keep rounding errors small.
struct Point {
  double x;
  double y;
};

std::vector<Point> SpreadPoints(int count) {
  std::vector<Point> points;
  points.reserve(count);
  for (int i = 0; i < count; ++i) {
    const double angle = std::numbers::pi * i / count;
    points.push_back({std::cos(angle), std::sin(angle)});
  }
  return points;
}

SmallMatrix Evaluation(const std::vector<Point>& points, int terms) {
  SmallMatrix matrix = {static_cast<int>(points.size()), terms};
  for (const Point& point : points) {
    for (int power = 0; power < terms; ++power) {
      matrix.values.push_back(
          static_cast<float>(std::pow(point.y, power) * std::pow(point.x, terms - 1 - power)));
    }
  }
  return matrix;
}

// A row is Lagrange's polynomial: 1 at its own point and 0 at the others.
SmallMatrix Interpolation(const std::vector<Point>& points) {
  const auto count = static_cast<int>(points.size());
  SmallMatrix matrix = {count, count};
  for (const Point& own : points) {
    std::vector<double> terms(count);
    terms[0] = 1;
    for (const Point& other : points) {
      if (&other == &own) continue;
      const double at_own = own.y * other.x - own.x * other.y;
      for (int power = count - 1; power >= 0; --power) {
        terms[power] = ((power > 0 ? terms[power - 1] * other.x : 0) - terms[power] * other.y) / at_own;
      }
    }
    for (const double term : terms) matrix.values.push_back(static_cast<float>(term));
  }
  return matrix;
}

}  // namespace

SmallMatrix SmallMatrix::Transposed() const {
  SmallMatrix result = {columns, rows};
  for (int column = 0; column < columns; ++column) {
    for (int row = 0; row < rows; ++row) result.values.push_back(values[row * columns + column]);
  }
  return result;
}

SmallMatrix SmallMatrix::WithColumnsReversed() const {
  SmallMatrix result = *this;
  for (auto row = result.values.begin(); row != result.values.end(); row += columns)
    std::reverse(row, row + columns);
  return result;
}

ToomCook::ToomCook(int outputs, int taps) {
  const std::vector<Point> points = SpreadPoints(outputs + taps - 1);
  of_outputs = Evaluation(points, outputs);
  of_taps = Evaluation(points, taps);
  of_inputs = Interpolation(points);
}

}  // namespace boxwright::cpu
