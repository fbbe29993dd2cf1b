#include "train/preparation.h"

#include "engine/freezing.h"

namespace boxwright {
namespace {

InputSettings Endless(InputSettings input) {
  input.num_epochs = 0;
  return input;
}

}  // namespace

Preparation::Preparation(const Job& job, const TrainOptions& options, const StartingPoint& start,
                         Observer& observer)
    : choices(start.record(), start.checkpoint(), options.machine, options.seed),
      rig(job.model, start.dialect(), choices.machine(), choices.record().pieces),
      input(Endless(job.train_input), job.model.resizer, rig.detector().network().scaling,
            choices.record().seed) {
  observer.Report(rig.Notes());
  observer.Report(FreezeVariables(job.train, rig.detector()));
  if (options.eval_every_n != 0 && job.eval_input) {
    evaluator.emplace(rig.runner(), job.model, *job.eval_input, job.eval, job.labels,
                      job.train.add_regularization_loss);
  }
  const int64_t batch = job.train.batch_size;
  survey = input.Survey();
  if (evaluator) evaluation_survey = evaluator->input().Survey();
  memory = PlanTraining(job, rig, survey, evaluation_survey, choices.SplitToKeep(batch));
  observer.Report(choices.SetSplit(rig.graph(), batch, memory.pass.images));
  rig.runner().LimitArena(memory.pass.arena_limit);
  input.LimitReaders(memory.pass.readers);
  if (evaluator) evaluator->SetPace(memory.evaluation.images, memory.evaluation.readers);
}

}  // namespace boxwright
