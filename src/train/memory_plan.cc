#include "train/memory_plan.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>
#include <functional>
#include <ranges>

#include "base/arithmetic.h"
#include "engine/evaluator.h"
#include "engine/training_state.h"
#include "storage/cloud.h"
#include "train/machine.h"

namespace boxwright {
namespace {

// Measured on Linux with glibc. The first holds the libraries, the config, and the buffers and pictures of
// the files that are written; the second is for each node's names and its entries in a checkpoint.
constexpr int64_t kProgramBytes = 30 * kMiB;
constexpr int64_t kTeamBytes = 104 * kMiB;  // LibTorch, and the buffers of its collectives.
constexpr int64_t kNodeBytes = 8 << 10;
constexpr int64_t kThreadBytes = 256 << 10;  // Its stack, and its share of the heap.

// With more, a step would lose over a fifth of its speed.
constexpr double kMostRecomputed = 0.22;
constexpr int64_t kFewestForBatchNorm = 4;
// When memory is short, fewer threads decode, until they take no more than this part of it.
constexpr int64_t kBudgetsPerDecoding = 8;
// Larger batches are no faster, as their layers no longer fit the cache.
constexpr int64_t kInferencePixelsPerThread = 300'000;

// The largest count from 1 to `most` that fits, or 0.
int64_t Most(int64_t most, const std::function<bool(int64_t)>& fits) {
  if (most < 1 || fits(most)) return most;
  const auto counts = std::views::iota(int64_t{1}, most);
  return static_cast<int64_t>(std::ranges::partition_point(counts, fits) - counts.begin());
}

std::vector<Size> WorstSizes(const Resizer& resizer, int64_t images) {
  const Size size = LargestInput(resizer, images);
  if (resizer.FixedSize() || size.height == size.width) return {size};
  return {size, {size.width, size.height}};
}

Resizer WithLongerSide(Resizer resizer, int side, int side_step) {
  const Size old = LargestInput(resizer, 1);
  const auto scaled = [&](int length) {
    const double exact = static_cast<double>(length) * side / std::max(old.height, old.width);
    return std::max(static_cast<int>(std::lround(exact / side_step)), 1) * side_step;
  };
  resizer.size = {scaled(resizer.size.height), scaled(resizer.size.width)};
  resizer.min_dimension = scaled(resizer.min_dimension);
  resizer.max_dimension = scaled(resizer.max_dimension);
  return resizer;
}

// The pixels that have been read for later passes.
int64_t WaitingBytes(const PassPlan& pass, Size size) {
  return (pass.parts_read - 1) * pass.images * Pixels(size) * 3 * kFloatBytes;
}

bool FitsGpu(const MemoryUse& use, const Rig& rig) { return !rig.gpu() || use.gpu <= rig.gpu()->budget; }

// The passes of one task, beside the memory that is held throughout.
class PassFitter {
 public:
  PassFitter(const Rig& rig, Task task, const Resizer& resizer, const InputSurvey& input,
             const MemoryUse& held, const EvalSettings* scoring = nullptr)
      : rig_(rig), task_(task), resizer_(resizer), input_(input), held_(held), scoring_(scoring) {}

  MemoryUse Worst(const PassPlan& pass) const {
    return Weigh(pass, WorstSizes(resizer_, pass.images), true).use;
  }
  MemoryUse Likely(PassPlan& pass) const {
    const Size size = resizer_.FixedSize().value_or(pass.images == 1 ? input_.largest : input_.envelope);
    const Weight weight =
        Weigh(pass, size == Size() ? WorstSizes(resizer_, pass.images) : std::vector{size}, false);
    pass.recomputed = weight.recomputed;
    return weight.use;
  }

  // Decodes on fewer threads if need be, and then recomputes up to `most_recomputed`.
  std::optional<PassPlan> Fit(int64_t images, double most_recomputed) const {
    // More readers than cores would only hold more photos.
    const auto threads = static_cast<int>(std::min<int64_t>({images, rig_.threads(), cores_}));
    const std::vector<Size> sizes = WorstSizes(resizer_, images);
    PassPlan pass = {images, threads};
    const Weight whole = Weigh(pass, sizes, true);
    if (!FitsGpu(whole.use, rig_)) return std::nullopt;
    int64_t spare = rig_.budget() - whole.use.peak();
    if (spare < 0) {
      const auto is_modest = [&](int64_t readers) {
        return input_.MostBytes(static_cast<int>(readers)) <= rig_.budget() / kBudgetsPerDecoding;
      };
      pass.readers = static_cast<int>(std::max<int64_t>(Most(threads, is_modest), 1));
      spare += input_.MostBytes(threads) - input_.MostBytes(pass.readers) + ResultBytes(threads) -
               ResultBytes(pass.readers);
    }
    // Even if these sizes fit, for a smaller one may happen to pack worse.
    if (task_ == Task::kTrain) pass.arena_limit = whole.arena + spare;
    if (spare >= 0) return pass;
    if (most_recomputed == 0 || whole.arena + spare <= 0) return std::nullopt;
    const Weight tight = Weigh(pass, sizes, true);
    if (tight.use.peak() > rig_.budget() || tight.recomputed > most_recomputed) return std::nullopt;
    return pass;
  }

  // Gives every thread a photo to read, as far as half of the memory that is left allows.
  PassPlan WithPartsAhead(const PassPlan& pass) const {
    const int threads = std::min(rig_.threads(), cores_);
    if (pass.readers < pass.images || pass.images >= threads) return pass;
    const auto reading = [&](int64_t parts) {
      PassPlan ahead = pass;
      ahead.parts_read = parts;
      ahead.readers = static_cast<int>(std::min<int64_t>(parts * pass.images, threads));
      return ahead;
    };
    const auto extra = [&](int64_t parts) {
      return PixelCopies() * WaitingBytes(reading(parts), LargestInput(resizer_, pass.images)) +
             input_.MostBytes(reading(parts).readers) - input_.MostBytes(pass.readers);
    };
    const int64_t room = (rig_.budget() - Worst(pass).peak()) / 2;
    const int64_t parts =
        Most(DivideUp(threads, pass.images), [&](int64_t count) { return extra(count) <= room; });
    PassPlan ahead = reading(parts);
    ahead.arena_limit = pass.arena_limit.value() - extra(parts);
    return ahead;
  }

  // With nothing recomputed. It may be 0.
  int64_t MostImages(int64_t limit) const {
    return Most(limit, [&](int64_t images) { return Fit(images, 0).has_value(); });
  }

  // Photos of their own sizes go singly, since padding would change the results.
  std::optional<PassPlan> FitInference() const {
    const std::optional<Size> size = resizer_.FixedSize();
    const int threads = rig_.threads();
    int64_t worthwhile = size ? DivideUp(kInferencePixelsPerThread * threads, Pixels(*size)) : 1;
    // Decoding, matching and suppression go by whole images, so each thread should get as many.
    if (worthwhile > threads) worthwhile -= worthwhile % threads;
    // The photos of `detect` are not known yet, so half of the room is left for them.
    const int64_t images = task_ == Task::kDetect ? DivideUp(MostImages(2 * worthwhile), 2)
                                                  : MostImages(std::min(worthwhile, input_.length));
    return images > 0 ? Fit(images, 0) : std::nullopt;
  }

 private:
  struct Weight {
    MemoryUse use;
    int64_t arena = 0;
    double recomputed = 0;
  };

  // While a GPU trains on some parts, the next are read.
  int64_t PixelCopies() const { return rig_.gpu() && task_ == Task::kTrain ? 2 : 1; }

  int64_t ResultBytes(int readers) const {
    return scoring_ != nullptr ? Evaluator::ResultBytes(*scoring_, rig_.graph(), input_, readers) : 0;
  }

  Weight Weigh(const PassPlan& pass, const std::vector<Size>& sizes, bool worst) const {
    Runner::PassBytes most;
    for (const Size size : sizes) {
      const Runner::PassBytes one = rig_.runner().Measure(task_, pass.images, size, pass.arena_limit);
      most = {{std::max(most.device.arena, one.device.arena), std::max(most.device.tiles, one.device.tiles),
               one.device.tables, one.device.work, std::max(most.device.recomputed, one.device.recomputed),
               std::max(most.device.gpu, one.device.gpu)},
              one.pixels,
              std::max(most.targets, one.targets)};
    }
    // A fixed size has two executors, since the last part of a batch may be smaller.
    const int64_t executors = resizer_.FixedSize() ? 2 : Runner::kMaxExecutors;
    MemoryUse use = held_;
    use.activations = most.device.arena + most.device.tiles + executors * most.device.tables + most.targets +
                      ResultBytes(pass.readers);
    if (rig_.gpu()) use.gpu = rig_.gpu()->BytesFor(most.device.gpu);
    use.input = PixelCopies() * (most.pixels + WaitingBytes(pass, sizes.front())) +
                (worst ? input_.MostBytes(pass.readers) : input_.LikelyBytes(pass.readers));
    return {use, most.device.arena, most.device.recomputed};
  }

  const Rig& rig_;
  Task task_;
  Resizer resizer_;
  InputSurvey input_;
  MemoryUse held_;
  const EvalSettings* scoring_;
  int cores_ = UsableCores();
};

MemoryUse Held(const Rig& rig, int64_t records) {
  return {.program = kProgramBytes + CloudMemoryBytes() + (rig.gpu() ? rig.gpu()->LibraryBytes() : 0) +
                     kNodeBytes * std::ssize(rig.graph().nodes()) + kThreadBytes * rig.threads() +
                     records * static_cast<int64_t>(sizeof(int64_t)),
          .weights = rig.graph().flat_size() * kFloatBytes};
}

PassFitter EvaluationFitter(const Job& job, const Rig& rig, const Resizer& resizer, const InputSurvey& input,
                            const MemoryUse& held) {
  return {rig, Task::kEvaluate, resizer, input, held, &job.eval};
}

// `least` gives the least memory that the job takes with a resizer.
Error TooLarge(std::string_view doing, const Job& job, const Rig& rig, const InputSurvey& input,
               const std::function<MemoryUse(const Resizer&)>& least) {
  const Resizer& resizer = job.model.resizer;
  const Size size = LargestInput(resizer, 1);
  const int side_step = SideMultiple(job.model);
  const auto smaller = [&](int64_t steps) {
    return WithLongerSide(resizer, static_cast<int>(steps) * side_step, side_step);
  };
  // A size that the network refuses is too small for it, so the search must go on above it.
  const auto fits = [&](int64_t steps) -> std::optional<bool> {
    try {
      const MemoryUse use = least(smaller(steps));
      return use.peak() <= rig.budget() && FitsGpu(use, rig);
    } catch (const Error&) {
      return std::nullopt;
    }
  };
  const int64_t steps = Most((std::max(size.height, size.width) - 1) / side_step,
                             [&](int64_t count) { return fits(count).value_or(true); });
  const std::string resize =
      steps > 0 && fits(steps) ? fmt::format("set {} in image_resizer, which fits", ToString(smaller(steps)))
                               : "";
  const MemoryUse use = least(resizer);
  if (const std::optional<Gpu>& gpu = rig.gpu(); gpu && !FitsGpu(use, rig)) {
    return {"out-of-gpu-memory", "--gpu_memory",
            fmt::format("{} one image of {} x {} takes {} MiB of the GPU's memory, and {} has {}", doing,
                        size.height, size.width, MibNeeded(use.gpu), gpu->name, gpu->budget / kMiB),
            fmt::format("Use a GPU with more free memory, or {}, or give --device cpu.",
                        resize.empty() ? "a smaller model" : resize)};
  }
  const int64_t needed = MibNeeded(use.peak());
  const int64_t fixed = use.program + use.weights + use.optimizer;
  std::vector<std::string> fixes = {fmt::format("Give --memory {}M on a machine that has it", needed)};
  const bool scoring_is_largest = use.evaluation > use.activations + use.input;
  if (fixed + use.activations + use.input <= rig.budget()) fixes.emplace_back("give --eval_every_n 0");
  if (const int64_t decoding = input.MostBytes(1); decoding > use.peak() / 2) {
    fixes.push_back(fmt::format("shrink the largest photos: {} is {} x {}, and takes {} MiB to decode",
                                input.stored_where, input.stored.height, input.stored.width,
                                MibNeeded(decoding)));
  } else if (!resize.empty()) {
    fixes.push_back(resize);
  } else if (fixed < rig.budget() && std::holds_alternative<FasterRcnnSettings>(job.model.detector)) {
    fixes.emplace_back(
        "lower first_stage_max_proposals and second_stage_batch_size; a smaller image alone is not enough");
  } else {
    fixes.emplace_back("use a smaller model; a smaller image alone is not enough");
  }
  return {"out-of-memory", "--memory",
          fmt::format("{} one image of {} x {} takes {} MiB, and there are {}; the program and the model's "
                      "variables take {}",
                      scoring_is_largest ? "scoring" : doing, size.height, size.width, needed,
                      rig.budget() / kMiB, MibNeeded(fixed)),
          fmt::format("{}.", fmt::join(fixes, ", or "))};
}

MemoryPlan PlanInference(std::string_view doing, const Job& job, const Rig& rig, const InputSurvey& input,
                         const std::function<PassFitter(const Resizer&)>& fitter_for) {
  const PassFitter fitter = fitter_for(job.model.resizer);
  std::optional<PassPlan> pass = fitter.FitInference();
  if (!pass)
    throw TooLarge(doing, job, rig, input,
                   [&](const Resizer& resizer) { return fitter_for(resizer).Worst({1, 1}); });
  const MemoryUse use = fitter.Likely(*pass);
  return {rig.budget(), use, fitter.Worst(*pass).peak(), *pass};
}

std::optional<PassPlan> FitBatch(const PassFitter& fitter, const Graph& graph, int64_t batch,
                                 std::optional<int64_t> kept_split) {
  constexpr double kAny = HUGE_VAL;
  if (std::optional<PassPlan> kept = kept_split ? fitter.Fit(*kept_split, kAny) : std::nullopt) return kept;
  if (std::optional<PassPlan> whole = fitter.Fit(batch, kMostRecomputed)) return whole;
  const auto evened = [&](int64_t most) { return DivideUp(batch, DivideUp(batch, most)); };
  const int64_t most = fitter.MostImages(batch - 1);
  const int64_t plain = most > 0 ? evened(most) : 0;
  if (plain == 0 || StarvesBatchNorm(graph, batch, plain)) {
    // The least part that is enough, and failing that the largest that fits.
    int64_t enough = 1;
    while (StarvesBatchNorm(graph, batch, evened(enough))) ++enough;
    for (int64_t part = evened(enough); part > plain; part = part > 1 ? evened(part - 1) : 0) {
      if (std::optional<PassPlan> pass = fitter.Fit(part, kAny)) return pass;
    }
  }
  return plain > 0 ? fitter.Fit(plain, kAny) : std::nullopt;
}

}  // namespace

bool StarvesBatchNorm(const Graph& graph, int64_t batch, int64_t part) {
  return part < std::min(batch, kFewestForBatchNorm) && UsesBatchStatistics(graph);
}

MemoryPlan PlanTraining(const Job& job, const Rig& rig, const InputSurvey& input,
                        const std::optional<InputSurvey>& evaluation, std::optional<int64_t> kept_split) {
  MemoryUse held = Held(rig, input.records + (evaluation ? evaluation->records : 0));
  if (rig.workers() > 1) held.program += kTeamBytes;
  held.optimizer = OptimizerBytes(rig.graph(), job.train.optimizer);
  const auto with_scoring = [&](MemoryUse use, const MemoryUse& scoring) {
    use.evaluation = scoring.activations + scoring.input;
    use.gpu = std::max(use.gpu, scoring.gpu);
    return use;
  };
  const auto refuse = [&] {
    return TooLarge(
        "training on", job, rig,
        evaluation && evaluation->MostBytes(1) > input.MostBytes(1) ? *evaluation : input,
        [&](const Resizer& resizer) {
          const MemoryUse use = PassFitter(rig, Task::kTrain, resizer, input, held).Worst({1, 1, 0});
          return evaluation
                     ? with_scoring(use, EvaluationFitter(job, rig, resizer, *evaluation, held).Worst({1, 1}))
                     : use;
        });
  };

  const PassFitter fitter(rig, Task::kTrain, job.model.resizer, input, held);
  const std::optional<PassPlan> fitted =
      FitBatch(fitter, rig.graph(), rig.ShareOf(job.train.batch_size), kept_split);
  if (!fitted) throw refuse();
  const PassPlan pass = fitter.WithPartsAhead(*fitted);
  MemoryPlan plan = {.budget = rig.budget(), .worst_peak = fitter.Worst(pass).peak(), .pass = pass};
  plan.use = fitter.Likely(plan.pass);
  if (!evaluation) return plan;

  const PassFitter scorer = EvaluationFitter(job, rig, job.model.resizer, *evaluation, held);
  const std::optional<PassPlan> scoring = scorer.FitInference();
  if (!scoring) throw refuse();
  plan.evaluation = *scoring;
  plan.use = with_scoring(plan.use, scorer.Likely(plan.evaluation));
  plan.worst_peak = std::max(plan.worst_peak, scorer.Worst(*scoring).peak());
  return plan;
}

MemoryPlan PlanEvaluation(const Job& job, const Rig& rig, const InputSurvey& input) {
  return PlanInference("scoring", job, rig, input, [&](const Resizer& resizer) {
    return EvaluationFitter(job, rig, resizer, input, Held(rig, input.records));
  });
}

MemoryPlan PlanDetection(const Job& job, const Rig& rig) {
  return PlanInference("running", job, rig, {}, [&](const Resizer& resizer) {
    return PassFitter(rig, Task::kDetect, resizer, {}, Held(rig, 0));
  });
}

}  // namespace boxwright
