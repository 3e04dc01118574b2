#include "framework/training/engine/score_tokens.h"

namespace keel {

// Exactly one rank writes each token's value and the others leave zeros, so an all-reduce gathers
// them.
at::Tensor ScoreTokens(ModelRunner& runner, const EngineSettings& settings, const StepPlan& plan,
                       Score score, const Progress& progress) {
  KEEL_CHECK((score == Score::kScalar ? runner.model().scalar_head() : runner.model().head()) !=
             nullptr);
  const at::Tensor scores =
      at::zeros({plan.batch.scored_tokens()}, settings.compute().dtype(at::kDouble));
  StepStage stage({.settings = settings,
                   .state = runner.state(),
                   .plan = plan,
                   .model = runner,
                   .trains = false,
                   .scores = scores,
                   .score = score,
                   .progress = progress});
  settings.schedule->Run(stage);
  runner.state().world.AllReduce(scores).Wait();
  return scores.cpu();
}

}  // namespace keel
