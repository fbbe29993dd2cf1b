// Makes up a data set with a detector's results, and times the COCO evaluation of it. See scoring.py.
//
// usage: boxwright-bench-scoring PHOTOS CLASSES OBJECTS_A_PHOTO [FILE]
// FILE gets a line for each box: photo, class, score (-1 for an object), is_crowd, x, y, width, height.

#include <fmt/format.h>
#include <fmt/os.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <string>
#include <vector>

#include "base/random.h"
#include "base/stopwatch.h"
#include "detection/coco_metrics.h"

namespace boxwright {
namespace {

constexpr int kDetections = 100;
constexpr int kRepeats = 3;

struct Photo {
  std::vector<Object> objects;
  std::vector<Detection> detections;
};

// As in COCO, a few classes are common.
int DrawClass(Random& random, int classes) {
  const float share = random.Uniform(0, 1);
  return 1 + static_cast<int>(share * share * static_cast<float>(classes));
}

Box DrawBox(Random& random) {
  const float side = 8 * std::exp2(random.Uniform(0, 5));
  const float y = random.Uniform(0, 400);
  const float x = random.Uniform(0, 560);
  return {y, x, y + side, x + side * random.Uniform(0.5F, 2)};
}

// A third of the detections lie near an object, and the nearer ones score higher.
Detection DrawDetection(Random& random, const std::vector<Object>& objects, int classes) {
  if (random.Below(3) != 0) return {DrawBox(random), DrawClass(random, classes), random.Uniform(0, 0.5F)};
  const Object& object = objects[random.Below(objects.size())];
  const float error = random.Uniform(0, 0.4F);
  const auto moved = [&](float edge, float side) { return edge + side * random.Uniform(-error, error); };
  const Box& box = object.box;
  return {{moved(box.ymin, box.height()), moved(box.xmin, box.width()), moved(box.ymax, box.height()),
           moved(box.xmax, box.width())},
          object.class_id,
          random.Uniform(0.4F, 1) - error};
}

Photo DrawPhoto(Random random, int classes, int mean_objects) {
  Photo photo;
  photo.objects.resize(1 + random.Below(2 * mean_objects - 1));
  for (Object& object : photo.objects)
    object = {DrawBox(random), DrawClass(random, classes), 1, random.Below(100) == 0};
  photo.detections.resize(kDetections);
  for (Detection& detection : photo.detections) detection = DrawDetection(random, photo.objects, classes);
  std::ranges::sort(photo.detections, std::greater(), &Detection::score);
  return photo;
}

void Write(const std::vector<Photo>& photos, const std::string& path) {
  fmt::ostream file = fmt::output_file(path);
  for (int id = 1; const Photo& photo : photos) {
    const auto write = [&](int class_id, double score, bool is_crowd, const Box& box) {
      file.print("{} {} {} {:d} {} {} {} {}\n", id, class_id, score, is_crowd, double{box.xmin},
                 double{box.ymin}, double{box.width()}, double{box.height()});
    };
    for (const Object& object : photo.objects) write(object.class_id, -1, object.is_crowd, object.box);
    for (const Detection& found : photo.detections) write(found.class_id, found.score, false, found.box);
    ++id;
  }
}

void Time(const std::vector<Photo>& photos, int classes) {
  std::vector<int> ids(classes);
  std::iota(ids.begin(), ids.end(), 1);
  std::vector<double> seconds;
  std::vector<double> figures;
  for (int repeat = 0; repeat < kRepeats; ++repeat) {
    const Stopwatch stopwatch;
    CocoEvaluator evaluator(ids);
    for (const Photo& photo : photos) evaluator.AddImage(photo.objects, photo.detections);
    figures.clear();
    for (const Metric& metric : evaluator.Scores().metrics)
      figures.push_back(metric.value.value_or(kNoFigure));
    seconds.push_back(stopwatch.Seconds());
  }
  std::ranges::sort(seconds);
  fmt::print("{{\"seconds\": {}, \"figures\": [{}]}}\n", seconds[kRepeats / 2], fmt::join(figures, ", "));
}

}  // namespace
}  // namespace boxwright

int main(int count, char** words) try {
  const std::vector<std::string> arguments(words + 1, words + count);
  const int classes = std::stoi(arguments.at(1));
  std::vector<boxwright::Photo> photos(std::stoi(arguments.at(0)));
  for (size_t i = 0; i < photos.size(); ++i)
    photos[i] = boxwright::DrawPhoto(boxwright::Random(0).Fork(i), classes, std::stoi(arguments.at(2)));
  if (arguments.size() > 3) Write(photos, arguments[3]);
  Time(photos, classes);
} catch (const std::exception& error) {
  std::fputs(error.what(), stderr);
  return 1;
}
