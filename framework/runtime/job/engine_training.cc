#include "framework/runtime/job/engine_training.h"

#include <bit>
#include <stdexcept>
#include <utility>

#include <nlohmann/json.hpp>

#include "framework/core/base/digest.h"
#include "framework/core/base/status_line.h"
#include "framework/runtime/job/exact_mode.h"

namespace keel {
namespace {

void CheckBatch(const Batch& batch) {
  if (batch.size() == 0) throw std::logic_error("the trainer made a batch of no rows");
  for (const at::Tensor& numbers :
       {batch.advantage, batch.old_log_prob, batch.reference_log_prob, batch.sampler_log_prob}) {
    if (!numbers.defined() || (numbers.sizes() == at::IntArrayRef(batch.scored_tokens()) &&
                               numbers.scalar_type() == at::kDouble))
      continue;
    throw std::logic_error(
        "the trainer's advantages and log-probabilities must be float64, one for each scored "
        "token");
  }
}

absl::Status CheckHasLoss(const Metrics& metrics) {
  if (metrics.Find("loss")) return absl::OkStatus();
  return RunError("the trainer must return the metrics that Train or Evaluate gave it");
}

}  // namespace

EngineTraining::EngineTraining(const Job& job, Engine& engine, Progress evaluating)
    : job_(job),
      engine_(engine),
      evaluating_(std::move(evaluating)),
      sampling_(job, engine.model(), evaluating_) {}

absl::Status EngineTraining::Start() {
  KEEL_RETURN_IF_ERROR(sampling_.Start());
  return job_.settings.loop.trainer->Start(*this);
}

Batch EngineTraining::DataBatch(int64_t number) {
  if (!order_) order_ = job_.Order();
  const Range draws = job_.DrawsOfBatch(number);
  examples_drawn_ = std::max(examples_drawn_, draws.end);
  return {train_data(), order_->Indices(draws)};
}

Batch EngineTraining::SpareBatch(int64_t number) {
  if (!spare_order_) {
    DataSettings data = job_.settings.data;
    data.shuffle = true;
    spare_order_.emplace(job_.train, data, job_.settings.loop.global_batch,
                         RandomStream(job_.settings.run.seed, "spare rows").Bits(0));
  }
  return {train_data(), spare_order_->Indices(number)};
}

StepRequest EngineTraining::TakeRequest() {
  if (!request_) throw std::logic_error("a trainer may call Train only in Step, and only once");
  StepRequest request = *std::move(request_);
  request_.reset();
  return request;
}

Metrics EngineTraining::Train(const Batch& batch) {
  CheckBatch(batch);
  trained_rows_.assign(batch.rows().begin(), batch.rows().end());
  const StepPlan plan = engine_.Plan(batch);
  WarnOfLossesWithoutWeight(plan.objective);
  return engine_.Train(plan, TakeRequest());
}

// It warns the 1st, 2nd, 4th, 8th time and so on, so that a long run's log stays readable.
void EngineTraining::WarnOfLossesWithoutWeight(const Objective& objective) {
  for (const LossMember* member : objective.MembersWithoutWeight()) {
    const uint64_t steps = ++steps_without_weight_[member];
    if (!std::has_single_bit(steps)) continue;
    Warn(absl::StrCat("in step ", step_, ", every weight of the loss ", Quoted(member->name),
                      " is 0, so it is 0 and gives no gradient",
                      steps > 1 ? absl::StrCat(". This has happened in ", steps, " steps") : ""));
  }
}

Metrics EngineTraining::Evaluate(const Batch& batch) {
  CheckBatch(batch);
  return engine_.Evaluate(batch, evaluating_);
}

at::Tensor EngineTraining::LogProbs(const Batch& batch) {
  if (!job_.shapes.front().has_logits)
    throw std::logic_error("the trainer asks for log-probabilities, and a reward model has none");
  return engine_.LogProbs(batch);
}

at::Tensor EngineTraining::Scalars(const Batch& batch) {
  if (needs().scalar_head == ScalarHead::kNone)
    throw std::logic_error(
        "the trainer asks for the scalar head's output, and the loss needs no such head");
  return engine_.Scalars(batch);
}

absl::StatusOr<at::Tensor> EngineTraining::ReferenceLogProbs(const Batch& batch) {
  KEEL_ASSIGN_OR_RETURN(const Engine::ModelInput input, job_.OpenReference());
  auto log_probs = engine_.LogProbsUnder(input, batch, [&](int64_t done, int64_t total) {
    if (world().rank() == 0) line_.ShowCount("reference", done, total);
  });
  line_.Clear();
  if (!log_probs.ok()) return WithContext(log_probs.status(), "reference");
  return log_probs;
}

absl::StatusOr<std::string> EngineTraining::ReferenceDigest() const {
  if (!job_.reference) return RunError("the trainer asks for a reference, and the loss needs none");
  const Settings& settings = job_.settings;
  KEEL_ASSIGN_OR_RETURN(
      const std::string weights,
      job_.reference->WeightsDigest(settings.run.seed, settings.data.cache_folder));
  Digest digest;
  digest.Add(job_.reference->options().dump()).Add(weights);
  if (const LoraSpec* adapter = job_.reference->adapter())
    digest.Add(ExactNumber(adapter->scale()));
  if (const std::string mode = DescribeExactMode(settings); !mode.empty()) digest.Add(mode);
  return absl::StrCat(digest.Hex(), "-", TypeName(settings.engine.type));
}

void EngineTraining::Note(std::string_view text) {
  if (world().rank() == 0) line_.Print(Labelled("note", text));
}

void EngineTraining::Warn(std::string_view text) {
  if (world().rank() == 0) line_.Print(Labelled("warning", text));
}

absl::StatusOr<Metrics> EngineTraining::RunStep(int64_t step, StepRequest request) {
  const bool reports = request.report;
  step_ = step;
  sampling_.BeginStep(step);
  request_ = std::move(request);
  KEEL_ASSIGN_OR_RETURN(Metrics metrics, job_.settings.loop.trainer->Step(*this, step));
  if (request_) return RunError("the trainer did not call Train in step ", step);
  if (reports) KEEL_RETURN_IF_ERROR(CheckHasLoss(metrics));
  if (const JobSampling::Effort effort = sampling_.TakeEffort(); effort.tokens > 0)
    effort_ = effort;
  if (reports && effort_.tokens > 0) {
    metrics.Set("perf/sample_seconds", effort_.seconds);
    metrics.Set("perf/sampled_tokens_per_second",
                static_cast<double>(effort_.tokens) / effort_.seconds);
  }
  return metrics;
}

absl::StatusOr<Metrics> EngineTraining::RunEvaluation() {
  Metrics named;
  if (job_.settings.loop.eval_loss) {
    KEEL_ASSIGN_OR_RETURN(const Metrics metrics, job_.settings.loop.trainer->Evaluate(*this));
    KEEL_RETURN_IF_ERROR(CheckHasLoss(metrics));
    named.SetAll(metrics, "eval/");
  }
  KEEL_ASSIGN_OR_RETURN(const Metrics sampled, sampling_.FinishEvaluation());
  named.SetAll(sampled, "eval/");
  return named;
}

}  // namespace keel
