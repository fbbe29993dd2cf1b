#include "cpu/twin.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <ranges>
#include <stdexcept>
#include <tuple>
#include <utility>

#include "cpu/tape.h"

namespace boxwright::testing {
namespace {

struct Array {
  Shape shape;
  std::vector<Real> values;

  explicit Array(Shape dimensions) : shape(std::move(dimensions)), values(ElementCount(shape)) {}

  int size() const { return static_cast<int>(values.size()); }
  int batch() const { return static_cast<int>(shape[0]); }
  int height() const { return static_cast<int>(shape[1]); }
  int width() const { return static_cast<int>(shape[2]); }
  int channels() const { return static_cast<int>(shape.back()); }
  int rows() const { return size() / channels(); }
  int Pixel(int image, int y, int x) const { return (image * height() + y) * width() + x; }

  Real& operator()(int row, int channel) { return values.at(row * channels() + channel); }
  Real operator()(int row, int channel) const { return values.at(row * channels() + channel); }

  Array WithChannels(int count) const {
    Shape other = shape;
    other.back() = count;
    return Array(other);
  }
  Box BoxAt(int index) const {
    const auto at = [&](int i) { return static_cast<float>(values.at(4 * index + i).value); };
    return {at(0), at(1), at(2), at(3)};
  }
  double Largest() const {
    double largest = 0;
    for (const Real x : values) largest = std::max(largest, std::abs(x.value));
    return largest;
  }
};

// One side of a sliding window.
struct Side {
  int outputs = 0;
  int before = 0;

  Side(int length, int taps, const Window& window) {
    const int reach = (taps - 1) * window.dilation + 1;
    int padding = window.padding == Padding::kSymmetric ? reach - 1 : 0;
    if (window.padding == Padding::kSame) {
      padding = std::max((length - 1) / window.stride * window.stride + reach - length, 0);
    }
    before = padding / 2;
    outputs = (length + padding - reach) / window.stride + 1;
  }
};

// A place in a window, and the pixel of the image under it.
struct Seen {
  int tap;
  int pixel;
};

using Reduce = std::function<Real(const std::vector<Seen>&, int channel)>;

Array Slide(const Array& image, const Window& window, int channels, const Reduce& reduce) {
  const Side down(image.height(), window.size.height, window);
  const Side across(image.width(), window.size.width, window);
  Array out({image.batch(), down.outputs, across.outputs, channels});
  for (int row = 0; row < out.rows(); ++row) {
    const int top = row / out.width() % out.height() * window.stride - down.before;
    const int left = row % out.width() * window.stride - across.before;
    std::vector<Seen> seen;
    for (int tap = 0; tap < window.taps(); ++tap) {
      const int y = top + tap / window.size.width * window.dilation;
      const int x = left + tap % window.size.width * window.dilation;
      if (y < 0 || y >= image.height() || x < 0 || x >= image.width()) continue;
      seen.push_back({tap, image.Pixel(row / out.width() / out.height(), y, x)});
    }
    for (int c = 0; c < channels; ++c) out(row, c) = reduce(seen, c);
  }
  return out;
}

Array Tabulate(Array out, const std::function<Real(int row, int channel)>& element) {
  for (int row = 0; row < out.rows(); ++row) {
    for (int c = 0; c < out.channels(); ++c) out(row, c) = element(row, c);
  }
  return out;
}

Real Sum(int count, const std::function<Real(int)>& term) {
  Real sum = 0;
  for (int i = 0; i < count; ++i) sum += term(i);
  return sum;
}

Real Sigmoid(Real x) { return 1 / (1 + Exp(0 - x)); }

Real Softmax(const Array& logits, int row, int column, double scale) {
  return Exp(logits(row, column) / scale) /
         Sum(logits.channels(), [&](int c) { return Exp(logits(row, c) / scale); });
}

// What each op means.
struct Definitions {
  const Graph& graph;
  const std::vector<Real>& weights;
  bool training;
  Random random;
  const std::vector<Array>& in;
  TwinOutcome& outcome;

  Real Weight(VariableId id, int index) const { return weights[graph.variables()[id].offset + index]; }

  // A value exactly on a corner came from an earlier clamp or a copy, and is there in floats too.
  void NoteCorner(double distance, double largest) const {
    if (distance != 0)
      outcome.corner_distance = std::min(outcome.corner_distance, std::abs(distance) / largest);
  }

  Array operator()(const op::Input&) const { throw std::logic_error("an input is not fed"); }

  Array operator()(const op::Conv& op) const {
    const int inputs = in[0].channels();
    const auto outputs = static_cast<int>(graph.variables()[op.kernel].shape.back());
    return Slide(in[0], op.window, outputs, [&](const std::vector<Seen>& seen, int c) {
      Real sum = 0;
      for (const auto [tap, pixel] : seen) {
        for (int i = 0; i < inputs; ++i)
          sum += in[0](pixel, i) * Weight(op.kernel, (tap * inputs + i) * outputs + c);
      }
      return sum;
    });
  }

  // Each input spreads over the outputs that a convolution would gather into it.
  Array operator()(const op::TransposedConv& op) const {
    const int inputs = in[0].channels();
    const auto outputs = static_cast<int>(graph.variables()[op.kernel].shape[2]);
    Array out({in[0].batch(), in[0].height() * op.window.stride, in[0].width() * op.window.stride, outputs});
    int row = 0;
    Slide(Array(out), op.window, 1, [&](const std::vector<Seen>& seen, int) {
      for (const auto [tap, pixel] : seen) {
        for (int c = 0; c < outputs; ++c)
          out(pixel, c) += Sum(inputs, [&](int i) {
            return in[0](row, i) * Weight(op.kernel, (tap * outputs + c) * inputs + i);
          });
      }
      return ++row;
    });
    return out;
  }

  Array operator()(const op::Depthwise& op) const {
    return Slide(in[0], op.window, in[0].channels(), [&](const std::vector<Seen>& seen, int c) {
      Real sum = 0;
      for (const auto [tap, pixel] : seen)
        sum += in[0](pixel, c) * Weight(op.kernel, tap * in[0].channels() + c);
      return sum;
    });
  }

  Array operator()(const op::MaxPool& op) const {
    const double largest = in[0].Largest();
    return Slide(in[0], op.window, in[0].channels(), [&](const std::vector<Seen>& seen, int c) {
      Real best = in[0](seen.at(0).pixel, c);
      for (const Seen& at : seen) {
        if (in[0](at.pixel, c).value > best.value) best = in[0](at.pixel, c);
      }
      if (op.pads_with_zeros && std::ssize(seen) < op.window.taps()) {
        NoteCorner(best.value, largest);
        if (best.value < 0) return Real(0);
      }
      for (const Seen& at : seen) NoteCorner(best.value - in[0](at.pixel, c).value, largest);
      return best;
    });
  }

  Array operator()(const op::AveragePool& op) const {
    return Slide(in[0], op.window, in[0].channels(), [&](const std::vector<Seen>& seen, int c) {
      const auto count = static_cast<int>(seen.size());
      return Sum(count, [&](int i) { return in[0](seen[i].pixel, c); }) / count;
    });
  }

  Array operator()(const op::Bias& op) const {
    return Tabulate(in[0], [&](int row, int c) { return in[0](row, c) + Weight(op.bias, c); });
  }

  Array operator()(const op::BatchNorm& op) const {
    Array x = in[0];
    const int n = x.rows();
    for (int c = 0; c < x.channels(); ++c) {
      Real mean = Weight(op.mean, c);
      Real variance = Weight(op.variance, c);
      if (training && op.batch_statistics) {
        mean = Sum(n, [&](int row) { return x(row, c); }) / n;
        variance = Sum(n, [&](int row) { return Pow(x(row, c) - mean, 2); }) / n;
        Move(op.mean, c, mean.value, op.decay);
        Move(op.variance, c, variance.value * n / std::max(op.unbiased ? n - 1 : n, 1), op.decay);
      }
      for (int row = 0; row < n; ++row) {
        x(row, c) = (x(row, c) - mean) / Pow(variance + op.epsilon, 0.5);
        if (op.gamma) x(row, c) = x(row, c) * Weight(*op.gamma, c);
        if (op.beta) x(row, c) += Weight(*op.beta, c);
      }
    }
    return x;
  }

  void Move(VariableId id, int c, double batch, double decay) const {
    const double moving = Weight(id, c).value;
    outcome.gradients[graph.variables()[id].offset + c] += moving - (moving * decay + batch * (1 - decay));
  }

  Array operator()(const op::Activation& op) const {
    if (op.kind == ActivationKind::kNone) return in[0];
    const double largest = in[0].Largest();
    const auto clamp = [&](Real x, double top) -> Real {
      NoteCorner(x.value, largest);
      NoteCorner(x.value - top, largest);
      if (x.value <= 0) return 0;
      return x.value >= top ? top : x;
    };
    return Tabulate(in[0], [&](int row, int c) {
      const Real x = in[0](row, c);
      using enum ActivationKind;
      if (op.kind == kSigmoid) return Sigmoid(x);
      if (op.kind == kSwish) return x * Sigmoid(x);
      if (op.kind == kHardSigmoid) return clamp(x + 3, 6) * 0.16667;
      if (op.kind == kHardSwish) return x * clamp(x + 3, 6) / 6;
      return clamp(x, op.kind == kRelu6 ? 6 : HUGE_VAL);
    });
  }

  Array operator()(const op::Blend& op) const {
    const auto count = static_cast<int>(in.size());
    const auto part = [&](int i) {
      const Real weight = Weight(op.weights, i);
      if (op.kind == BlendKind::kAttention) return Real(1);
      return op.kind == BlendKind::kFastAttention && weight.value <= 0 ? 0 : weight;
    };
    const Real total = op.kind == BlendKind::kFastAttention ? Sum(count, part) + 1e-4 : 1;
    return Tabulate(in[0], [&](int row, int c) {
      return Sum(count, [&](int i) { return part(i) * in[i](row, c); }) / total;
    });
  }

  Array operator()(const op::Gate&) const {
    return Tabulate(in[0], [&](int row, int c) {
      return in[0](row, c) * in[1](row / in[0].height() / in[0].width(), c);
    });
  }

  Array operator()(const op::Add& op) const {
    return Tabulate(in[0], [&](int row, int c) { return in[0](row, c) + op.scale * in[1](row, c); });
  }

  // Each row or image has its own stream of draws.
  Array operator()(const op::Dropout& op) const {
    if (!training) return in[0];
    Random draws = random;
    return Tabulate(in[0], [&](int row, int c) {
      if (op.whole_images) draws = random.Fork(row / in[0].height() / in[0].width());
      if (c == 0 && !op.whole_images) draws = random.Fork(row);
      return draws.Uniform() < op.keep_probability ? in[0](row, c) / op.keep_probability : 0;
    });
  }

  Array operator()(const op::Concat&) const {
    int channels = 0;
    for (const Array& part : in) channels += part.channels();
    return Tabulate(in[0].WithChannels(channels), [&](int row, int c) {
      int part = 0;
      while (c >= in[part].channels()) c -= in[part++].channels();
      return in[part](row, c);
    });
  }

  Array operator()(const op::SpatialMean&) const {
    const int pixels = in[0].height() * in[0].width();
    return Tabulate(Array({in[0].batch(), 1, 1, in[0].channels()}), [&](int image, int c) {
      return Sum(pixels, [&](int i) { return in[0](image * pixels + i, c); }) / pixels;
    });
  }

  Array operator()(const op::Upsample&) const {
    const int height = in[1].height();
    const int width = in[1].width();
    return Tabulate(in[1].WithChannels(in[0].channels()), [&](int row, int c) {
      return in[0](in[0].Pixel(row / width / height, row / width % height / 2, row % width / 2), c);
    });
  }

  Array operator()(const op::CropAndResize& op) const {
    const Array& map = in[0];
    const auto along = [&](double low, double high, int index) {
      return std::lerp(low, high, op.size == 1 ? 0.5 : index / (op.size - 1.0));
    };
    return Tabulate(Array({in[1].rows(), op.size, op.size, map.channels()}), [&](int row, int c) -> Real {
      const int index = row / op.size / op.size;
      const Box box = in[1].BoxAt(index);
      if (box.area() < op.least_area || box.area() >= op.too_large_area) return 0;
      const double y =
          along(box.ymin, box.ymax, row / op.size % op.size) / in[2].height() * (map.height() - 1);
      const double x = along(box.xmin, box.xmax, row % op.size) / in[2].width() * (map.width() - 1);
      if (y < 0 || y > map.height() - 1 || x < 0 || x > map.width() - 1) return 0;
      const auto image = static_cast<int>(index / in[1].shape[1]);
      Real sum = 0;
      for (int i = 0; i < map.height(); ++i) {
        for (int j = 0; j < map.width(); ++j) {
          const double share = std::max(1 - std::abs(y - i), 0.0) * std::max(1 - std::abs(x - j), 0.0);
          if (share > 0) sum += share * map(map.Pixel(image, i, j), c);
        }
      }
      return sum;
    });
  }

  Array operator()(const op::JoinRows& op) const {
    const int batch = in[0].batch();
    std::vector<Real> values;
    for (int image = 0; image < batch; ++image) {
      for (const Array& part : std::span(in).subspan(1)) {
        const int size = part.size() / batch;
        for (int i = 0; i < size; ++i) values.push_back(part.values[image * size + i]);
      }
    }
    Array out({batch, std::ssize(values) / batch / op.columns, op.columns});
    out.values = values;
    return out;
  }

  Array operator()(const op::Columns& op) const {
    return Tabulate(in[0].WithChannels(static_cast<int>(op.picks.size())),
                    [&](int row, int c) { return in[0](row, op.picks[c]).value; });
  }

  Array operator()(const op::Anchors& op) const {
    std::vector<Size> maps;
    for (const Array& map : std::span(in).subspan(1)) maps.push_back({map.height(), map.width()});
    const std::vector<Box> anchors = GenerateAnchors(op.settings, maps, {in[0].height(), in[0].width()});
    const bool clips =
        op.clip == op::Anchors::Clip::kAlways || (op.clip != op::Anchors::Clip::kNever && !training);
    return Tabulate(Array({std::ssize(anchors), 4}), [&](int row, int c) {
      const Box& box = anchors[row];
      const double edge = std::array{box.ymin, box.xmin, box.ymax, box.xmax}[c];
      return clips ? std::clamp<double>(edge, 0, c % 2 == 0 ? in[0].height() : in[0].width()) : edge;
    });
  }

  Array operator()(const op::Inside&) const {
    return Tabulate(in[0].WithChannels(1), [&](int row, int) {
      const Box box = in[0].BoxAt(row);
      return box.ymin >= 0 && box.xmin >= 0 && box.ymax <= in[1].height() && box.xmax <= in[1].width() ? 1
                                                                                                       : 0;
    });
  }

  Array operator()(const op::DecodeBoxes& op) const {
    return Tabulate(in[0], [&](int row, int c) {
      const int axis = c % 2;
      const auto code = [&](int i) { return in[0](row, c / 4 * 4 + i).value / op.coder.scales[i]; };
      const double low = in[1](row % in[1].rows(), axis).value;
      const double high = in[1](row % in[1].rows(), axis + 2).value;
      const double centre = (low + high) / 2 + code(axis) * (high - low);
      const double length = std::exp(code(axis + 2)) * (high - low);
      return c % 4 < 2 ? centre - length / 2 : centre + length / 2;
    });
  }

  Array operator()(const op::Scores& op) const {
    return Tabulate(in[0], [&](int row, int c) {
      if (op.kind == ScoreKind::kSoftmax) return Softmax(in[0], row, c, op.logit_scale).value;
      const double x = in[0](row, c).value / op.logit_scale;
      return op.kind == ScoreKind::kSigmoid ? Sigmoid(x).value : x;
    });
  }

  // Suppression itself is tested with src/detection.
  Array operator()(const op::Nms& op) const {
    const auto anchors = static_cast<int>(in[0].shape[1]);
    const int boxes_per_row = in[0].channels() / 4;
    Array out({in[0].batch(), op.settings.max_total_detections, op::Nms::kColumns});
    for (int image = 0; image < out.batch(); ++image) {
      std::vector<int> sources;
      std::vector<Box> boxes;
      std::vector<float> scores;
      for (int row = image * anchors; row < (image + 1) * anchors; ++row) {
        if (in.size() == 4 && in[3](row % in[3].rows(), 0).value == 0) continue;
        sources.push_back(row % anchors);
        for (int i = 0; i < boxes_per_row; ++i) boxes.push_back(in[0].BoxAt(row * boxes_per_row + i));
        for (int c = op.first_class_column; c < in[1].channels(); ++c)
          scores.push_back(static_cast<float>(in[1](row, c).value));
      }
      int row = image * op.settings.max_total_detections;
      for (const auto& [box, class_id, score, source] :
           SuppressNonMaxima(op.settings, boxes, {scores, in[1].channels() - op.first_class_column, 0},
                             in[2].BoxAt(image))) {
        int column = op::Nms::kBox;
        for (const float edge : {box.ymin, box.xmin, box.ymax, box.xmax}) out(row, column++) = edge;
        out(row, op::Nms::kScore) = score;
        out(row, op::Nms::kClass) = class_id;
        out(row++, op::Nms::kSource) = sources[source];
      }
    }
    return out;
  }

  // Sorts every peak, where the product keeps a heap.
  Array operator()(const op::Peaks& op) const {
    const Array highest = (*this)(op::MaxPool{{{op.settings.window, op.settings.window}}});
    const int cells = in[0].height() * in[0].width();
    Array out({in[0].batch(), op.settings.max_detections, op::Nms::kColumns});
    for (int image = 0; image < out.batch(); ++image) {
      std::vector<std::tuple<double, int, int>> peaks;
      for (int row = image * cells; row < (image + 1) * cells; ++row) {
        for (int c = 0; c < in[0].channels(); ++c) {
          const double score = in[0](row, c).value;
          if (score > 0 && highest(row, c).value - score < 1e-6) peaks.emplace_back(-score, row, c);
        }
      }
      std::ranges::sort(peaks);
      for (int at = image * op.settings.max_detections;
           const auto& [loss, row, c] : peaks | std::views::take(op.settings.max_detections)) {
        for (int edge = 0; edge < 4; ++edge) {
          const int axis = edge % 2;
          const int place = axis == 0 ? row % cells / in[0].width() : row % in[0].width();
          const double half = std::max(in[1](row, axis).value, 0.0) / (edge < 2 ? -2 : 2);
          out(at, edge) =
              std::clamp((place + in[2](row, axis).value + half) / in[3](image, 2 + axis).value, 0.0, 1.0);
        }
        out(at, op::Nms::kScore) = -loss;
        out(at, op::Nms::kClass) = c + 1;
        out(at++, op::Nms::kSource) = row % cells;
      }
    }
    return out;
  }

  Array operator()(const op::HeatLoss& op) const {
    return Tabulate(in[0].WithChannels(1), [&](int row, int) {
      return Sum(in[0].channels(), [&](int c) {
        const double weight = in[1](row, c).value;
        Real score = Sigmoid(in[0](row, c));
        if (score.value < 1e-4 || score.value > 1 - 1e-4) score = std::clamp(score.value, 1e-4, 1 - 1e-4);
        const Real right = weight < 0 ? score : 1 - score;
        return 0 - std::abs(weight) * Pow(1 - right, op.gamma) * Log(right);
      });
    });
  }

  Array operator()(const op::BoxLoss& op) const {
    return Tabulate(in[0].WithChannels(1), [&](int row, int) -> Real {
      const int code = in[0].channels() == 4 ? 0 : static_cast<int>(in[2](row, 0).value) - 1;
      if (code < 0) return 0;
      return Sum(4, [&](int i) {
        const Real error = in[0](row, 4 * code + i) - in[1](row, i).value;
        const Real distance = error.value < 0 ? 0 - error : error;
        return distance.value <= op.delta ? error * error / 2 : op.delta * (distance - op.delta / 2);
      });
    });
  }

  Array operator()(const op::ClassLoss& op) const {
    return Tabulate(in[0].WithChannels(1), [&](int row, int) -> Real {
      const auto label = static_cast<int>(in[1](row, 0).value);
      if (const auto* softmax = std::get_if<SoftmaxLoss>(&op.kind)) {
        return label < 0 ? 0 : 0 - Log(Softmax(in[0], row, label, softmax->logit_scale));
      }
      const auto& focal = std::get<SigmoidLoss>(op.kind);
      return Sum(in[0].channels(), [&](int c) {
        const Real logit = c == label ? in[0](row, c) : 0 - in[0](row, c);
        const double balance = !focal.alpha ? 1 : c == label ? *focal.alpha : 1 - *focal.alpha;
        return 0 - balance * Pow(Sigmoid(0 - logit), focal.gamma) * Log(Sigmoid(logit));
      });
    });
  }

  Array operator()(const op::WeightedSum& op) const {
    Array out(Shape{1});
    out(0, 0) = op.scale * Sum(in[0].size(), [&](int i) { return in[0].values[i] * in[1].values[i].value; });
    return out;
  }
};

std::vector<Real> Parameters(const Graph& graph, const std::vector<float>& values, bool training) {
  std::vector<Real> weights(values.begin(), values.end());
  for (const Variable& variable : graph.variables()) {
    if (!training || variable.role != Variable::Role::kTrained) continue;
    for (Real& weight : variable.In(std::span(weights))) weight = Parameter(weight.value);
  }
  return weights;
}

}  // namespace

TwinOutcome RunTwin(const Graph& graph, const Request& request, const Numbers& numbers) {
  ClearTape();
  const std::vector<Real> weights = Parameters(graph, numbers.weights, request.training);
  TwinOutcome outcome = {.gradients = std::vector<double>(weights.size())};
  std::map<Value, Array> arrays;
  for (const auto& [value, shape] : request.feeds) {
    std::ranges::copy(numbers.feeds.at(value), arrays.emplace(value, shape).first->second.values.begin());
  }
  const std::function<const Array&(Value)> evaluate = [&](Value value) -> const Array& {
    if (arrays.contains(value)) return arrays.at(value);
    const Node& node = graph.nodes()[value];
    std::vector<Array> inputs;
    inputs.reserve(node.inputs.size());
    for (const Value input : node.inputs) inputs.push_back(evaluate(input));
    const Definitions definitions = {graph,  weights, request.training, numbers.random.Fork(value),
                                     inputs, outcome};
    return arrays.emplace(value, std::visit(definitions, node.op)).first->second;
  };
  const auto report = [&](Value value) {
    if (!outcome.shapes.emplace(value, evaluate(value).shape).second) return;
    for (const Real x : evaluate(value).values) outcome.results[value].push_back(x.value);
  };
  std::ranges::for_each(request.results, report);
  std::ranges::for_each(request.losses, report);

  Real total = 0;
  for (const Value loss : request.losses) total += evaluate(loss)(0, 0);
  const std::vector<double> slopes = Differentiate(total);
  for (size_t i = 0; i < weights.size(); ++i) outcome.gradients[i] += slopes[weights[i].entry];
  return outcome;
}

}  // namespace boxwright::testing
