#include "framework/runtime/job/job.h"

#include "framework/core/base/rounding.h"
#include "framework/runtime/job/choose_trained.h"
#include "framework/runtime/job/exact_mode.h"
#include "framework/runtime/job/layout_checks.h"
#include "framework/runtime/job/load_examples.h"
#include "framework/runtime/job/load_models.h"
#include "framework/runtime/job/load_prompts.h"
#include "framework/runtime/job/own_model.h"
#include "framework/runtime/job/side_files.h"
#include "framework/runtime/job/sizing.h"
#include "framework/training/objective/declaration_check.h"

namespace keel {

absl::StatusOr<Job> Job::Load(Config config, Purpose purpose) {
  Job job;
  KEEL_ASSIGN_OR_RETURN(job.settings, Settings::Read(config));
  PinMathLibraries(job.settings);
  job.resolved_config = config.ResolvedToml();
  job.options = config.declarations();
  KEEL_RETURN_IF_ERROR(FollowOwnModel(purpose, job.settings));
  const bool generates = purpose == Purpose::kGenerate;
  const bool runs = purpose == Purpose::kTrain || purpose == Purpose::kEvaluate || generates;
  const bool needs_tokenizer = purpose != Purpose::kPlan || !job.settings.data.added_tokens.empty();
  const HubFiles without_weights = needs_tokenizer ? HubFiles::kTokenizer : HubFiles::kConfig;
  const bool fetches_weights = runs || purpose == Purpose::kPrepare;
  KEEL_RETURN_IF_ERROR(
      FindModel(job, purpose, fetches_weights ? HubFiles::kWeights : without_weights));
  if (needs_tokenizer) KEEL_RETURN_IF_ERROR(FindTokenizer(job));
  KEEL_RETURN_IF_ERROR(GrowForAddedTokens(job, job.model, "model"));
  if (!generates) {
    KEEL_RETURN_IF_ERROR(
        FindReference(job, purpose, fetches_weights ? HubFiles::kWeights : HubFiles::kConfig));
  }
  KEEL_RETURN_IF_ERROR(FitHeads(job, purpose));
  KEEL_RETURN_IF_ERROR(FitBalance(job, config));
  if (!generates) KEEL_RETURN_IF_ERROR(ChooseTrainedParameters(job, purpose));
  KEEL_RETURN_IF_ERROR(
      FindRewardModels(job, fetches_weights ? HubFiles::kWeights : without_weights));
  if (purpose == Purpose::kPlan) return job;
  job.settings.engine.max_length = LongestSampledSequence(job);

  if (runs) {
    KEEL_RETURN_IF_ERROR(job.settings.run.device_problem);
    if (const auto note = NoteOnUnusedGpu(); note && job.settings.run.device_name == "auto")
      job.notes.push_back(*note);
    KEEL_RETURN_IF_ERROR(CheckLayoutOf(job.settings, job.AllShapes()));
  }
  if (fetches_weights) {
    KEEL_RETURN_IF_ERROR(job.Open(job.model).status());
    if (job.reference) KEEL_RETURN_IF_ERROR(job.Open(*job.reference).status());
  }

  KEEL_RETURN_IF_ERROR(LoadExamples(job, purpose));
  if (job.samples() || generates) KEEL_RETURN_IF_ERROR(PrepareSampling(job, purpose));
  if (purpose == Purpose::kTrain) KEEL_RETURN_IF_ERROR(MakeSideFiles(job));
  if (purpose != Purpose::kInspect) {
    KEEL_RETURN_IF_ERROR(CheckLengths(job, job.model, "model"));
    if (job.reference) KEEL_RETURN_IF_ERROR(CheckLengths(job, *job.reference, "reference"));
  }
  if (runs && !generates && job.TypicalExamples().size() > 0) {
    const Dataset& rows = job.TypicalExamples();
    KEEL_RETURN_IF_ERROR(
        CheckDeclaration(job.settings.engine.loss, rows, job.shapes.front().vocabulary));
    if (job.settings.parallel.layout.size.pp > 1)
      job.settings.engine.scored_share = ScoredShare(rows);
    KEEL_RETURN_IF_ERROR(SizeForDevice(rows, config, job));
  }
  return job;
}

absl::StatusOr<Engine::ModelInput> Job::Open(const ModelSource& source) const {
  KEEL_ASSIGN_OR_RETURN(WeightSource weights, source.OpenWeights(settings.run.seed));
  return Engine::ModelInput{source.architecture(), std::move(weights)};
}

absl::StatusOr<Engine::ModelInput> Job::OpenReference() const {
  if (!reference) return RunError("the trainer asks for a reference, and the loss needs none");
  KEEL_ASSIGN_OR_RETURN(Engine::ModelInput input, Open(*reference));
  input.shares_frozen_weights = reference_is_initial_model;
  return input;
}

absl::StatusOr<std::unique_ptr<Engine>> Job::MakeEngine(const ParallelState& state,
                                                        const WeightSource& weights) const {
  Engine::ModelInput trained = {model.architecture(), weights};
  if (!weights) {
    KEEL_ASSIGN_OR_RETURN(trained, Open(model));
  }
  std::optional<Engine::ModelInput> frozen;
  if (reference && keeps_reference()) {
    KEEL_ASSIGN_OR_RETURN(frozen, OpenReference());
  }
  return Engine::Create(settings.engine, state, trained, frozen);
}

bool Job::keeps_reference() const {
  return reference && (settings.engine.loss.needs().teacher ||
                       !settings.loop.trainer->gives_reference_log_probs());
}

std::vector<Column> Job::ResponseColumns() const {
  if (takes_prompts()) return {};
  return settings.data.ResponseColumns(settings.loop.trainer->responses());
}

const Dataset& Job::TypicalExamples() const {
  if (takes_prompts()) return stand_in_rollouts;
  return train.examples.size() > 0 ? train.examples : eval.examples;
}

std::vector<ModelShape> Job::AllShapes() const {
  std::vector<ModelShape> all = shapes;
  for (const RewardSum::Member& member : settings.reward.members()) {
    if (const ModelReward* reward = member.model())
      all.push_back(reward->source().architecture()->shape());
  }
  return all;
}

std::vector<NumberColumn> Job::NumberColumns() const {
  std::vector<NumberColumn> columns = settings.engine.loss.needs().columns;
  MergeColumns(settings.loop.trainer->columns(), columns);
  return columns;
}

absl::StatusOr<const Tokenizer*> Job::GetTokenizer() {
  if (tokenizer != nullptr) return tokenizer.get();
  if (tokenizer_folder.empty()) {
    return InputError("rows of text need a tokenizer, and a model made from sizes has none; set ",
                      "data.tokenizer, or give token ids");
  }
  KEEL_ASSIGN_OR_RETURN(tokenizer, Tokenizer::Load(tokenizer_folder, settings.data.added_tokens));
  return tokenizer.get();
}

BatchOrder Job::Order() const {
  return {train, settings.data, settings.loop.global_batch, settings.run.seed};
}

int64_t Job::steps() const {
  const TrainerSettings& loop = settings.loop;
  if (loop.steps > 0) return loop.steps;
  return (MultiplyRoundingUp(Order().steps_per_epoch(), loop.epochs) - origin.batch_shift) *
         loop.trainer->steps_per_batch();
}

bool Job::EndsEpoch(int64_t step) const {
  const int64_t repeats = settings.loop.trainer->steps_per_batch();
  return step % repeats == 0 &&
         (step / repeats + origin.batch_shift) % Order().steps_per_epoch() == 0;
}

// A trainer that replays a round of steps may ask for a batch from before the order began.
Range Job::DrawsOfBatch(int64_t number) const {
  KEEL_CHECK(number >= 1);
  Range draws = Order().Draws(std::max<int64_t>(number + origin.batch_shift, 1));
  if (draws.contains(origin.first_draw)) draws.begin = origin.first_draw;
  return draws;
}

Batch Job::EvaluationBatch() const {
  const int64_t limit = settings.loop.eval_examples;
  return FirstRows(eval.examples, limit > 0 ? limit : eval.examples.size());
}

}  // namespace keel
