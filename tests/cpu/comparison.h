#pragma once

#include <map>
#include <string>
#include <vector>

#include "base/thread_pool.h"
#include "cpu/network.h"
#include "cpu/tuning.h"

namespace boxwright::testing {

// Cuts even the smallest layer into many parts and tiles, or failing that, slices.
inline constexpr cpu::Tuning kManyParts = {.pieces = 4,
                                           .tile_floats = 64,
                                           .min_tile_rows = 5,
                                           .min_slice = 1,
                                           .min_band_lines = 0,
                                           .direct_cost = 0};
inline constexpr cpu::Tuning kManySlices = {.pieces = 32,
                                            .tile_floats = 64,
                                            .min_tile_rows = 40,
                                            .min_slice = 1,
                                            .min_band_lines = 0,
                                            .direct_cost = 0};
inline constexpr cpu::Tuning kAlwaysWinograd = {.tile_floats = 4096, .winograd_tiles = 5, .direct_cost = 1e9};

// If a test program sets this, what follows tests that device instead of the CPU executor.
inline std::unique_ptr<Device> (*make_other_device)(ThreadPool&, Precision) = nullptr;

struct Outcome {
  std::map<Value, std::vector<float>> results;  // The losses too.
  std::vector<float> gradients;

  bool operator==(const Outcome&) const = default;
};

Outcome RunPass(Executor& executor, const Request& request, const Numbers& numbers);
// On a device of its own.
Outcome RunOnce(const Network& network, const Numbers& numbers);

// How the CPU executor differs from the twin, or from itself on other threads or when it recomputes;
// empty if it does not. Covers training and inference under several tunings, on devices whose memory is full
// of NaNs.
std::string Disagreement(const Network& network);
// The tolerance is a share of each array's largest magnitude.
std::string DisagreementInBfloat16(const Network& network, double tolerance);

}  // namespace boxwright::testing
