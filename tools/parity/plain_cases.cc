// The cases that have no model.

#include <cmath>
#include <cstdio>
#include <map>

#include "comparison.h"
#include "config/job.h"
#include "data/batch.h"
#include "detection/coco_metrics.h"
#include "engine/optimizer.h"
#include "engine/schedule.h"
#include "graph/box_arrays.h"
#include "imaging/codec.h"
#include "storage/system/path.h"

namespace boxwright::parity {
namespace {

// From "fixed_HxW" or "keep_MIN_MAX[_pad]".
Resizer ResizerNamed(const std::string& name) {
  const size_t second = name.find_first_of("x_", name.find('_') + 1) + 1;
  const int a = std::stoi(name.substr(name.find('_') + 1));
  const int b = std::stoi(name.substr(second));
  if (name.starts_with("fixed_")) return {.size = {a, b}};
  return {.kind = Resizer::Kind::kKeepAspectRatio,
          .min_dimension = a,
          .max_dimension = b,
          .pad_to_max_dimension = name.ends_with("_pad")};
}

std::vector<float> WithChannels(Size size) {
  return {static_cast<float>(size.height), static_cast<float>(size.width), 3};
}

}  // namespace

void CompareImageResize(Comparison& comparison) {
  const SafetensorsReader& file = comparison.file();
  ThreadPool pool(1);
  for (const auto& [name, entry] : file.entries()) {
    if (!name.ends_with("/image")) continue;
    const std::string side = name.substr(0, name.find('/'));
    const std::string prefix = ParentFolder(name);
    const std::vector<int64_t>& shape = file.Get(side + "/input").shape;
    Image photo({static_cast<int>(shape[0]), static_cast<int>(shape[1])});
    photo.rgb = file.Read<uint8_t>(side + "/input");
    Batch batch;
    FillBatch({&photo, 1}, ResizerNamed(BaseName(prefix)), {}, pool, batch);
    comparison.Absolute(name, batch.pixels.span(), 1e-3);
    comparison.Exact(prefix + "/true_shape", WithChannels(batch.samples[0].true_size));
  }

  std::vector<int32_t> sizes = file.Read<int32_t>("keep_sizes");
  for (size_t row = 0; row < sizes.size(); row += 6) {
    const Resizer resizer = {.kind = Resizer::Kind::kKeepAspectRatio,
                             .min_dimension = sizes[row + 2],
                             .max_dimension = sizes[row + 3]};
    const Size resized = resizer.Resized({sizes[row], sizes[row + 1]});
    sizes[row + 4] = resized.height;
    sizes[row + 5] = resized.width;
  }
  comparison.Exact("keep_sizes", std::vector<float>(sizes.begin(), sizes.end()));

  const std::vector<uint8_t> bytes = file.Read<uint8_t>("jpeg/bytes");
  const Image decoded = DecodeImage(std::string(bytes.begin(), bytes.end()), "jpeg/bytes");
  comparison.Exact("jpeg/decoded", std::vector<float>(decoded.rgb.begin(), decoded.rgb.end()));
}

void CompareLearningRate(Comparison& comparison) {
  const std::vector<float> gradients = comparison.Recorded("gradients");
  for (const auto& [name, entry] : comparison.file().entries()) {
    if (!name.ends_with("/rates")) continue;
    const std::string variant = ParentFolder(name);
    const OptimizerSettings settings = LoadOptimizer(JoinPath(comparison.folder(), variant + ".config"));
    std::vector<float> rates(entry.shape.at(0));
    for (int64_t step = 0; step < std::ssize(rates); ++step) rates[step] = RateAt(settings.schedule, step);
    comparison.Absolute(name, rates, 1e-7);

    std::vector<float> weights = comparison.Recorded("start");
    const int64_t size = std::ssize(weights);
    Optimizer optimizer(settings, size);
    std::vector<float> path;
    for (int64_t step = 0; step < std::ssize(gradients) / size; ++step) {
      optimizer.Update(step, {0, size}, 1, std::span(gradients).subspan(step * size, size), weights);
      path.insert(path.end(), weights.begin(), weights.end());
    }
    comparison.Absolute(variant + "/weights", path, 1e-5);
  }
}

void CompareCocoMetrics(Comparison& comparison) {
  const SafetensorsReader& file = comparison.file();
  const auto for_each_box = [&](const std::string& group, const std::string& column, const auto& take) {
    const std::vector<float> boxes = file.ReadAsFloat(group + "/boxes");
    const std::vector<int32_t> images = file.Read<int32_t>(group + "/image");
    const std::vector<int32_t> classes = file.Read<int32_t>(group + "/classes");
    const std::vector<float> values = file.ReadAsFloat(group + "/" + column);
    for (size_t i = 0; i < images.size(); ++i) take(images[i], AsBoxes(boxes)[i], classes[i], values[i]);
  };
  std::map<int, std::pair<std::vector<Object>, std::vector<Detection>>> images;
  for_each_box("truth", "is_crowd", [&](int image, Box box, int id, float crowd) {
    images[image].first.push_back({box, id, 1, crowd != 0});
  });
  for_each_box("detections", "scores", [&](int image, Box box, int id, float score) {
    images[image].second.push_back({box, id, score});
  });

  CocoEvaluator evaluator(std::vector{1, 2, 3, 4, 5});
  for (const auto& [id, image] : images) evaluator.AddImage(image.first, image.second);
  const std::vector<double> recorded = file.Read<double>("metrics");
  const std::vector<Metric> metrics = evaluator.Scores().metrics;
  for (size_t i = 0; i < recorded.size(); ++i) {
    comparison.Add(metrics.at(i).tag, std::abs(metrics.at(i).value.value_or(kNoFigure) - recorded[i]), 1e-9);
  }
}

}  // namespace boxwright::parity
