#include "report/chart.h"

#include <algorithm>
#include <cmath>

namespace boxwright::report {
namespace {

constexpr double kLogarithmicRatio = 30;
constexpr int kMostTicks = 5;
constexpr size_t kMostDots = 40;
constexpr int kColours = 8;  // Of the style sheet.

// 1, 2 or 5 times a power of ten.
double RoundSpacing(double least) {
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

class Axis {
 public:
  Axis() = default;
  Axis(Chart::Scale scale, double least, double most) {
    if (scale == Chart::Scale::kShare || most <= 0) return;
    if (scale == Chart::Scale::kSteps) {
      high_ = most;
      spacing_ = RoundSpacing(std::max(most / kMostTicks, 1.0));
    } else if (scale == Chart::Scale::kMagnitude && least > 0 && most > kLogarithmicRatio * least) {
      is_logarithmic_ = true;
      low_ = std::floor(std::log10(least));
      high_ = std::log10(most);
      spacing_ = std::ceil((high_ - low_) / kMostTicks);
    } else {
      spacing_ = RoundSpacing(most / kMostTicks);
      high_ = spacing_ * std::ceil(most / spacing_);
    }
  }

  bool is_logarithmic() const { return is_logarithmic_; }

  // In per cent of its length.
  double Place(double value) const {
    return 100 *
           std::clamp(((is_logarithmic_ ? std::log10(value) : value) - low_) / (high_ - low_), 0.0, 1.0);
  }

  std::vector<double> Ticks() const {
    std::vector<double> ticks;
    for (int i = 0; low_ + (i - 1e-6) * spacing_ <= high_; ++i)
      ticks.push_back(is_logarithmic_ ? std::pow(10, low_ + i * spacing_) : i * spacing_);
    return ticks;
  }

 private:
  bool is_logarithmic_ = false;
  double low_ = 0;
  double high_ = 1;
  double spacing_ = 0.2;
};

Axis AxisOf(const Chart& chart, Chart::Scale scale, double Point::* coordinate, double most) {
  double least = HUGE_VAL;
  for (const Chart::Line& line : chart.lines) {
    for (const Point& point : line.points) {
      least = std::min(least, point.*coordinate);
      most = std::max(most, point.*coordinate);
    }
  }
  return {scale, least, most};
}

std::string TickText(double value) {
  if (value >= 1e6 && value < 1e9) return fmt::format("{:g}M", value / 1e6);
  if (value >= 1e4 && value < 1e6) return fmt::format("{:g}k", value / 1e3);
  return fmt::format("{:g}", value);
}

Html Grid(const Axis& x, const Axis& y) {
  Html grid;
  for (const double tick : y.Ticks()) {
    grid += Html(R"(<line class="rule" x2="100%" y1="{0:.2f}%" y2="{0:.2f}%"/>)"
                 R"(<text x="-8" y="{0:.2f}%" dy="4" text-anchor="end">{1}</text>)",
                 100 - y.Place(tick), TickText(tick));
  }
  for (const double tick : x.Ticks())
    grid += Html(R"(<text x="{:.2f}%" y="100%" dy="18" text-anchor="middle">{}</text>)", x.Place(tick),
                 TickText(tick));
  return grid;
}

// It is stretched to its parent, but its stroke is not.
Html Polyline(const std::vector<Point>& points, const Axis& x, const Axis& y) {
  std::string places;
  std::string last;
  for (const Point& point : points) {
    std::string place = fmt::format("{:.4g},{:.4g} ", x.Place(point.x), 100 - y.Place(point.y));
    if (place == last) continue;
    // The first comes twice, so that a single point shows.
    places += last.empty() ? place + place : place;
    last = std::move(place);
  }
  return Html(R"(<svg viewBox="0 0 100 100" preserveAspectRatio="none"><polyline points="{}"/></svg>)",
              places);
}

Html Dots(const Chart::Line& line, const Axis& x, const Axis& y) {
  Html dots;
  if (line.points.size() > (line.has_dots ? kMostDots : 1)) return dots;
  for (const Point& point : line.points) {
    dots += Html(R"(<circle cx="{:.2f}%" cy="{:.2f}%" r="3.5"><title>{:.4g} at {:.10g}</title></circle>)",
                 x.Place(point.x), 100 - y.Place(point.y), point.y, point.x);
  }
  return dots;
}

Html DrawMarker(const Chart::Marker& marker, const Axis& x) {
  const double place = x.Place(marker.x);
  const std::string_view anchor = place > 80 ? "end" : place < 20 ? "start" : "middle";
  return Html(R"(<g class="marker"><line x1="{0:.2f}%" x2="{0:.2f}%" y1="-4" y2="100%"/>)"
              R"(<text x="{0:.2f}%" y="-9" text-anchor="{1}">{2}</text></g>)",
              place, anchor, marker.label);
}

}  // namespace

Html Draw(const Chart& chart) {
  const Axis x = AxisOf(chart, chart.x_scale, &Point::x, chart.marker ? chart.marker->x : 0);
  const Axis y = AxisOf(chart, chart.y_scale, &Point::y, 0);
  Html lines;
  Html legend;
  for (size_t i = 0; i < chart.lines.size(); ++i) {
    const Chart::Line& line = chart.lines[i];
    if (line.points.empty()) continue;
    lines +=
        Html(R"(<g class="line c{}">{}{}</g>)", i % kColours, Polyline(line.points, x, y), Dots(line, x, y));
    legend += Html(R"(<li><i class="c{}"></i>{}</li>)", i % kColours, Name(line.name));
  }
  if (lines.empty()) return {};
  return Html(R"(<figure class="chart"><figcaption><h3>{0}</h3><p>{1}{2}</p></figcaption>)"
              R"(<div class="plot"><svg role="img" aria-label="{0}">{3}{4}{5})"
              R"(<text x="50%" y="100%" dy="36" text-anchor="middle">{6}</text></svg></div>)"
              "<ul class=\"legend\">{7}</ul></figure>\n",
              chart.title, chart.note, y.is_logarithmic() ? " The scale is logarithmic." : "", Grid(x, y),
              chart.marker ? DrawMarker(*chart.marker, x) : Html(), lines, chart.x_name, legend);
}

Html Sparkline(const std::vector<Point>& points) {
  return Html(R"(<span class="spark line c0">{}</span>)", Polyline(points, {}, {}));
}

}  // namespace boxwright::report
