#include <algorithm>
#include <map>

#include "comparison.h"
#include "config/job.h"
#include "engine/weights/open.h"
#include "engine/weights/starting.h"
#include "printer.h"
#include "storage/system/path.h"
#include "train/rig.h"

// A case of starting weights: the config's fine_tune_checkpoint, and what its own library computes from it.
// Its tensors are "pixels" (0 to 255), "fed/NAME" and "infer/NAME". A name is a landmark's or a layer's.
namespace boxwright::parity {
namespace {

constexpr double kTolerance = 2e-4;

Value Named(const Network& network, const std::string& name) {
  if (const auto landmark = network.landmarks.find(name); landmark != network.landmarks.end()) {
    return landmark->second;
  }
  const std::vector<Node>& nodes = network.graph.nodes();
  const auto last = std::ranges::find(nodes.rbegin(), nodes.rend(), name, &Node::layer);
  Require(last != nodes.rend(), "we have no layer " + name);
  return static_cast<Value>(nodes.rend() - last - 1);
}

std::vector<float> Scaled(std::vector<float> pixels, const PixelScaling& scaling) {
  for (size_t i = 0; i < pixels.size(); ++i)
    pixels[i] = pixels[i] * scaling.scale.at(i % 3) + scaling.offset.at(i % 3);
  return pixels;
}

}  // namespace

void CompareStartingWeights(Comparison& comparison) {
  const Job job = LoadJob(JoinPath(comparison.folder(), kConfigFileName), "", Purpose::kTrain);
  Require(job.train.starting_weights.has_value(), "the config has no fine_tune_checkpoint");
  Printer printer;
  const std::unique_ptr<WeightSource> source = OpenWeights(job.train.starting_weights->path, printer);
  Rig rig(job.model, source->dialect(), comparison.machine());
  const Network& network = rig.detector().network();
  std::vector<float> weights(network.graph.flat_size());
  LoadStartingWeights(*source, *job.train.starting_weights, network, weights);

  Request request = {.feeds = {{network.image, comparison.file().Get("pixels").shape}}};
  std::map<Value, std::vector<float>> fed = {
      {network.image, Scaled(comparison.Recorded("pixels"), network.scaling)}};
  std::map<Value, std::string> results;
  for (const auto& [name, entry] : comparison.file().entries()) {
    if (name == "pixels") continue;
    const Value value = Named(network, name.substr(name.find('/') + 1));
    if (name.starts_with("fed/")) {
      request.feeds[value] = entry.shape;
      fed[value] = comparison.Recorded(name);
    } else {
      request.results.push_back(value);
      results[value] = name;
    }
  }
  const std::unique_ptr<Executor> executor = rig.device().Compile(network.graph, request);
  executor->Begin(weights, Random(0));
  for (const auto& [value, values] : fed) executor->Feed(value, values);
  for (const auto& [value, name] : results) comparison.Relative(name, executor->Fetch(value), kTolerance);
}

}  // namespace boxwright::parity
