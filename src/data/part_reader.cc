#include "data/part_reader.h"

#include <algorithm>
#include <iterator>

#include "base/stopwatch.h"

namespace boxwright {

PartReader::PartReader(InputPipeline& input, ThreadPool& pool, const PartOrder& order, int64_t parts_at_once,
                       bool in_background)
    : input_(input), pool_(pool), order_(order), batches_(parts_at_once) {
  if (in_background) background_.emplace(pool.size());
}

const Batch& PartReader::Next() {
  if (next_ == read_.end) ReadMore();
  Batch& batch = batches_[next_ - read_.begin];
  batch.first = order_.Part(next_++ % order_.parts_per_batch).begin;
  return batch;
}

void PartReader::Release() {
  if (reading_.valid()) reading_.wait();
  reading_ = {};
  ahead_.clear();
  for (Batch& batch : batches_) batch = {};
  read_ = {next_, next_};
}

std::optional<Range> PartReader::PartAt(int64_t number) const {
  const int64_t batch = number / order_.parts_per_batch;
  if (order_.batches && batch >= *order_.batches) return std::nullopt;
  const int64_t start = order_.first_position + batch * order_.batch_size;
  const Range part = order_.Part(number % order_.parts_per_batch);
  return Range{start + part.begin, start + part.end};
}

// All of them each time, since a record that was in the cache may have been pushed out since.
void PartReader::PrefetchParts() const {
  int64_t left = input_.PositionsAhead();
  for (int64_t number = next_; left > 0; ++number) {
    const std::optional<Range> part = PartAt(number);
    if (!part) return;
    input_.Prefetch(*part);
    if (number >= next_ + std::ssize(batches_)) left -= part->size();
  }
}

std::vector<Range> PartReader::PartsFrom(int64_t first) const {
  std::vector<Range> parts;
  for (int64_t number = first; parts.size() < batches_.size(); ++number) {
    const std::optional<Range> part = PartAt(number);
    if (!part) break;
    parts.push_back(*part);
  }
  return parts;
}

void PartReader::ReadMore() {
  const std::vector<Range> parts = PartsFrom(next_);
  Require(!parts.empty(), "the last part has been read");
  const Stopwatch stopwatch;
  if (reading_.valid()) {
    reading_.get();
    batches_.swap(ahead_);
    PrefetchParts();
  } else {
    PrefetchParts();
    input_.Read(parts, pool_, std::span(batches_).first(parts.size()));
  }
  std::ranges::move(input_.TakeWarnings(), std::back_inserter(warnings_));
  read_ = {next_, next_ + std::ssize(parts)};
  seconds_per_part_ = stopwatch.Seconds() / static_cast<double>(parts.size());
  ReadAhead();
}

void PartReader::ReadAhead() {
  if (!background_) return;
  const std::vector<Range> parts = PartsFrom(read_.end);
  if (parts.empty()) return;
  ahead_.resize(batches_.size());
  reading_ = std::async(std::launch::async, [this, parts, &pool = *background_] {
    input_.Read(parts, pool, std::span(ahead_).first(parts.size()));
  });
}

}  // namespace boxwright
