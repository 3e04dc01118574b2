// `keel plan`: the layouts of some number of ranks, best first.

#include <iostream>

#include <absl/strings/str_format.h>

#include "framework/runtime/job/sizing.h"
#include "framework/training/planner/estimate.h"
#include "framework/training/planner/layouts.h"
#include "tools/cli/commands.h"

namespace keel {
namespace {

constexpr size_t kShown = 15;

struct Candidate {
  Layout layout;
  Estimate estimate;
  bool fits = false;
  double time = 0;
};

// Returns the SM count to plan for, or 0 for CPUs. A plan is often made on a machine without GPUs.
// There, run.device=cuda or bfloat16 shows that the job is meant for GPUs, and H100s are assumed.
int MultiprocessorsOfPlan(const Settings& settings) {
  constexpr int kOfH100 = 132;
  const Device& kind = *settings.engine.device_kind;
  if (!kind.is_host()) return kind.Multiprocessors();
  const std::string& name = settings.run.device_name;
  return name == "cuda" || (name == "auto" && settings.engine.type == at::kBFloat16) ? kOfH100 : 0;
}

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
    for (int zero = 0; zero <= (Layout{mesh}.replicas() > 1 ? 3 : 0); ++zero) {
      if (!job.settings.parallel.ModulesSupport({mesh, zero}, given)) continue;
      for (const Recompute recompute :
           {Recompute::kNone, Recompute::kSelective, Recompute::kFull}) {
        const Layout layout = {mesh, zero, recompute};
        engine.micro_batch_tokens = given.micro_batch_tokens;
        engine.head = given.head;
        if (multiprocessors > 0 && sizing.open.any())
          ChooseBatchSizes(sizing, layout, stages, engine);
        const Estimate estimate = EstimateRank(size, engine, layout, stages);
        all.push_back({layout, estimate, estimate.memory_bytes() <= plan.memory_bytes,
                       estimate.flops + estimate.sent_bytes * plan.flops_per_byte});
      }
    }
  }
  // Layouts that fit come first, fastest first. The others follow in order of memory use.
  std::ranges::stable_sort(all, {}, [](const Candidate& each) {
    return std::tuple(!each.fits, each.fits ? each.time : 0, each.estimate.memory_bytes());
  });
  return all;
}

void PrintJson(const std::vector<Candidate>& candidates) {
  for (const auto& [layout, estimate, fits, time] : candidates) {
    std::cout << absl::StreamFormat(
        R"({"layout": "%s", "fits": %v, "memory_bytes": %.0f, "state_bytes": %.0f, )"
        R"("activation_bytes": %.0f, "sent_bytes": %.0f, "time": %.4f, )"
        R"("sampling_bytes": %.0f})"
        "\n",
        layout.ToString(), fits, estimate.memory_bytes(), estimate.state_bytes,
        estimate.activation_bytes, estimate.sent_bytes, time / candidates[0].time,
        estimate.sampling_bytes);
  }
}

void PrintTable(std::span<const Candidate> shown) {
  size_t width = std::string_view("layout").size();
  for (const Candidate& each : shown) width = std::max(width, each.layout.ToString().size());
  const auto sampling_cell = [&](std::string_view text) {
    return shown[0].estimate.sampling_bytes > 0 ? absl::StrFormat("  %10s", text) : "";
  };
  std::cout << absl::StreamFormat("%-*s  %10s  %10s  %11s%s  %11s  %5s\n", width, "layout",
                                  "memory", "state", "activations", sampling_cell("sampling"),
                                  "sent a step", "time");
  for (const auto& [layout, estimate, fits, time] : shown) {
    std::cout << absl::StreamFormat(
        "%-*s  %10s  %10s  %11s%s  %11s  %5.2f%s\n", width, layout.ToString(),
        HumanBytes(estimate.memory_bytes()), HumanBytes(estimate.state_bytes),
        HumanBytes(estimate.activation_bytes), sampling_cell(HumanBytes(estimate.sampling_bytes)),
        HumanBytes(estimate.sent_bytes), time / shown[0].time, fits ? "" : "  too large");
  }
}

}  // namespace

absl::Status PlanCommand(const ConfigArguments& arguments, const PlanArguments& plan) {
  KEEL_ASSIGN_OR_RETURN(const Config config, Config::Load(arguments.file, arguments.overrides));
  KEEL_ASSIGN_OR_RETURN(const Job job, Job::Load(config, Purpose::kPlan));
  const std::vector<Candidate> all = Candidates(job, plan);
  if (all.empty())
    return InputError("the model and [parallel]'s modules allow no layout of ",
                      Counted(plan.ranks, "rank"));
  const auto fitting = static_cast<size_t>(std::ranges::count(all, true, &Candidate::fits));
  if (plan.json) {
    PrintJson(all);
  } else {
    const Settings& settings = job.settings;
    std::cout << absl::StrCat(
        Counted(job.model.CountWeights(), "parameter"), " in ", TypeName(settings.engine.type),
        ", ", settings.engine.loss.name(), ", ", Counted(settings.loop.global_batch, "example"),
        " a step, each sequence at data.max_length, ", WithCommas(settings.data.max_length), ".\n",
        WithCommas(static_cast<int64_t>(fitting)), " of ", Counted(std::ssize(all), "layout"),
        " of ", Counted(plan.ranks, "rank"), " fit in ", HumanBytes(plan.memory_bytes),
        ". Estimates for the busiest rank:\n\n");
    const size_t count =
        plan.all ? all.size() : std::min(kShown, fitting > 0 ? fitting : all.size());
    PrintTable(std::span(all).first(count));
    if (count < all.size()) std::cout << "\n--all shows the rest.\n";
  }
  if (fitting > 0) return absl::OkStatus();
  return RunError(
      "no layout fits; try more ranks, or a lower data.max_length or trainer.micro_batch_tokens");
}

}  // namespace keel
