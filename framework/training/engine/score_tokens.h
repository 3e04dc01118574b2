// A forward pass that runs no loss.
#pragma once

#include "framework/training/engine/model_runner.h"
#include "framework/training/engine/step_stage.h"

namespace keel {

// Returns `score`, which is kLogProb or kScalar, for each scored token of the plan's batch. The
// result is in float64 on the host, and the same on all ranks, which must call this together.
at::Tensor ScoreTokens(ModelRunner& runner, const EngineSettings& settings, const StepPlan& plan,
                       Score score, const Progress& progress = nullptr);

}  // namespace keel
