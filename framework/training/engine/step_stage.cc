#include "framework/training/engine/step_stage.h"

#include "framework/compute/device/phase.h"
#include "framework/compute/device/upload.h"

namespace keel {

// All tp ranks compute the same scores. All of them backpropagate, but only rank 0 reports metrics.
StepStage::StepStage(const Setup& setup)
    : setup_(setup),
      packing_(PackingRules::For(setup.model.shape(),
                                 setup.reference ? setup.reference->shape() : ModelShape())),
      batch_(BatchOn(setup.settings.device, setup.plan.batch)),
      objective_({setup.plan.objective.record, setup.plan.objective.weights,
                  Upload(setup.plan.objective.factors, setup.settings.device)}),
      scorer_({.loss = setup.settings.loss,
               .objective = objective_,
               .sequence = setup.state.sequence,
               .budget = setup.settings.head,
               .accumulator = setup.state.tp.rank() == 0 ? setup.accumulator : nullptr,
               .with_gradient = setup.trains,
               .gathered = setup.gathered,
               .runs_by_example = setup.settings.exactness() == Exactness::kFull}) {}

at::Tensor StepStage::Forward(Slot slot, const at::Tensor& activation) {
  const auto [micro_batch, chunk] = slot;
  const auto& [local, dry_run, routers] = Prepare(micro_batch);
  const Phase phase("forward");
  const bool ends_model = chunk + 1 == setup_.model.chunks();
  const int64_t width = setup_.model.shape().width;
  const auto columns = [&](int64_t begin, std::optional<int64_t> end) {
    return activation.defined() ? activation.slice(1, begin, end).contiguous() : activation;
  };

  at::Tensor reference;
  if (setup_.reference != nullptr) {
    const Phase frozen("reference");
    reference = setup_.reference->Forward(chunk, local.inputs, columns(width, {}), nullptr);
  }
  InFlight pass;
  BlockInputs inputs = local.inputs;
  inputs.routers = routers;
  at::Tensor output =
      setup_.model.Forward(chunk, inputs, columns(0, width), trains() ? &pass.tape : nullptr);
  if (ends_model && !setup_.runs_head) {
    output.reset();
  } else if (ends_model && setup_.scores.defined()) {
    const at::Tensor values =
        ScoresOf(setup_.model, setup_.score, local, std::exchange(output, {}));
    if (setup_.state.tp.rank() == 0) setup_.scores.index_copy_(0, local.scored.batch_token, values);
  } else if (ends_model) {
    pass.output_grad = RunLoss(micro_batch, std::exchange(output, {}), reference);
  } else if (reference.defined()) {
    output = at::cat({output, reference}, 1);
  }

  if (trains()) {
    in_flight_[slot] = std::move(pass);
  } else if (chunk + pipeline().size() >= setup_.model.chunks()) {
    prepared_.erase(micro_batch);
  }
  if (setup_.progress && chunk < pipeline().size())
    setup_.progress(micro_batch + 1, micro_batches());
  return output;
}

at::Tensor StepStage::Backward(Slot slot, const at::Tensor& gradient) {
  const Phase phase("backward");
  // The engine leaves the counting to this pass only if this is its one micro-batch and stage.
  if (setup_.balance != nullptr && setup_.balance->awaits_counts()) setup_.balance->FinishTally();
  InFlight pass = std::move(in_flight_.at(slot));
  in_flight_.erase(slot);
  if (slot.chunk < pipeline().size()) prepared_.erase(slot.micro_batch);
  if (gradient.defined()) pass.output_grad = gradient;
  return setup_.model.Backward(slot.chunk, std::move(pass.tape), std::move(pass.output_grad),
                               IsLast(slot.micro_batch));
}

at::Tensor StepStage::EmptyActivation(int64_t micro_batch) {
  const int64_t reference_width = setup_.reference == nullptr ? 0 : setup_.reference->shape().width;
  return Empty(micro_batch, setup_.model.shape().width + reference_width);
}

at::Tensor StepStage::EmptyGradient(int64_t micro_batch) {
  return Empty(micro_batch, setup_.model.shape().width);
}

at::Tensor StepStage::Empty(int64_t micro_batch, int64_t width) {
  const TensorParallel tp = {setup_.state.tp, setup_.settings.tensor_exchange};
  return at::empty({tp.Rows(Prepare(micro_batch).local.inputs.ids.size(0)), width},
                   setup_.settings.compute());
}

const StepStage::Prepared& StepStage::Prepare(int64_t micro_batch) {
  const auto [place, is_new] = prepared_.try_emplace(micro_batch);
  Prepared& prepared = place->second;
  if (!is_new) return prepared;
  const Phase phase("prepare");
  const LossSum& loss = setup_.settings.loss;
  const Pieces& pieces = setup_.plan.micro_batches[micro_batch];
  const PackedExamples packed = PackedExamples::Of(setup_.plan.batch, pieces, packing_);
  const ScoredTokens all = ScoredTokens::Of(setup_.plan.batch, pieces);
  prepared.local = MicroBatch::Of(packed, all, PlanAttention(packed.segments));
  prepared.local.MoveTo(setup_.settings.device, batch_);
  prepared.local.inputs.recompute = setup_.state.layout.recompute;
  prepared.local.inputs.ep = setup_.state.ep;
  if (setup_.balance != nullptr)
    prepared.routers = setup_.balance->ObserverOf(prepared.local.copies);

  // The terms must be those of the whole batch; the pooling calls have this micro-batch's sizes.
  const LossRecord& whole = setup_.plan.objective.record;
  if (!whole.poolings.empty() && !pieces.empty() && setup_.state.is_last_stage() &&
      setup_.gathered == nullptr) {
    prepared.dry_run = LossPass(loss, all).record();
  }
  prepared.dry_run.terms = whole.terms;
  return prepared;
}

// cp splits the micro-batch, and sp splits each cp rank's share.
std::shared_ptr<const Attention> StepStage::PlanAttention(
    const std::vector<Segment>& segments) const {
  const ParallelState& state = setup_.state;
  const Summation& summation = *setup_.settings.summation;
  std::shared_ptr<const Attention> attention = summation.UnsplitAttention(segments);
  if (state.cp.size() > 1)
    attention = setup_.settings.cp_attention->Split(attention, segments, state.cp);
  if (state.sp.size() > 1)
    attention = setup_.settings.sp_attention->Split(attention, segments, state.sp);
  return state.sequence.size() > 1 ? summation.Adapt(attention) : attention;
}

at::Tensor StepStage::ScoresOf(ModelRunner& runner, Score score, const MicroBatch& local,
                               const at::Tensor& hidden) const {
  const ModelOutput output = {runner.OpenHeads(/*with_gradient=*/false, batch_.temperature),
                              hidden.index_select(0, local.scored_rows)};
  at::Tensor values = score == Score::kScalar
                          ? output.heads.Scalars(output.hidden).to(at::kDouble)
                          : LogProbs(output, local.scored.id, setup_.settings.head);
  runner.CloseHeads(/*with_gradient=*/false, /*last=*/false);
  return values;
}

// Returns the gradient of `hidden`. The head's backward pass runs here, so no logits outlive the
// call.
at::Tensor StepStage::RunLoss(int64_t micro_batch, const at::Tensor& hidden,
                              const at::Tensor& frozen_hidden) {
  const auto& [local, dry_run, routers] = Prepare(micro_batch);
  const Phase phase("head and loss");
  const Batch& batch = batch_;
  const ScoreSet& wanted = setup_.plan.objective.record.reads;

  Scores given = {{Score::kOldLogProb, batch.old_log_prob},
                  {Score::kReferenceLogProb, batch.reference_log_prob}};
  std::erase_if(given, [](const auto& entry) { return !entry.second.defined(); });
  given = Select(given, local.scored.batch_token);
  if (wanted.contains(Score::kReferenceLogProb) && !batch.reference_log_prob.defined()) {
    given[Score::kReferenceLogProb] =
        ScoresOf(*setup_.reference, Score::kLogProb, local, frozen_hidden);
  }

  const auto open = [&](ModelRunner& runner, const at::Tensor& output, bool with_gradient) {
    return ModelOutput{runner.OpenHeads(with_gradient, batch.temperature),
                       output.index_select(0, local.scored_rows)};
  };
  const bool teaches = setup_.settings.loss.needs().teacher;
  std::optional<ModelOutput> teacher;
  if (teaches) teacher.emplace(open(*setup_.reference, frozen_hidden, /*with_gradient=*/false));
  const Readout readout(setup_.settings.loss, wanted, local.scored.id,
                        open(setup_.model, hidden, trains()), std::move(teacher), std::move(given));
  const at::Tensor scored_grad =
      scorer_.Run({readout, local.scored, dry_run, setup_.plan.micro_batches[micro_batch]});
  setup_.model.CloseHeads(trains(), IsLast(micro_batch));
  if (teaches) setup_.reference->CloseHeads(/*with_gradient=*/false, /*last=*/false);

  if (!trains()) return {};
  return at::zeros_like(hidden).index_copy_(0, local.scored_rows, scored_grad);
}

}  // namespace keel
