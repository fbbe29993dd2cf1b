#pragma once

#include <vector>

#include "models/network.h"
#include "models/settings.h"

namespace boxwright {

// For each anchor or proposal: [batch, rows, 4 * k] and [batch, rows, classes], after any column for the
// background.
struct Predictions {
  Value codes = 0;
  Value logits = 0;
};

Predictions AddSsdHeads(Network& network, const std::vector<Value>& maps, const SsdSettings& settings,
                        int classes);
Predictions AddProposalHead(Network& network, const std::vector<Value>& maps,
                            const ProposalSettings& settings);
Predictions AddClassifierHead(Network& network, Value features, const BoxClassifierSettings& settings,
                              int classes);

// Of a convolution with its bias.
VariableId LastKernel(const Graph& graph, Value output);

}  // namespace boxwright
