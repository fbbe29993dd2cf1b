#pragma once

#include <cstdint>
#include <future>
#include <optional>
#include <utility>
#include <vector>

#include "data/input_pipeline.h"

namespace boxwright {

// How a run takes its input: batch after batch, its share of each in even parts.
struct PartOrder {
  int64_t first_position = 0;
  int64_t batch_size = 1;
  Range share;
  int64_t parts_per_batch = 1;
  std::optional<int64_t> batches;  // None if there is no end.

  // Within its batch.
  Range Part(int64_t index) const {
    const Range part = EvenPart(share.size(), parts_per_batch, index);
    return {share.begin + part.begin, share.begin + part.end};
  }
};

// Gives a run its parts in turn. A photo is one thread's work, so where a part has fewer photos than there
// are threads, several parts are read at once. That changes no sample.
class PartReader {
 public:
  // `in_background` is for a run that computes on a GPU: the next parts are then read while it does, by as
  // many threads again.
  PartReader(InputPipeline& input, ThreadPool& pool, const PartOrder& order, int64_t parts_at_once,
             bool in_background = false);

  // It lasts until the next call, or Release.
  const Batch& Next();
  // Gives back the memory. Parts that were waiting will be read again.
  void Release();
  // The input's, which may not be asked while it is read.
  Findings TakeWarnings() { return std::exchange(warnings_, {}); }
  // The time that went into the parts that are waiting, and so belongs to later steps.
  double SecondsAhead() const { return seconds_per_part_ * static_cast<double>(read_.end - next_); }

 private:
  // Its positions; none after the last.
  std::optional<Range> PartAt(int64_t number) const;
  void PrefetchParts() const;
  std::vector<Range> PartsFrom(int64_t first) const;
  void ReadMore();
  void ReadAhead();

  InputPipeline& input_;
  ThreadPool& pool_;
  PartOrder order_;
  std::vector<Batch> batches_;
  Range read_;  // The numbers of the parts in `batches_`.
  int64_t next_ = 0;
  double seconds_per_part_ = 0;
  Findings warnings_;

  std::optional<ThreadPool> background_;
  std::vector<Batch> ahead_;   // The parts after those in `batches_`.
  std::future<void> reading_;  // Last, since it waits as it is destroyed.
};

}  // namespace boxwright
