#include "framework/runtime/job/training_run.h"

#include "framework/compute/collectives/agreement.h"
#include "framework/compute/device/profile.h"
#include "framework/core/base/status_line.h"
#include "framework/core/base/text.h"
#include "framework/output/run_folder/attempt.h"
#include "framework/output/run_folder/checkpoint_folders.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/checkpointer.h"
#include "framework/runtime/job/choose_trained.h"
#include "framework/runtime/job/job_identity.h"
#include "framework/runtime/job/own_model.h"
#include "framework/runtime/job/resumption.h"
#include "framework/runtime/job/save_model.h"
#include "framework/runtime/launch/diagnosis.h"

namespace keel {
namespace {

// All ranks call this together before they touch the run folder, and all get the same error.
absl::Status CheckOwnsFolder(const Job& job, const Group& world) {
  return Agree(world, job.owner.Check());
}

// Restores the trainer's state first, so that a failure to do so leaves the run folder unchanged.
absl::Status Begin(const Job& job, const Resumption& resumption, TrainingLoop& loop) {
  EngineTraining& training = loop.training();
  KEEL_RETURN_IF_ERROR(CheckOwnsFolder(job, training.world()));
  KEEL_RETURN_IF_ERROR(loop.StartTrainer());
  KEEL_RETURN_IF_ERROR(Agree(training.world(), resumption.RestoreTrainer(job, training)));
  KEEL_RETURN_IF_ERROR(CheckOwnsFolder(job, training.world()));
  if (training.world().rank() != 0) return absl::OkStatus();
  KEEL_ASSIGN_OR_RETURN(const fs::path archive,
                        BeginAttempt(job.settings.run.dir, loop.done(), job.resolved_config));
  if (loop.done() > 0)
    training.Note(absl::StrCat("resuming after step ", loop.done(), " of ", job.steps()));
  for (const std::string& note : resumption.notes()) training.Note(note);
  if (!archive.empty()) {
    training.Note(loop.done() > 0
                      ? "what this replaces is kept in " + archive.string()
                      : "starting again; the unfinished run's log is kept in " + archive.string());
  }
  return loop.OpenLogs();
}

void WarnOfStateThatCannotBeSaved(const Job& job, EngineTraining& training) {
  const int64_t state_size = job.settings.engine.optimizer->state_size();
  if (job.settings.checkpoint.keep > 0 && training.world().rank() == 0 &&
      std::ssize(training.engine().OptimizerState().per_weight) < state_size)
    training.Warn("the optimizer has no GetState, so checkpoints will lack its state");
}

// The all-reduce uses a CPU tensor, so it does not wait for the GPU.
bool TrueOnAnyRank(bool yes, const Group& world) {
  const at::Tensor votes = at::full({1}, yes, at::kInt);
  world.AllReduce(votes).Wait();
  return votes.item<bool>();
}

absl::Status ProfileStep(const Job& job, TrainingLoop& loop) {
  const EngineSettings& engine = job.settings.engine;
  const fs::path folder = job.settings.run.dir / "profile";
  loop.training().Note(absl::StrCat("tracing step ", loop.done() + 1, " into ", folder.string()));
  return Profile(*engine.device_kind, engine.device,
                 folder / absl::StrCat("rank-", loop.training().world().rank(), ".json"), [&] {
                   KEEL_RETURN_IF_ERROR(loop.Step());
                   return CheckOwnsFolder(job, loop.training().world());
                 });
}

bool IsCheckpointDue(const CheckpointSettings& checkpoint, const TrainingLoop& loop) {
  return (checkpoint.every > 0 && loop.done() % checkpoint.every == 0) ||
         (checkpoint.keeps_best && loop.best().best_step() == loop.done());
}

// Returns early if a rank is asked to stop, and fails if the job has lost its folder. The last step
// is left for the caller to save.
absl::Status RunSteps(const Job& job, TrainingLoop& loop, Checkpointer& checkpointer,
                      const RankHooks& hooks) {
  const int64_t first = loop.done();
  while (!loop.is_finished() && loop.config_problem().ok()) {
    const bool stops = checkpointer.has_failed() || !job.owner.Check().ok() ||
                       (hooks.asked_to_stop && hooks.asked_to_stop());
    if (TrueOnAnyRank(stops, loop.training().world())) break;
    if (loop.done() > first && IsCheckpointDue(job.settings.checkpoint, loop)) {
      KEEL_ASSIGN_OR_RETURN(const Trainer::State trainer_state, loop.Settle());
      KEEL_RETURN_IF_ERROR(checkpointer.Save(loop, trainer_state, /*in_background=*/true));
    }
    if (hooks.on_step) hooks.on_step(loop.done() + 1);
    const int64_t profiled = job.settings.run.profiled_step;
    const bool profiles =
        profiled > 0 && loop.done() + 1 == std::min(first + profiled, job.steps());
    KEEL_RETURN_IF_ERROR(profiles ? ProfileStep(job, loop) : loop.Step());
    if (loop.done() == first + 1) WarnOfStateThatCannotBeSaved(job, loop.training());
  }
  KEEL_RETURN_IF_ERROR(checkpointer.Wait());
  return CheckOwnsFolder(job, loop.training().world());
}

// The model comes last, since it marks the run as finished.
absl::Status Finish(const Job& job, const Engine& engine, int64_t step,
                    const Trainer::State& trainer_state) {
  const fs::path& run = job.settings.run.dir;
  KEEL_RETURN_IF_ERROR(CheckOwnsFolder(job, engine.state().world));
  if (engine.state().world.rank() == 0) {
    if (!trainer_state.empty())
      KEEL_RETURN_IF_ERROR(WriteSafetensors(run / kTrainerStateFile, trainer_state, at::kDouble));
    KEEL_RETURN_IF_ERROR(NoteStepOfFinalModel(run, step));
  }
  return SaveModel(job, engine, ModelFolderOfRun(run));
}

void NoteBestEvaluation(const Job& job, TrainingLoop& loop) {
  const std::optional<BestEvaluation>& best = loop.best().best();
  if (!best) return;
  if (loop.done() < job.steps()) {
    loop.training().Note(absl::StrCat("stopped early at step ", loop.done(), ", after ",
                                      Counted(best->evaluations_without_gain, "evaluation"),
                                      " without a gain"));
  }
  const fs::path folder = CheckpointFolder(job.settings.run.dir, best->step);
  loop.training().Note(absl::StrCat("the best ", best->metric, " was ", best->value, ", at step ",
                                    best->step,
                                    IsFolder(folder) ? ", which is in " + folder.string() : ""));
}

// A single bad row can also cause this, so the message says how to get at the weights.
absl::Status DivergedAtTheEnd(const Job& job, int64_t skipped) {
  return OfAllRanks(RunError(
      "training with the loss ", Quoted(job.settings.engine.loss.name()),
      " diverged: the run ends with ", Counted(skipped, "skipped step"),
      " and no finite loss, so there is no final model. ", "A lower optimizer.lr may help",
      job.settings.checkpoint.keep > 0 ? ". If the rows in skipped.jsonl are the cause, `keel "
                                         "export` gets the weights from the last checkpoint"
                                       : ""));
}

absl::Status Interruption(const Job& job, int64_t done) {
  if (done == 0) return absl::CancelledError("interrupted before the first step");
  return absl::CancelledError(absl::StrCat("interrupted after step ", done, " of ", job.steps(),
                                           job.settings.checkpoint.keep > 0
                                               ? ", which is saved; run the same command to resume"
                                               : "; with checkpoint.keep = 0, it is not saved"));
}

}  // namespace

absl::Status TrainRun(Job& job, const ParallelState& state, const Group& writers,
                      const RankHooks& hooks) {
  const auto tell = [&](std::string_view label, std::string_view text) {
    if (state.world.rank() == 0) StatusLine(stderr).Print(Labelled(label, text));
  };
  if (job.model.adapter() != nullptr && job.model.base_path().empty())
    return InputError("a saved adapter must name its base model, so [lora] needs model.path");
  KEEL_ASSIGN_OR_RETURN(const Identity identity, IdentityOf(job));
  KEEL_RETURN_IF_ERROR(CheckOwnsFolder(job, state.world));
  KEEL_ASSIGN_OR_RETURN(Resumption resumption, Resumption::Find(job, identity, state.world,
                                                                std::bind_front(tell, "warning")));
  if (resumption.is_finished()) {
    tell("note", absl::StrCat("this run has already finished; raise ",
                              resumption.step() < job.steps() ? "trainer.early_stopping_patience"
                                                              : "trainer.steps",
                              " to go on"));
    return absl::OkStatus();
  }
  KEEL_RETURN_IF_ERROR(PinOwnReference(job));
  KEEL_RETURN_IF_ERROR(PinFrozenWeights(job));
  KEEL_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, resumption.MakeEngine(job, state));
  const int64_t resumed = resumption.step();
  TrainingLoop loop(job, *engine, resumption.manifest());
  KEEL_RETURN_IF_ERROR(Begin(job, resumption, loop));
  Trainer::State trainer_state = resumption.trainer_state();
  resumption = {};  // Unmap the checkpoint, or its disk space would stay in use after removal.

  KEEL_RETURN_IF_ERROR(loop.EvaluateAtStart());
  Checkpointer checkpointer(job, *engine, identity, writers);
  KEEL_RETURN_IF_ERROR(RunSteps(job, loop, checkpointer, hooks));

  absl::Status saved;
  if (loop.done() > resumed) {
    KEEL_ASSIGN_OR_RETURN(trainer_state, loop.Settle());
    if (job.settings.checkpoint.keep > 0)
      saved = checkpointer.Save(loop, trainer_state, /*in_background=*/false);
  }
  if (saved.ok()) KEEL_RETURN_IF_ERROR(loop.config_problem());
  if (!loop.is_finished()) return saved.ok() ? Interruption(job, loop.done()) : saved;
  if (loop.ends_diverged())
    return saved.ok() ? DivergedAtTheEnd(job, loop.skipped_in_a_row()) : saved;
  // A disk that has no room for the checkpoint may have some for the model.
  KEEL_RETURN_IF_ERROR(Finish(job, *engine, loop.done(), trainer_state));
  NoteBestEvaluation(job, loop);
  if (saved.ok()) return saved;
  state.world.Barrier();
  return {saved.code(), absl::StrCat(saved.message(), ", and the final model is saved")};
}

}  // namespace keel
