#include "engine/runner.h"

#include <algorithm>

#include "base/arithmetic.h"
#include "base/pages.h"

namespace boxwright {
namespace {

Images PartOf(const Images& images, Range part) {
  const int64_t floats = 3 * Pixels(images.size);
  return {images.size,
          images.pixels.subspan(part.begin * floats, part.size() * floats),
          {images.true_sizes.begin() + part.begin, images.true_sizes.begin() + part.end},
          {images.objects.begin() + part.begin, images.objects.begin() + part.end}};
}

}  // namespace

struct Runner::Lane {
  Lane(const Detector& detector, const DeviceMaker& make_device)
      : device(make_device(pool)), runner(detector, *device, pool) {}

  ThreadPool pool{1};
  std::unique_ptr<Device> device;
  Runner runner;
};

Images ImagesOf(const Batch& batch) {
  Images images = {batch.size, batch.pixels.span()};
  images.first = batch.first;
  for (const Sample& sample : batch.samples) {
    images.true_sizes.push_back(sample.true_size);
    images.objects.emplace_back(sample.objects);
  }
  return images;
}

Runner::Runner(const Detector& detector, Device& device, ThreadPool& pool, const DeviceMaker& make_device)
    : detector_(detector), device_(device), pool_(pool) {
  while (make_device && std::ssize(lanes_) < pool.size())
    lanes_.push_back(std::make_unique<Lane>(detector, make_device));
}

Runner::~Runner() = default;

// Threads that share each layer wait for one another, and read what another's cache holds.
bool Runner::RunsInLanes(Task task, int64_t images) const {
  return task != Task::kTrain && !lanes_.empty() && images % std::ssize(lanes_) == 0;
}

// With the weights already packed, single images cost no more, and a slow core simply takes fewer.
int64_t Runner::PartsInLanes(Task task, int64_t images) const {
  return KeepsWeights(task) ? images : std::ssize(lanes_);
}

Runner::Pass Runner::Forward(Task task, const Batch& batch, std::span<const float> weights, Random random) {
  return Forward(task, ImagesOf(batch), weights, random);
}

Outcome Runner::Infer(Task task, const Batch& batch, std::span<const float> weights, Random random) {
  const Images images = ImagesOf(batch);
  if (!RunsInLanes(task, images.count())) return Forward(task, images, weights, random).outcome;
  if (!lanes_hold_memory_) Release();
  lanes_hold_memory_ = true;
  std::vector<Outcome> parts(PartsInLanes(task, images.count()));
  pool_.ParallelFor(std::ssize(parts), [&](int64_t i, int thread) {
    const Images part = PartOf(images, EvenPart(images.count(), std::ssize(parts), i));
    Runner& lane = lanes_[KeepsWeights(task) ? thread : i]->runner;
    parts[i] = lane.Forward(task, part, weights, random.Fork(i)).outcome;
  });
  Outcome whole;
  for (Outcome& part : parts) {
    whole.AddLosses(part);
    std::ranges::move(part.detections, std::back_inserter(whole.detections));
  }
  return whole;
}

Runner::Pass Runner::Forward(Task task, const Images& images, std::span<const float> weights, Random random) {
  if (lanes_hold_memory_) Release();
  Executor& executor = ExecutorFor(task, images.count(), images.size);
  executor.Begin(weights, {random.Fork("dropout"), images.first, images.count()});
  return {executor, detector_.Forward(task, images, executor, pool_, random.Fork("sampling"))};
}

Runner::PassBytes Runner::Measure(Task task, int64_t images, Size size,
                                  std::optional<int64_t> arena_limit) const {
  if (RunsInLanes(task, images)) {
    const int64_t lanes = std::ssize(lanes_);
    const int64_t parts = PartsInLanes(task, images);
    const auto [one, pixels, targets] =
        lanes_.front()->runner.Measure(task, images / parts, size, arena_limit);
    return {{lanes * one.arena, lanes * one.tiles, lanes * one.tables, static_cast<double>(parts) * one.work},
            parts * pixels,
            lanes * targets};
  }
  const Request request = RequestFor(task, images, size, arena_limit);
  PassBytes bytes = {device_.Compile(detector_.graph(), request)->footprint()};
  for (const auto& [value, shape] : request.feeds) {
    const int64_t fed = ElementCount(shape) * kFloatBytes;
    if (shape.size() == 4) {
      bytes.pixels += fed;
    } else {
      bytes.targets += detector_.TargetCopies() * fed;
    }
  }
  return bytes;
}

void Runner::LimitArena(std::optional<int64_t> bytes) {
  arena_limit_ = bytes;
  Release();
}

// Packing a small model's weights takes a good part of one photo's time. A large one's would take too much
// room.
void Runner::PromiseSameWeights() {
  constexpr int64_t kMostFloats = 8 << 20;
  same_weights_ = detector_.graph().flat_size() <= kMostFloats;
  for (const std::unique_ptr<Lane>& lane : lanes_) lane->runner.PromiseSameWeights();
}

void Runner::Release() {
  compiled_.clear();
  device_.Release();
  for (const std::unique_ptr<Lane>& lane : lanes_) lane->runner.Release();
  lanes_hold_memory_ = false;
}

Request Runner::RequestFor(Task task, int64_t images, Size size, std::optional<int64_t> arena_limit) const {
  Request request = detector_.MakeRequest(task, images, size);
  if (request.training) request.arena_limit = arena_limit;
  request.same_weights = KeepsWeights(task);
  return request;
}

Executor& Runner::ExecutorFor(Task task, int64_t images, Size size) {
  const auto found = std::ranges::find_if(compiled_, [&](const Compiled& one) {
    return one.task == task && one.images == images && one.size == size;
  });
  if (found != compiled_.end()) {
    compiled_.splice(compiled_.begin(), compiled_, found);
  } else {
    if (compiled_.size() == kMaxExecutors) compiled_.pop_back();
    compiled_.push_front({task, images, size,
                          device_.Compile(detector_.graph(), RequestFor(task, images, size, arena_limit_))});
  }
  return *compiled_.front().executor;
}

// Upright and flat photos in one batch are padded to a square.
Size LargestInput(const Resizer& resizer, int64_t images) {
  const int longer = resizer.max_dimension;
  return resizer.FixedSize().value_or(
      Size{images == 1 ? std::min(resizer.min_dimension, longer) : longer, longer});
}

}  // namespace boxwright
