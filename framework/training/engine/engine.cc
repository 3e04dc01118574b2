#include "framework/training/engine/engine.h"

#include "framework/compute/device/phase.h"
#include "framework/compute/kernels/cpu/threads.h"
#include "framework/training/engine/gradient_norm.h"
#include "framework/training/engine/score_tokens.h"
#include "framework/training/objective/mismatched.h"
#include "framework/training/optimizer/host_optimizer.h"

namespace keel {
namespace {

// The measurements that each rank contributes when a step is logged.
enum Gauge : uint8_t { kSeconds, kPeakMemory, kLossExchange, kPeakFlops, kSamplerGap };

// The dry run's denominators are valid only if the real scores gave the same weights.
void CheckWeights(const Objective& objective, const Totals& totals) {
  for (int64_t i = 0; i < std::ssize(objective.record.terms); ++i) {
    const TermKind& term = objective.record.terms[i];
    if (term.minimized() && !term.member->has_batch_scope() &&
        !at::allclose(totals.weights()[i], objective.weights[i], 1e-9, 0)) {
      term.member->Fail(
          absl::StrCat("weights its term ", Quoted(term.name),
                       " by the scores or by the split; weights may depend only on the data"));
    }
  }
}

}  // namespace

Engine::Engine(const EngineSettings& settings, const ParallelState& state, const ModelInput& model,
               const std::optional<ModelInput>& reference)
    : settings_(settings),
      state_(state),
      model_(model.architecture, state, settings, /*frozen=*/false),
      trained_share_(TrainedShare::Of(model.architecture->Build({}))),
      balance_(settings.balance, model_.shape(), state, settings.device,
               settings.exactness() != Exactness::kOff) {
  if (reference) reference_ = MakeFrozenRunner(*reference);
  if (settings.offloads_optimizer && !settings.device.is_cpu())
    settings_.optimizer = OnHost(settings.optimizer);
  settings_.optimizer->SetPlacement({state.tp, state.replicas, settings.type, state.expert_replicas,
                                     settings.exactness() != Exactness::kOff});
  if (settings_.peak_flops == 0)
    settings_.peak_flops = settings.device_kind->RatedFlops(settings.type).value_or(0);
  if (settings_.peak_flops == 0)
    settings_.peak_flops = MatmulFlopsPerSecond(*settings.device_kind, settings.compute());
}

absl::StatusOr<std::unique_ptr<Engine>> Engine::Create(const EngineSettings& settings,
                                                       const ParallelState& state,
                                                       const ModelInput& model,
                                                       const std::optional<ModelInput>& reference) {
  std::unique_ptr<Engine> engine(new Engine(settings, state, model, reference));
  KEEL_RETURN_IF_ERROR(WithContext(engine->model_.Load(model.weights), "model"));
  if (reference) {
    KEEL_RETURN_IF_ERROR(WithContext(engine->reference_->Load(reference->weights), "reference"));
  }
  return engine;
}

std::unique_ptr<ModelRunner> Engine::MakeFrozenRunner(const ModelInput& frozen) const {
  return std::make_unique<ModelRunner>(frozen.architecture, state_, settings_, /*frozen=*/true,
                                       frozen.shares_frozen_weights ? &model_ : nullptr);
}

StepPlan Engine::Plan(const Batch& batch) const {
  const Phase phase("plan");
  const OneThread in_one_order(settings_.exactness() == Exactness::kFull);
  Objective objective = Objective::Of(settings_.loss, batch);
  if (batch.without_gradient) objective.factors.zero_();
  return StepPlan::Of(batch, std::move(objective), model_.shape(), state_, settings_);
}

Metrics Engine::Train(const StepPlan& plan, const StepRequest& request) {
  std::optional<MetricAccumulator> accumulator;
  if (request.report) accumulator.emplace(AccumulatorFor(plan));

  // Allocate the optimizer's state before the first forward pass. Allocated later, it would reuse
  // the memory that activations have just freed, and peak memory would not be reached until the
  // second step.
  if (!skipped_.defined()) OptimizerState();
  model_.store().BeginGradients();
  balance_.Begin(/*with_gradient=*/!plan.batch.without_gradient, request.report);
  const PassGauges passes =
      RunLossOnPlan(plan, accumulator ? &*accumulator : nullptr, /*trains=*/true, nullptr);
  const at::Tensor norm = SumGradients(request);
  Update(norm, request.rate);
  return accumulator ? Report(plan, request, *accumulator, norm, passes) : Metrics();
}

at::Tensor Engine::SumGradients(const StepRequest& request) {
  const Phase phase("sum gradients");
  settings_.summation->SumGradients(model_);
  if (request.on_gradients) request.on_gradients();
  return settings_.summation->NormOfGradients(model_);
}

void Engine::Update(const at::Tensor& norm, double rate) {
  const Phase phase("optimizer");
  const Optimizer::Guard guard = GuardOf(norm, settings_.clip_norm);
  skipped_ = guard.skip;
  settings_.optimizer->GuardedStep(model_.store().slices(), rate, guard);
  model_.store().Publish();
}

Metrics Engine::Evaluate(const Batch& batch, const Progress& progress) {
  const Phase phase("evaluation");
  // With no gradient there is no need for denominators, only for the list of terms.
  const ScoredTokens first = ScoredTokens::Of(batch, WholeExamples(batch, {0}));
  const StepPlan plan = StepPlan::Of(batch, {.record = LossPass(settings_.loss, first).record()},
                                     model_.shape(), state_, settings_);
  MetricAccumulator accumulator = AccumulatorFor(plan);
  balance_.Begin(/*with_gradient=*/false, /*reports=*/true);
  RunLossOnPlan(plan, &accumulator, /*trains=*/false, progress);
  return LossMetrics(accumulator.Reduce(state_.world));
}

at::Tensor Engine::LogProbs(const Batch& batch) {
  return ScoreTokens(model_, settings_, PlanWithoutLoss(batch), Score::kLogProb);
}

absl::StatusOr<at::Tensor> Engine::LogProbsUnder(const ModelInput& frozen, const Batch& batch,
                                                 const Progress& progress) const {
  const std::unique_ptr<ModelRunner> runner = MakeFrozenRunner(frozen);
  KEEL_RETURN_IF_ERROR(runner->Load(frozen.weights));
  return ScoreTokens(*runner, settings_, PlanWithoutLoss(batch), Score::kLogProb, progress);
}

at::Tensor Engine::Scalars(const Batch& batch) {
  return ScoreTokens(model_, settings_, PlanWithoutLoss(batch), Score::kScalar);
}

// Pairs are packed as they are for a loss that compares them, so that rounding matches training.
StepPlan Engine::PlanWithoutLoss(const Batch& batch) const {
  const LossRecord record = {.needs_whole_examples =
                                 settings_.loss.needs().responses == Responses::kPair};
  return StepPlan::Of(batch, {record}, model_.shape(), state_, settings_);
}

ModelRunner* Engine::ReferenceFor(const StepPlan& plan) const {
  const bool lacks_scores = plan.objective.record.reads.contains(Score::kReferenceLogProb) &&
                            !plan.batch.reference_log_prob.defined();
  if (!lacks_scores && !settings_.loss.needs().teacher) return nullptr;
  if (reference_ == nullptr)
    settings_.loss.Fail("needs reference_log_prob, and the trainer gave none");
  return reference_.get();
}

void Engine::CountExpertTokens(const StepPlan& plan) {
  if (!balance_.awaits_counts() || (plan.micro_batches.size() == 1 && state_.pp.size() == 1))
    return;
  const Phase phase("count expert tokens");
  StepStage stage({.settings = settings_,
                   .state = state_,
                   .plan = plan,
                   .model = model_,
                   .trains = false,
                   .balance = &balance_,
                   .runs_head = false});
  settings_.schedule->Run(stage);
  balance_.FinishTally();
}

Engine::PassGauges Engine::RunPasses(const StepPlan& plan, MetricAccumulator* accumulator,
                                     bool trains, const Progress& progress,
                                     GatheredLoss* gathered) {
  if (trains) CountExpertTokens(plan);
  StepStage stage({.settings = settings_,
                   .state = state_,
                   .plan = plan,
                   .model = model_,
                   .reference = ReferenceFor(plan),
                   .accumulator = accumulator,
                   .trains = trains,
                   .progress = progress,
                   .gathered = gathered,
                   .balance = &balance_});
  settings_.schedule->Run(stage);
  balance_.FinishTally();
  return {stage.scorer().exchanged_bytes(), stage.scorer().sampler_gap()};
}

// With one micro-batch, a loss of batch scope runs between its forward and its backward pass. With
// more, a forward pass over all of them gives the scores, and a second one takes the gradients
// back. The two ways round differently, so basic exact mode always takes the second.
Engine::PassGauges Engine::RunLossOnPlan(const StepPlan& plan, MetricAccumulator* accumulator,
                                         bool trains, const Progress& progress) {
  const LossSum& loss = settings_.loss;
  if (!loss.has_batch_scope()) return RunPasses(plan, accumulator, trains, progress);
  Batch batch = plan.batch;
  const int64_t at_once = trains ? batch.size() : settings_.global_batch;
  if (loss.needs().mismatched && !batch.mismatched_log_ratio.defined()) {
    batch.mismatched_log_ratio = MismatchedLogRatios(
        batch, at_once, settings_.max_length, std::bind_front(&Engine::LogRatiosToReference, this));
  }
  GatheredLoss gathered({loss, plan.objective.record, std::move(batch), at_once,
                         std::ssize(plan.micro_batches), state_, accumulator, trains});
  const bool runs_twice =
      trains && (plan.micro_batches.size() > 1 || settings_.exactness() == Exactness::kBasic);
  PassGauges gauges = RunPasses(plan, accumulator, trains && !runs_twice, progress, &gathered);
  if (runs_twice) {
    StepPlan again = plan;
    std::erase_if(again.objective.record.reads, [](Score each) { return !IsDifferentiable(each); });
    RunPasses(again, nullptr, /*trains=*/true, nullptr, &gathered);
  }
  gauges.loss_exchange_bytes = gathered.exchanged_bytes();
  return gauges;
}

at::Tensor Engine::LogRatiosToReference(const Batch& batch) {
  if (reference_ == nullptr)
    settings_.loss.Fail("needs the reference model itself, for mismatched responses");
  const at::Tensor own = LogProbs(batch);
  return own - ScoreTokens(*reference_, settings_, PlanWithoutLoss(batch), Score::kLogProb);
}

MetricAccumulator Engine::AccumulatorFor(const StepPlan& plan) const {
  return {plan.objective.record.terms, plan.batch,
          settings_.loss.has_batch_scope() ? c10::Device(c10::kCPU) : settings_.device};
}

Metrics Engine::LossMetrics(const Totals& totals) const {
  const OneThread in_one_order;
  Metrics metrics = totals.Report();
  for (const std::string_view key : ExpertBalance::kMetricKeys) {
    if (model_.shape().expert_layers == 0 || !metrics.Find(key)) continue;
    settings_.loss.Fail(absl::StrCat("must rename its term ", Quoted(key),
                                     ", because a mixture of experts logs that key"));
  }
  balance_.Report(metrics);
  return metrics;
}

Metrics Engine::Report(const StepPlan& plan, const StepRequest& request,
                       const MetricAccumulator& accumulator, const at::Tensor& norm,
                       const PassGauges& passes) const {
  const Phase phase("report");
  settings_.device_kind->WaitUntilIdle();
  const std::chrono::duration<double> elapsed = std::chrono::steady_clock::now() - request.start;
  const Totals totals = accumulator.Reduce(
      state_.world,
      {elapsed.count(), static_cast<double>(settings_.device_kind->PeakMemoryBytes()),
       static_cast<double>(passes.loss_exchange_bytes), settings_.peak_flops, passes.sampler_gap});
  CheckWeights(plan.objective, totals);
  const auto largest = [&](Gauge gauge) {
    return totals.gauges().select(1, gauge).max().item<double>();
  };

  double flops = plan.workload.TrainingFlops(model_.shape(), trained_share_);
  if (ReferenceFor(plan) != nullptr) flops += plan.workload.ForwardFlops(reference_->shape());
  const auto peak_flops = totals.gauges().select(1, kPeakFlops).sum().item<double>();
  double rank_loss_max = -std::numeric_limits<double>::infinity();
  for (const ExampleList& examples : plan.examples_of_rank) {
    if (!examples.empty()) rank_loss_max = std::max(rank_loss_max, totals.LossOf(examples));
  }

  Metrics metrics = LossMetrics(totals);
  metrics.Set("grad_norm", norm.item<double>());
  metrics.Set("lr", request.rate);
  if (skipped_.item<bool>()) metrics.Set("skipped", 1);
  settings_.summation->Report(model_, metrics);
  const double seconds = largest(kSeconds);
  metrics.Set("perf/step_seconds", seconds);
  metrics.Set("perf/tokens_per_second", static_cast<double>(plan.workload.tokens) / seconds);
  metrics.Set("perf/mfu", flops / seconds / peak_flops);
  metrics.Set("perf/peak_memory_bytes", largest(kPeakMemory));
  metrics.Set("perf/loss_exchange_bytes", largest(kLossExchange));
  metrics.Set("perf/rank_loss_max", rank_loss_max);
  if (plan.batch.sampler_log_prob.defined() &&
      plan.objective.record.reads.contains(Score::kLogProb))
    metrics.Set("perf/sampler_gap", largest(kSamplerGap));
  return metrics;
}

}  // namespace keel
