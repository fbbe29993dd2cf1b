#pragma once

#include <map>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "graph/graph.h"
#include "graph/pass_random.h"

namespace boxwright {

// One use of a graph. Nodes that it does not need are not run.
struct Request {
  bool training = false;
  std::map<Value, Shape> feeds;  // Any value may be fed, which cuts it off from its inputs.
  std::vector<Value> results;
  std::vector<Value> losses;  // Results too. In training, their sum is differentiated.
  // In training, values are dropped and computed again, which changes no result, to keep the arena within
  // this many bytes. If that cannot be done, the arena is as small as it can be made.
  std::optional<int64_t> arena_limit;
  // In inference: every pass has the same weights, so what is made of them may be kept, in more memory.
  bool same_weights = false;

  bool operator==(const Request&) const = default;
};

// What a pass takes, in bytes. None of it but the tables is touched before Begin.
struct Footprint {
  int64_t arena = 0;   // Shared by a device's executors, as are the tiles.
  int64_t tiles = 0;   // Of all threads.
  int64_t tables = 0;  // The executor's own.
  // Its multiplications and its traffic, in a unit that takes about the same time in any pass.
  double work = 0;
  double recomputed = 0;  // The work that is done twice, as a share of that of a pass that repeats none.
  int64_t gpu = 0;        // In a GPU's own memory, with the weights and their gradients.
};

// A request, ready to run many times. A pass is Begin, then feeds and fetches in the graph's order,
// then in training Backward. So a caller can match and sample between two parts of one graph.
class Executor {
 public:
  virtual ~Executor() = default;

  // `weights` is laid out by the graph's variables. It and the fed arrays must outlive the pass.
  virtual void Begin(std::span<const float> weights, PassRandom random) = 0;
  virtual void Feed(Value value, std::span<const float> values) = 0;
  // Runs the graph as far as this result. It stays valid until the next pass on the same device.
  virtual std::span<const float> Fetch(Value value) = 0;
  // Adds to `gradients`, which is laid out like the weights.
  virtual void Backward(std::span<float> gradients) = 0;

  virtual const Shape& shape(Value value) const = 0;
  virtual Footprint footprint() const = 0;
};

// Its executors share one working memory, so only one pass is under way at a time.
class Device {
 public:
  virtual ~Device() = default;

  // The graph and the device must outlive the executor.
  virtual std::unique_ptr<Executor> Compile(const Graph& graph, const Request& request) = 0;
  // Gives the working memory back to the system, until the next pass begins.
  virtual void Release() = 0;
};

}  // namespace boxwright
