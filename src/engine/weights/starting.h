#pragma once

#include <span>
#include <string>

#include "base/error.h"
#include "base/thread_pool.h"
#include "engine/settings.h"
#include "engine/weights/source.h"

namespace boxwright {

// Each variable's values depend on the seed and its path alone.
void InitializeWeights(const Graph& graph, Random random, ThreadPool& pool, std::span<float> weights);

struct LoadReport {
  std::string summary;  // What was loaded, and what starts afresh.
  Findings findings;
};

// Overwrites what the source has of the parts that the settings ask for.
// Throws checkpoint-mismatch, naming the first variable, if the backbone or the neck would load only in part.
LoadReport LoadStartingWeights(const WeightSource& source, const StartingWeights& settings,
                               const Network& network, std::span<float> weights);

// Finds what LoadStartingWeights does from names and shapes, and reads no values.
Findings MatchStartingWeights(const WeightSource& source, const StartingWeights& settings,
                              const Network& network);
// Reads and finds what LoadStartingWeights does, in the memory of one variable.
Findings VerifyStartingWeights(const WeightSource& source, const StartingWeights& settings,
                               const Network& network);

// Says whether the original can use the results of `network`, which is `model` in some dialect.
Finding Portability(const Network& network, const ModelSettings& model, std::string where);

}  // namespace boxwright
