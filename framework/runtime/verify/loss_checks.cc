#include "framework/runtime/verify/loss_checks.h"

#include <cmath>
#include <sstream>

#include "framework/runtime/job/thread_ranks.h"
#include "framework/runtime/verify/tiny_job.h"
#include "framework/runtime/verify/verify.h"
#include "framework/training/objective/made_up.h"

namespace keel {
namespace {

absl::Status OnLayouts(const LossUnderTest& loss) {
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Create());
  KEEL_ASSIGN_OR_RETURN(Config config, TinyJobFor(loss, folder.path()));
  const auto verify = [&](const std::vector<std::string>& layouts) {
    std::ostringstream table;
    const absl::Status status =
        Verify(config, {.layouts = layouts, .shrink = false}, LaunchThreads, table);
    return status.ok()
               ? status
               : absl::Status(status.code(), absl::StrCat(status.message(), "\n", table.str()));
  };
  KEEL_RETURN_IF_ERROR(verify(
      {"dp=3,zero=1,micro_batch_tokens=1", "sp=4,zero=2,recompute=selective",
       "cp=2,tp=3,trainer.head_keep_mib=0", "tp=2,pp=2,recompute=full", "dp=2,sp=2,pp=2,zero=3"}));

  // Also try a model that equals its reference. This exposes a loss that compares the two with no
  // tolerance, so that rounding decides the outcome.
  config.Erase("reference");
  KEEL_RETURN_IF_ERROR(config.Override("model.tie_word_embeddings=true"));
  return verify({"sp=2,tp=2,zero=3"});
}

// Describes the first parameter whose gradient disagrees with a finite difference, if there is one.
std::optional<std::string> FindWrongGradient(Engine& engine, const Batch& batch) {
  constexpr double kStep = 1e-6;
  ParameterStore& store = engine.model().store();
  std::vector<at::Tensor> gradients;
  const auto keep = [&] {
    for (const OwnedSlice& slice : store.slices()) gradients.push_back(slice.grad.clone());
  };
  const double loss =
      engine.Train(engine.Plan(batch), {.report = true, .on_gradients = keep}).At("loss");

  for (size_t i = 0; i < gradients.size(); ++i) {
    const OwnedSlice& slice = store.slices()[i];
    const at::Tensor start = slice.value.clone();
    const at::Tensor direction = 2 * UniformTensor(start.sizes(), 0, slice.parameter->name) - 1;
    const auto loss_at = [&](double distance) {
      slice.value.copy_(start + distance * direction);
      store.Publish();
      return engine.Evaluate(batch).At("loss");
    };
    const double numerical = (loss_at(kStep) - loss_at(-kStep)) / (2 * kStep);
    slice.value.copy_(start);
    // The tolerance's second term allows for the loss's rounding error, divided by kStep.
    const auto analytical = gradients[i].dot(direction).item<double>();
    if (!(std::abs(analytical - numerical) <=
          1e-6 * std::abs(numerical) + 1e-8 * (1 + std::abs(loss)))) {
      return absl::StrCat("along a direction in ", slice.parameter->name, " the gradient gives ",
                          analytical, ", but finite differences give ", numerical);
    }
  }
  return std::nullopt;
}

absl::Status CheckFiniteDifferences(const LossUnderTest& loss) {
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder folder, ScratchFolder::Create());
  KEEL_ASSIGN_OR_RETURN(Config config, TinyJobFor(loss, folder.path()));
  KEEL_RETURN_IF_ERROR(config.Override("trainer.micro_batch_tokens=100"));
  KEEL_RETURN_IF_ERROR(config.Override("trainer.global_batch=7"));
  KEEL_ASSIGN_OR_RETURN(const Job job, Job::Load(config, Purpose::kTrain));
  KEEL_ASSIGN_OR_RETURN(const std::unique_ptr<Engine> engine, job.MakeEngine({}));
  const LossSum& sum = job.settings.engine.loss;

  Batch batch = FirstRows(job.train.examples, job.settings.loop.global_batch);
  batch.advantage = RandomAdvantages(batch, 0);
  batch.mismatched_log_ratio = UniformTensor({batch.size()}, 0, "mismatched");
  if (sum.needs().old_policy) {
    // The ratios range from 1/5 to 5, with many near 1, so that some tokens are clipped and some
    // are not.
    const at::Tensor noise = 2 * UniformTensor({batch.scored_tokens()}, 0, "old policy") - 1;
    batch.old_log_prob = engine->LogProbs(batch) + 1.6 * noise.pow(3);
  }
  if (job.reference && !job.keeps_reference()) {
    KEEL_ASSIGN_OR_RETURN(const Engine::ModelInput frozen, job.Open(*job.reference));
    KEEL_ASSIGN_OR_RETURN(batch.reference_log_prob, engine->LogProbsUnder(frozen, batch, nullptr));
  }

  const std::optional<std::string> wrong = FindWrongGradient(*engine, batch);
  const bool stops = std::ranges::any_of(
      sum.members(), [](const LossMember& member) { return member.loss->stops_gradient(); });
  if (wrong.has_value() == stops) return absl::OkStatus();
  return RunError(
      "the loss ", Quoted(sum.name()),
      wrong ? " has a wrong gradient: " + *wrong + ". If that is meant, override stops_gradient()"
            : " declares stops_gradient(), but its gradient agrees with finite differences");
}

}  // namespace

absl::Status CheckLossOnLayouts(const LossUnderTest& loss) {
  return Guarded([&] { return OnLayouts(loss); });
}

absl::Status CheckLossGradient(const LossUnderTest& loss) {
  return Guarded([&] { return CheckFiniteDifferences(loss); });
}

}  // namespace keel
