#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <span>

#include "base/arithmetic.h"
#include "base/error.h"
#include "base/thread_pool.h"
#include "data/batch.h"
#include "data/input_settings.h"
#include "data/input_survey.h"
#include "imaging/codec.h"
#include "imaging/image.h"
#include "imaging/pixel_scaling.h"
#include "imaging/resizer.h"

namespace boxwright {

// An input reader as a numbered stream of samples. The sample at a position depends only on the
// settings and the seed, so the stream can be read in any order and resumes from one integer.
class InputPipeline {
 public:
  // Finds and indexes the records. Faults in single boxes are for `check` to report.
  InputPipeline(InputSettings settings, const Resizer& resizer, const PixelScaling& scaling, uint64_t seed);
  InputPipeline(InputPipeline&&) noexcept;
  InputPipeline& operator=(InputPipeline&&) noexcept;
  ~InputPipeline();

  // In all the files.
  int64_t records() const;
  // The number of positions, from num_epochs and sample_1_of_n_examples; none if endless.
  std::optional<int64_t> length() const;

  InputSurvey Survey() const;
  // No more threads than this will read and decode at once. It changes no sample.
  void LimitReaders(int readers);

  // Fills `batch` with `count` samples from `first_position` on. They must lie within length().
  // Those that follow them are prefetched.
  // A record that cannot be used is skipped: an endless stream takes the next in its place, and one that
  // ends gives fewer samples. Throws too-many-bad-records when more than one in a thousand has been.
  void Read(int64_t first_position, int count, ThreadPool& pool, Batch& batch);
  // The same for several batches at once, each with its range of positions.
  void Read(std::span<const Range> parts, ThreadPool& pool, std::span<Batch> batches);

  // How many of the positions that come next a reader should Prefetch: 0 unless records are in a bucket.
  int64_t PositionsAhead() const;
  // Starts to fetch their records. It is cheap for those that are there, and any beyond the end are passed
  // over.
  void Prefetch(Range positions) const;

  // The photo at a position without augmentation, shrunk if it is larger than `largest_side`.
  Image Photo(int64_t position, int largest_side = kMaxImageSide) const;

  // The records that were skipped since the last call.
  Findings TakeWarnings();

 private:
  class State;
  std::unique_ptr<State> state_;
};

// The settings' own index, if they have one. A path of weight 0 is not opened.
std::shared_ptr<const RecordIndex> IndexRecords(const InputSettings& settings);

// An error if more than one in a thousand is bad.
std::optional<Finding> TooManyBadRecords(const InputSettings& settings, int64_t bad, int64_t records);

}  // namespace boxwright
