// `keel plan`: the layouts of some number of ranks, best first.

#include <algorithm>
#include <iostream>

#include <absl/strings/str_format.h>

#include "tools/cli/commands.h"
#include "tools/cli/plan_candidates.h"

namespace keel {
namespace {

constexpr size_t kShown = 15;

bool IsConfigured(const Job& job, const Layout& layout) {
  const Layout& own = job.settings.parallel.layout;
  // ZeRO does nothing with one replica, so no candidate has it there.
  return layout.size == own.size && layout.ep == own.ep && layout.recompute == own.recompute &&
         (layout.zero == own.zero || own.replicas() == 1);
}

void PrintJson(const Job& job, const Pace& pace, const std::vector<Candidate>& candidates) {
  for (const Candidate& each : candidates) {
    const Estimate& estimate = each.estimate;
    std::cout << absl::StreamFormat(
        R"({"layout": "%s", "fits": %v, "memory_bytes": %.0f, "state_bytes": %.0f, )"
        R"("activation_bytes": %.0f, "sent_bytes": %.0f, "time": %.4f, "sampling_bytes": %.0f, )"
        R"("leaves_margin": %v, "network_bytes": %.0f, "steps": %d, "hours": %.4g, )"
        R"("configured": %v})"
        "\n",
        each.layout.ToString(), each.fits, estimate.memory_bytes(), estimate.state_bytes,
        estimate.activation_bytes, estimate.sent_bytes, each.time / candidates[0].time,
        estimate.sampling_bytes, each.leaves_margin, each.network_bytes, pace.steps,
        pace.Hours(each), IsConfigured(job, each.layout));
  }
}

void PrintTable(const Job& job, const PlanArguments& plan, const Pace& pace,
                const std::vector<Candidate>& shown) {
  size_t width = std::string_view("layout").size();
  for (const Candidate& each : shown) width = std::max(width, each.layout.ToString().size());
  const auto sampling_cell = [&](std::string_view text) {
    return shown[0].estimate.sampling_bytes > 0 ? absl::StrFormat("  %10s", text) : "";
  };
  const auto network_cell = [&](std::string_view text) {
    return plan.ranks > plan.ranks_per_node ? absl::StrFormat("  %13s", text) : "";
  };
  std::cout << absl::StreamFormat("%-*s  %10s  %10s  %11s%s  %11s%s  %5s  %8s\n", width, "layout",
                                  "memory", "state", "activations", sampling_cell("sampling"),
                                  "sent a step", network_cell("between nodes"), "time", "hours");
  for (const Candidate& each : shown) {
    const Estimate& estimate = each.estimate;
    const double hours = pace.Hours(each);
    std::cout << absl::StreamFormat(
        "%-*s  %10s  %10s  %11s%s  %11s%s  %5.2f  %8.*f%s%s\n", width, each.layout.ToString(),
        HumanBytes(estimate.memory_bytes()), HumanBytes(estimate.state_bytes),
        HumanBytes(estimate.activation_bytes), sampling_cell(HumanBytes(estimate.sampling_bytes)),
        HumanBytes(estimate.sent_bytes), network_cell(HumanBytes(each.network_bytes)),
        each.time / shown[0].time, hours < 10 ? 2 : 0, hours,
        each.leaves_margin ? "" : (each.fits ? "  tight" : "  too large"),
        IsConfigured(job, each.layout) ? "  <- the config's" : "");
  }
}

void PrintPlan(const Job& job, const PlanArguments& plan, const Pace& pace,
               const std::vector<Candidate>& all) {
  const Settings& settings = job.settings;
  const int64_t weights = job.model.CountWeights();
  const int64_t trained = job.model.CountTrainedWeights();
  const int64_t fitting = std::ranges::count(all, true, &Candidate::fits);
  std::cout << absl::StrCat(
      Counted(weights, "parameter"), " in ", TypeName(settings.engine.type), ", ",
      trained < weights ? WithCommas(trained) + " of them trained, " : "",
      settings.engine.loss.name(), ", ", Counted(settings.loop.global_batch, "example"),
      " a step, each sequence at data.max_length, ", WithCommas(settings.data.max_length), ".\n",
      WithCommas(fitting), " of ", Counted(std::ssize(all), "layout"), " of ",
      Counted(plan.ranks, "rank"), " fit in ", HumanBytes(plan.memory_bytes), ", and ",
      WithCommas(std::ranges::count(all, true, &Candidate::leaves_margin)), " leave a margin of ",
      100 * plan.margin, "%. Estimates for the busiest rank:\n\n");
  const size_t count = plan.all ? all.size() : std::min(kShown, fitting > 0 ? fitting : all.size());
  std::vector<Candidate> shown;
  for (size_t i = 0; i < all.size(); ++i) {
    if (i < count || IsConfigured(job, all[i].layout)) shown.push_back(all[i]);
  }
  PrintTable(job, plan, pace, shown);
  std::cout << "\n" << pace.assumptions << "\n";
  if (shown.size() < all.size()) std::cout << "--all shows the rest.\n";
}

}  // namespace

absl::Status PlanCommand(const ConfigArguments& arguments, PlanArguments plan) {
  KEEL_ASSIGN_OR_RETURN(const Config config, Config::Load(arguments.file, arguments.overrides));
  KEEL_ASSIGN_OR_RETURN(const Job job, Job::Load(config, Purpose::kPlan));
  if (plan.ranks == 0) plan.ranks = job.settings.parallel.layout.ranks();
  const std::vector<Candidate> all = Candidates(job, plan);
  if (all.empty())
    return InputError("the model and [parallel]'s modules allow no layout of ",
                      Counted(plan.ranks, "rank"));
  const Pace pace = Pace::Of(job, plan);
  plan.json ? PrintJson(job, pace, all) : PrintPlan(job, plan, pace, all);
  if (all.front().fits) return absl::OkStatus();
  return RunError(
      "no layout fits; try more ranks, or a lower data.max_length or trainer.micro_batch_tokens");
}

}  // namespace keel
