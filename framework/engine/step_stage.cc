#include "framework/engine/step_stage.h"

namespace keel {

StepStage::StepStage(const Setup& setup)
    : setup_(setup),
      scorer_({.loss = setup.settings.loss,
               .objective = setup.plan.objective,
               .sequence = setup.state.sequence,
               .budget = setup.settings.head,
               .ledger = setup.ledger,
               .with_gradient = setup.trains}) {}

// The head's backward pass runs here too, so that no logits outlive the call.
void StepStage::Forward(int64_t micro_batch) {
  const ExampleList& examples = setup_.plan.micro_batches[micro_batch];
  const PackedExamples packed = PackedExamples::Of(setup_.plan.batch, examples);
  const ScoredTokens all = ScoredTokens::Of(setup_.plan.batch, examples);
  const LossRecord rehearsal = RehearseMicroBatch(all);
  const MicroBatch local = MicroBatch::Of(packed, all, PlanAttention(packed.segments));

  const at::Tensor reference_log_prob = ReferenceLogProbs(local);
  InFlight pass;
  const at::Tensor hidden = setup_.model.Forward(local.inputs, trains() ? &pass.tape : nullptr);
  const at::Tensor scored_grad = scorer_.Score({.head = setup_.model.OpenHead(trains()),
                                                .hidden = hidden.index_select(0, local.scored_rows),
                                                .tokens = local.scored,
                                                .reference_log_prob = reference_log_prob,
                                                .rehearsal = rehearsal});
  setup_.model.CloseHead(trains(), IsLast(micro_batch));
  if (trains()) {
    pass.output_grad = at::zeros_like(hidden).index_copy_(0, local.scored_rows, scored_grad);
    in_flight_[micro_batch] = std::move(pass);
  }
  if (setup_.progress) setup_.progress(micro_batch + 1, micro_batches());
}

void StepStage::Backward(int64_t micro_batch) {
  InFlight pass = std::move(in_flight_.at(micro_batch));
  in_flight_.erase(micro_batch);
  setup_.model.Backward(std::move(pass.tape), std::move(pass.output_grad), IsLast(micro_batch));
}

std::shared_ptr<const Attention> StepStage::PlanAttention(
    const std::vector<Segment>& segments) const {
  std::shared_ptr<const Attention> attention = LocalAttention(segments);
  if (setup_.state.sp.size() > 1) {
    attention = setup_.settings.sp_attention->Split(attention, segments, setup_.state.sp);
  }
  return attention;
}

// The terms must be those of the whole batch; the pooling calls have this micro-batch's sizes.
LossRecord StepStage::RehearseMicroBatch(const ScoredTokens& all) const {
  const NamedLoss& loss = setup_.settings.loss;
  const bool pools = loss.loss->scope() == Loss::Scope::kSequence && all.size() > 0;
  LossRecord record = pools ? Rehearse(loss, all) : LossRecord();
  record.terms = setup_.plan.objective.terms;
  return record;
}

at::Tensor StepStage::ReferenceLogProbs(const MicroBatch& local) const {
  if (setup_.reference == nullptr) return {};
  const at::Tensor hidden =
      setup_.reference->Forward(local.inputs, nullptr).index_select(0, local.scored_rows);
  at::Tensor log_prob = LogProbs(setup_.reference->OpenHead(/*with_gradient=*/false), hidden,
                                 local.scored.id, setup_.settings.head);
  setup_.reference->CloseHead(/*with_gradient=*/false, /*last=*/false);
  return log_prob;
}

}  // namespace keel
