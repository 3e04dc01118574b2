#include "framework/runtime/job/generate.h"

#include <algorithm>
#include <cmath>
#include <iostream>

#include <absl/strings/str_format.h>

#include "framework/compute/collectives/agreement.h"
#include "framework/core/base/progress.h"
#include "framework/runtime/job/job_sampling.h"
#include "framework/runtime/launch/diagnosis.h"

namespace keel {
namespace {

absl::Status PrintRows(const JobSampling& sampling, const RolloutGroups& groups) {
  for (const RolloutGroup& group : groups) std::cout << sampling.AsRow(group).dump() << "\n";
  return std::cout.flush() ? absl::OkStatus()
                           : OfAllRanks(RunError("cannot write to standard output"));
}

}  // namespace

// The prompts go in batches that fill the sampler several times over, so that lines appear as the
// work goes on and the slow end of each batch costs little.
absl::Status PrintSamples(const Job& job, const ParallelState& state) {
  const SampleSettings& settings = job.settings.sample;
  ModelRunner model(job.model.architecture(), state, job.settings.engine, /*frozen=*/true);
  {
    KEEL_ASSIGN_OR_RETURN(const Engine::ModelInput input, job.Open(job.model));
    KEEL_RETURN_IF_ERROR(WithContext(model.Load(input.weights), "model"));
  }
  JobSampling sampling(job, model, nullptr);
  KEEL_RETURN_IF_ERROR(sampling.Start());

  const bool prints = state.world.rank() == 0;
  const Dataset& prompts = job.train.examples;
  const int64_t batch = DivideRoundingUp(4 * settings.max_sequences * state.replicas.size(),
                                         settings.for_generate.responses);
  for (int64_t first = 0; first < prompts.size(); first += batch) {
    const Range rows = {first, std::min(first + batch, prompts.size())};
    std::optional<TaskProgress> bar("Sampling");
    const auto show = [&](int64_t done, int64_t total) {
      const double answered =
          static_cast<double>(first * total + rows.size() * done) / static_cast<double>(total);
      bar->Show(answered / static_cast<double>(prompts.size()), Counted(prompts.size(), "prompt"));
    };
    KEEL_ASSIGN_OR_RETURN(RolloutGroups groups,
                          sampling.SampleWith({prompts, Indices(rows)}, settings.for_generate,
                                              kEvaluationLabel, prints ? show : Progress()));
    bar.reset();
    KEEL_RETURN_IF_ERROR(sampling.SetRewards(groups));
    KEEL_RETURN_IF_ERROR(
        Agree(state.world, prints ? PrintRows(sampling, groups) : absl::OkStatus()));
  }
  if (!prints) return absl::OkStatus();
  const auto [tokens, seconds] = sampling.TakeEffort();
  StatusLine(stderr).Print(Labelled(
      "sampled", absl::StrFormat("%s tokens in %.3f s, %s tokens/s", WithCommas(tokens), seconds,
                                 WithCommas(std::llround(static_cast<double>(tokens) / seconds)))));
  return absl::OkStatus();
}

}  // namespace keel
