#include "framework/runtime/job/resumption.h"

#include <absl/strings/str_join.h>
#include <nlohmann/json.hpp>

#include "framework/compute/collectives/agreement.h"
#include "framework/output/run_folder/checkpoint_folders.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/checkpoint/regions.h"
#include "framework/runtime/job/changed_examples.h"
#include "framework/runtime/job/own_model.h"
#include "framework/runtime/job/save_model.h"

namespace keel {
namespace {

struct Contents {
  std::vector<int64_t> checkpoints;
  bool has_model = false;
  int64_t model_step = 0;
  bool has_this_config = false;
};

// Returns rank 0's view of the folder: a network file system may show the others a stale listing.
Contents ListRunFolder(const Job& job, const Group& world) {
  const fs::path& run = job.settings.run.dir;
  const Json own = {ListCheckpoints(run), Exists(ModelFolderOfRun(run)), StepOfFinalModel(run),
                    ReadFile(run / kConfigFile).value_or("") == job.resolved_config};
  const Json first = Json::parse(GatherText(world, own.dump()).front());
  return {first[0], first[1], first[2], first[3]};
}

absl::Status CheckSameParameters(const Job& job, const Checkpoint& checkpoint) {
  const std::vector<NamedShape> wanted = ParameterShapes(job.model.architecture()->Build({}));
  const std::vector<NamedShape>& saved = checkpoint.manifest().parameters;
  for (const auto& [these, those] : {std::pair(&wanted, &saved), {&saved, &wanted}}) {
    for (const NamedShape& parameter : *these) {
      if (std::ranges::count(*those, parameter) > 0) continue;
      return InputError("the weights in ", checkpoint.folder().string(),
                        " do not fit this model: only ",
                        these == &saved ? "the checkpoint" : "the model", " has ", parameter.name,
                        " of the shape [", absl::StrJoin(parameter.shape, ", "), "]",
                        job.base || checkpoint.manifest().base ? " among its trained weights" : "",
                        ". Choose another run.dir");
    }
  }
  return absl::OkStatus();
}

// A parameter group's counter is GROUP/NAME. A new group takes that of the other parameters.
std::optional<double> SavedCounter(const Manifest& manifest, const std::string& name) {
  const auto& saved = manifest.optimizer_counters;
  auto found = saved.find(name);
  if (found == saved.end()) found = saved.find(name.substr(name.find('/') + 1));
  return found == saved.end() ? std::nullopt : std::optional(found->second);
}

}  // namespace

absl::StatusOr<Resumption> Resumption::Find(Job& job, const Identity& identity, const Group& world,
                                            const Warn& warn) {
  const fs::path& run = job.settings.run.dir;
  const auto [steps, has_model, model_step, has_this_config] = ListRunFolder(job, world);
  Resumption found;
  if (steps.empty()) {
    if (!has_model) return found;
    return InputError(run.string(), " holds a finished run, and no checkpoint to go on from; ",
                      "choose another run.dir, or remove it");
  }
  KEEL_ASSIGN_OR_RETURN(const Checkpoint checkpoint,
                        Checkpoint::OpenFirstWhole(run, steps, world, warn));
  const Manifest& manifest = found.manifest_ = checkpoint.manifest();
  // If this very config made the final model, then its paths to that model meant the previous one.
  const Identity compared =
      has_model && has_this_config ? WithoutOwnWeights(job, identity) : identity;
  KEEL_RETURN_IF_ERROR(found.Compare(job, compared, checkpoint));
  KEEL_RETURN_IF_ERROR(CheckSameParameters(job, checkpoint));
  found.PlaceInData(job, manifest);
  found.checkpoint_ = checkpoint;
  KEEL_ASSIGN_OR_RETURN(found.trainer_state_, checkpoint.ReadTrainerState());

  const bool stopped_early =
      manifest.step == model_step &&
      BestTracker(job.settings.loop.best, manifest.best).is_out_of_patience();
  found.is_finished_ = has_model && (job.steps() <= model_step || stopped_early);
  if (found.is_finished_ && (job.steps() < model_step || !found.notes_.empty())) {
    return InputError(run.string(), " holds a finished run of ", Counted(model_step, "step"),
                      found.notes_.empty() ? "" : ", and " + found.notes_.front(), "; raise ",
                      stopped_early ? "trainer.early_stopping_patience" : "trainer.steps",
                      " to go on, or choose another run.dir");
  }
  if (job.steps() < manifest.step) {
    return InputError(run.string(), " is at step ", manifest.step, ", and this job ends at step ",
                      job.steps(), "; raise trainer.steps, or choose another run.dir");
  }
  if (!job.settings.RanksEvaluations()) found.ForgetBest("this job does not rank its evaluations");
  if (manifest.best && job.settings.checkpoint.keeps_best &&
      std::ranges::count(steps, manifest.best->step) == 0)
    found.ForgetBest("it has no checkpoint");
  return found;
}

absl::Status Resumption::Compare(const Job& job, const Identity& identity,
                                 const Checkpoint& checkpoint) {
  std::vector<std::string> refused;
  std::set<std::string_view> to_allow;
  std::string explanation;
  for (const Difference& difference : Differences(checkpoint.manifest().identity, identity)) {
    const std::string_view kind = difference.kind();
    const std::string change =
        absl::StrCat(difference.key, " was ", difference.first, " and is now ", difference.second);
    notes_.push_back(change);
    if (difference.key.starts_with("evaluation.") || kind == "loss" || kind == "reference")
      ForgetBest("later evaluations measure something else");
    if (kind.empty()) continue;
    changes_.insert(kind);
    if (job.settings.checkpoint.Allows(kind)) continue;
    refused.push_back(change);
    to_allow.insert(kind);
    if (difference.key == "data.train") explanation = ExplainChangedExamples(job, checkpoint) + " ";
  }
  if (refused.empty()) return absl::OkStatus();
  return InputError("this job differs in its ", ListOf({to_allow.begin(), to_allow.end()}, "and"),
                    " from the run in ", job.settings.run.dir.string(), ": ",
                    absl::StrJoin(refused, "; "), ". ", explanation,
                    "Choose another run.dir, or go on from step ", checkpoint.manifest().step,
                    " all the same with 'checkpoint.allow_changes=[\"",
                    absl::StrJoin(changes_, "\", \""), "\"]'");
}

void Resumption::ForgetBest(std::string_view reason) {
  if (!manifest_.best) return;
  notes_.push_back(absl::StrCat("the best evaluation so far, of step ", manifest_.best->step,
                                ", no longer counts and is not kept, because ", reason));
  manifest_.best.reset();
}

bool Resumption::ChangesBatches() const {
  return changes_.contains("data") || changes_.contains("batch") || changes_.contains("trainer");
}

// If the data has changed, the run starts at its beginning. If only the batching has changed, the
// run continues from the first example that was not yet drawn.
void Resumption::PlaceInData(Job& job, const Manifest& manifest) const {
  job.origin = manifest.origin;
  if (!ChangesBatches()) return;
  const int64_t draw = changes_.contains("data") ? 0 : manifest.examples_drawn;
  const int64_t next_batch = manifest.step / job.settings.loop.trainer->steps_per_batch() + 1;
  job.origin = {.batch_shift = job.Order().StepOfDraw(draw) - next_batch, .first_draw = draw};
}

absl::StatusOr<std::unique_ptr<Engine>> Resumption::MakeEngine(const Job& job,
                                                               const ParallelState& state) {
  if (!checkpoint_) return job.MakeEngine(state);
  const Checkpoint& checkpoint = *checkpoint_;
  Engine::ModelInput initial;
  if (job.base) {
    KEEL_ASSIGN_OR_RETURN(initial, job.Open(job.model));
  }
  KEEL_ASSIGN_OR_RETURN(auto engine, job.MakeEngine(state, [&](const Parameter& parameter) {
    if (parameter.frozen) return initial.weights(parameter);
    return checkpoint.Read(kWeightsPrefix, {parameter.name, parameter.shape},
                           RegionOf(parameter, {0, parameter.local_size()}));
  }));
  KEEL_RETURN_IF_ERROR(RestoreOptimizer(job, *engine, checkpoint));
  engine->balance().RestorePreviousCounts(manifest_.expert_counts);
  return engine;
}

absl::Status Resumption::RestoreOptimizer(const Job& job, const Engine& engine,
                                          const Checkpoint& checkpoint) {
  if (changes_.contains("optimizer")) return absl::OkStatus();
  const Manifest& manifest = checkpoint.manifest();
  const Optimizer::State state = engine.OptimizerState();
  const auto is_saved = [&](const auto& entry) {
    return std::ranges::count(manifest.optimizer_state, entry.first) > 0;
  };
  const auto is_counted = [&](const auto& entry) {
    return SavedCounter(manifest, entry.first).has_value();
  };
  if (std::ranges::count_if(state.per_weight, is_saved) <
          std::max<int64_t>(job.settings.engine.optimizer->state_size(),
                            std::ssize(state.per_weight)) ||
      !std::ranges::all_of(state.counters, is_counted)) {
    notes_.emplace_back("the checkpoint lacks this optimizer's state, so that starts anew");
    if (job.settings.checkpoint.Allows("optimizer")) return absl::OkStatus();
    return InputError(checkpoint.folder().string(), " lacks the state that this optimizer keeps; ",
                      "checkpoint.allow_changes=optimizer goes on with a new state");
  }
  const std::vector<OwnedSlice>& slices = engine.model().store().slices();
  for (const auto& [name, tensors] : state.per_weight) {
    for (size_t i = 0; i < slices.size(); ++i) {
      if (slices[i].elements.empty() || !tensors.at(i).defined()) continue;
      const Parameter& parameter = *slices[i].parameter;
      tensors.at(i).copy_(checkpoint.Read(OptimizerPrefix(name), {parameter.name, parameter.shape},
                                          RegionOf(parameter, slices[i].elements)));
    }
  }
  for (const auto& [name, counter] : state.counters)
    counter.fill_(SavedCounter(manifest, name).value_or(0));
  return absl::OkStatus();
}

// If the batches have changed, the trainer's state is dropped, since it may refer to the old ones.
absl::Status Resumption::RestoreTrainer(const Job& job, Training& training) const {
  if (!checkpoint_ || ChangesBatches()) return absl::OkStatus();

  absl::Status restored = job.settings.loop.trainer->Restore(training, step(), trainer_state_);
  if (!absl::IsUnimplemented(restored)) return restored;
  if (job.settings.checkpoint.Allows("trainer")) {
    training.Note(absl::StrCat(restored.message(), ", so that starts anew"));
    return absl::OkStatus();
  }
  return InputError(restored.message(), "; checkpoint.allow_changes=trainer goes on without it");
}

}  // namespace keel
