#include "tools/cli/plan_candidates.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include <absl/strings/str_format.h>

#include "framework/core/base/rounding.h"
#include "framework/runtime/job/sizing.h"
#include "framework/training/planner/layouts.h"
#include "framework/training/planner/nodes.h"

namespace keel {
namespace {

// Returns the SM count to plan for, or 0 for CPUs. A plan is often made on a machine without GPUs.
// There, run.device=cuda or bfloat16 shows that the job is meant for GPUs, and H100s are assumed.
int MultiprocessorsOfPlan(const Settings& settings) {
  constexpr int kOfH100 = 132;
  const Device& kind = *settings.engine.device_kind;
  if (!kind.is_host()) return kind.Multiprocessors();
  const std::string& name = settings.run.device_name;
  return name == "cuda" || (name == "auto" && settings.engine.type == at::kBFloat16) ? kOfH100 : 0;
}

// Returns one rank's peak FLOP/s, and where that figure comes from.
std::pair<double, std::string> PeakOfPlan(const Settings& settings, const PlanArguments& plan) {
  constexpr double kH100Bfloat16 = 989e12;
  constexpr double kH100Float32 = 67e12;
  const EngineSettings& engine = settings.engine;
  const Device& kind = *engine.device_kind;
  if (engine.peak_flops > 0) return {engine.peak_flops, "run.peak_flops"};
  if (const auto rated = kind.RatedFlops(engine.type)) return {*rated, "this GPU's peak"};
  if (MultiprocessorsOfPlan(settings) > 0)
    return {engine.type == at::kBFloat16 ? kH100Bfloat16 : kH100Float32, "an H100's peak"};
  return {MatmulFlopsPerSecond(kind, engine.compute()) / std::min(plan.ranks, plan.ranks_per_node),
          "a rank's share of this processor's matmul rate"};
}

std::vector<Layout> LayoutsOfMesh(const Job& job, const Axes& mesh) {
  const ParallelSettings& parallel = job.settings.parallel;
  std::vector<int> splits = EvenExpertSplits(mesh, job.shapes.front());
  if (mesh == parallel.layout.size && job.shapes.front().expert_layers > 0 &&
      std::ranges::count(splits, parallel.layout.ep) == 0)
    splits.push_back(parallel.layout.ep);
  std::vector<Layout> layouts;
  for (int zero = 0; zero <= (Layout{mesh}.replicas() > 1 ? 3 : 0); ++zero) {
    if (!parallel.ModulesSupport({mesh, zero}, job.settings.engine)) continue;
    for (const Recompute recompute : {Recompute::kNone, Recompute::kSelective, Recompute::kFull}) {
      for (const int ep : splits) layouts.push_back({mesh, zero, recompute, ep});
    }
  }
  return layouts;
}

}  // namespace

std::vector<Candidate> Candidates(const Job& job, const PlanArguments& plan) {
  // No data is read, so every sequence is taken to be as long as it may be.
  const int multiprocessors = MultiprocessorsOfPlan(job.settings);
  const int64_t longest = job.settings.data.max_length;
  JobSize size = SizeAtLength(job, longest - 1, multiprocessors);
  const SizingRequest sizing = {size, size.example.tokens * size.global_batch, plan.memory_bytes,
                                job.settings.loop.open_sizes};
  size.sampling =
      SamplingSizeOf(job, longest - job.settings.sample.for_training.max_tokens, plan.memory_bytes);
  std::vector<Candidate> all;
  // A rank count with many divisors has over 100,000 layouts, so the loops do as little as they
  // can.
  const EngineSettings& given = job.settings.engine;
  EngineSettings engine = given;
  engine.chunk_layers.clear();
  for (const Axes& mesh : PossibleMeshes(plan.ranks, job.layout_limits())) {
    const std::vector<StageModels> stages = BusiestStages(size.models, engine, mesh);
    const NodeCrossings crossings(*job.settings.parallel.mesh, mesh, plan.ranks_per_node);
    for (const Layout& layout : LayoutsOfMesh(job, mesh)) {
      engine.micro_batch_tokens = given.micro_batch_tokens;
      engine.head = given.head;
      if (multiprocessors > 0 && sizing.open.any())
        ChooseBatchSizes(sizing, layout, stages, engine);
      const Estimate estimate = EstimateRank(size, engine, layout, stages);
      const double network = crossings.NetworkBytes(estimate.sent_by_group, layout.ep);
      const double cost = estimate.sent_bytes + network * (plan.network_slowdown - 1);
      all.push_back({layout, estimate, network, estimate.memory_bytes() <= plan.memory_bytes,
                     estimate.memory_bytes() <= plan.memory_bytes * (1 - plan.margin),
                     estimate.flops + cost * plan.flops_per_byte});
    }
  }
  std::ranges::stable_sort(all, {}, [](const Candidate& each) {
    return std::tuple(!each.leaves_margin, each.leaves_margin ? each.time : 0,
                      each.estimate.memory_bytes());
  });
  return all;
}

// No data is read, so the steps of an epoch are known only if the user gives the examples.
Pace Pace::Of(const Job& job, const PlanArguments& plan) {
  constexpr int64_t kStandInSteps = 1000;
  const TrainerSettings& loop = job.settings.loop;
  int64_t steps = loop.steps;
  if (steps == 0) {
    steps = MultiplyRoundingUp(DivideRoundingUp(plan.examples, loop.global_batch), loop.epochs) *
            loop.trainer->steps_per_batch();
  }
  const auto [peak, source] = PeakOfPlan(job.settings, plan);
  return {steps > 0 ? steps : kStandInSteps, peak * plan.mfu,
          absl::StrFormat("The hours are for %s at %.3g%% of %s, %.3g TFLOP/s%s.%s",
                          Counted(steps > 0 ? steps : kStandInSteps, "step"), 100 * plan.mfu,
                          source, peak / 1e12, job.samples() ? ", without the sampling" : "",
                          steps > 0 ? "" : " With --examples, they are for the whole run.")};
}

}  // namespace keel
