#include "export/calibration.h"

#include <algorithm>
#include <set>

#include "data/input_pipeline.h"

namespace boxwright::exporting {

// A feature's span is the mean of the photos' extremes, so that one odd photo does not cost all the others
// their precision. A prediction's covers them all, since it is the rare high score that matters.
std::optional<Calibration> Calibrate(const Inference& inference, std::span<const float> weights,
                                     InputSettings input, Rig& rig, Observer& observer) {
  constexpr int64_t kMostPhotos = 200;
  input.augmentations.clear();
  input.shuffle = true;
  input.num_epochs = 0;
  InputPipeline pipeline(std::move(input), inference.resizer, inference.detector.network().scaling,
                         /*seed=*/0);
  const int64_t photos = std::min(kMostPhotos, pipeline.records());

  Calibration calibration;
  std::set<Value> predictions;
  for (const Step& step : inference.steps) {
    const Node& node = inference.node(step.first);
    if (std::holds_alternative<op::JoinRows>(node.op)) predictions.insert_range(node.inputs);
    if (inference.shape(step.result).size() == 4) calibration[step.result] = {};
  }
  Request request = inference.request;
  for (const auto& [value, extremes] : calibration) request.results.push_back(value);
  const std::unique_ptr<Executor> executor = rig.device().Compile(rig.graph(), request);
  Batch batch;
  for (int64_t photo = 0; photo < photos; ++photo) {
    if (observer.ShouldStop()) return std::nullopt;
    pipeline.Read(photo, 1, rig.pool(), batch);
    observer.Report(pipeline.TakeWarnings());
    executor->Begin(weights, Random(0));
    const Outcome outcome =
        inference.detector.Forward(Task::kDetect, ImagesOf(batch), *executor, rig.pool(), Random(0));
    for (auto& [value, extremes] : calibration) {
      const auto [least, most] = std::ranges::minmax(executor->Fetch(value));
      const auto count = static_cast<float>(photos);
      extremes = predictions.contains(value)
                     ? Extremes{std::min(extremes.least, least), std::max(extremes.most, most)}
                     : Extremes{extremes.least + least / count, extremes.most + most / count};
    }
    observer.Show({"calibrating", photo + 1, photos});
  }
  return calibration;
}

}  // namespace boxwright::exporting
