#include "tools/cli/banner.h"

#include <iostream>

#include <absl/strings/str_format.h>
#include <absl/strings/str_join.h>

#include "framework/core/base/status_line.h"
#include "framework/input/data/inspect.h"
#include "framework/runtime/job/exact_mode.h"
#include "framework/training/engine/chunks.h"
#include "tools/cli/launcher.h"

namespace keel {
namespace {

std::string DescribeModel(const Job& job) {
  const std::string& path = job.settings.model.path;
  return absl::StrCat(path.empty() ? "new weights" : path, ": ", job.model.type(), ", ",
                      Counted(job.model.CountWeights(), "parameter"), ", ",
                      TypeName(job.settings.engine.type));
}

std::string DescribeTrained(const Job& job) {
  const int64_t trained = job.model.CountTrainedWeights();
  const int64_t all = job.model.CountWeights();
  if (trained == all) return "all " + Counted(all, "parameter");
  std::string text = absl::StrFormat("%s, or %.3g%% of all", Counted(trained, "parameter"),
                                     100 * static_cast<double>(trained) / static_cast<double>(all));
  if (const LoraSpec* adapter = job.model.adapter()) {
    absl::StrAppend(&text, ": LoRA of rank ", adapter->rank, " and scale ", adapter->scale(),
                    " on ", Counted(std::ssize(adapter->modules), "linear layer"));
    if (!adapter->modules_to_save.empty())
      absl::StrAppend(&text, ", and all of ", ListOf(adapter->modules_to_save, "and"));
  }
  const int64_t layers = job.shapes.front().layers;
  if (const double backward = job.trained_share.backward_layers;
      backward < static_cast<double>(layers))
    absl::StrAppend(&text, "; the backward pass runs in ", backward, " of ",
                    Counted(layers, "layer"));
  return text;
}

std::string DescribeLayout(const Settings& settings) {
  const Layout& layout = settings.parallel.layout;
  const std::string threads = Counted(ThreadsPerRank(settings), "thread");
  return absl::StrCat(
      layout.ToString(),
      layout.ranks() == 1 ? " of " + threads
                          : absl::StrCat(": ", layout.ranks(), " ranks of ", threads),
      "; micro-batches of ", Counted(settings.engine.micro_batch_tokens, "token"), " a rank",
      layout.ranks() == 1 ? "" : "; over " + settings.parallel.backend_name);
}

std::string DescribeLoss(const Settings& settings) {
  const LossSum& loss = settings.engine.loss;
  const Axes& size = settings.parallel.layout.size;
  if (loss.scope() == Loss::Scope::kToken) {
    return loss.name() + ", token scope: computed where each token is, with nothing exchanged";
  }
  if (loss.has_batch_scope())
    return loss.name() + ", batch scope: run on the gathered scores of the whole global batch";
  if (size.sp * size.cp == 1) return loss.name() + ", sequence scope: each example is on one rank";
  return absl::StrCat(loss.name(), ", sequence scope: pooled over ", size.sp * size.cp,
                      " ranks, and each example's terms counted once");
}

std::string DescribeGradients(const Layout& layout, bool tied) {
  std::vector<std::string> over;
  over.emplace_back("micro-batches");
  if (layout.size.dp > 1) over.emplace_back("dp");
  if (layout.size.sp > 1) over.emplace_back("sp");
  if (layout.size.cp > 1) over.emplace_back("cp");
  std::string text =
      "divided by the global batch's denominator, then summed over " + ListOf(over, "and");
  if (layout.zero > 0) absl::StrAppend(&text, ", into ", Counted(layout.replicas(), "shard"));
  if (layout.ep > 1) text += "; an expert's only over the ranks that hold it";
  if (layout.size.tp > 1) text += "; over tp where a weight is not split";
  if (layout.size.pp > 1 && tied) text += "; over pp for the tied embedding";
  return text;
}

std::string DescribeExperts(const ModelShape& shape, const BalanceSettings& balance) {
  return absl::StrCat(
      shape.active_experts, " of ", shape.experts, " for each token, in ",
      Counted(shape.expert_layers, "layer"), "; ",
      balance.coefficient > 0
          ? absl::StrCat("a balance loss over the global batch, times ", balance.coefficient)
          : "no balance loss");
}

std::string DescribeStages(const Job& job) {
  const std::vector<int64_t> layers =
      LayersOfChunks(job.shapes.front(), job.settings.engine, job.settings.parallel.layout.size.pp);
  return absl::StrCat("chunks of ", absl::StrJoin(layers, ", "), " layers; the last runs the loss");
}

std::string DescribeSampling(const Job& job, const SampleOptions& options) {
  std::vector<std::string> rewards;
  for (const RewardSum::Member& member : job.settings.reward.members())
    rewards.push_back(member.name);
  return absl::StrCat(
      Counted(options.responses, "response"), " to each prompt, of up to ",
      Counted(options.max_tokens, "token"), ", ",
      options.temperature > 0 ? absl::StrCat("at temperature ", options.temperature) : "greedy",
      rewards.empty() ? "" : "; scored by " + absl::StrJoin(rewards, " + "));
}

// A CPU without bfloat16 instructions emulates them, which is slow.
std::optional<std::string> WarnOfSlowType(const Device& kind, at::ScalarType type) {
  if (type != at::kBFloat16 || !kind.is_host()) return std::nullopt;
  const double slowdown = MatmulFlopsPerSecond(kind, at::kFloat) / MatmulFlopsPerSecond(kind, type);
  if (slowdown < 2) return std::nullopt;
  return absl::StrFormat(
      "on this processor a bfloat16 matmul takes %.0f times as long as a float32 one", slowdown);
}

}  // namespace

void PrintBanner(const Job& job, Purpose purpose) {
  const Settings& settings = job.settings;
  const bool trains = purpose == Purpose::kTrain;
  std::string text;
  const auto add = [&](std::string_view label, std::string_view line) {
    absl::StrAppend(&text, Labelled(label, line), "\n");
  };
  add("model", DescribeModel(job));
  if (trains) add("trained", DescribeTrained(job));
  if (job.reference) {
    const std::string& path = settings.model.reference_path;
    add("reference",
        absl::StrCat(path.empty() ? "the model as it starts" : path, ", frozen",
                     job.base && job.reference_is_initial_model
                         ? "; it shares the model's frozen weights"
                         : "",
                     job.keeps_reference() ? "" : "; only its log-probabilities are kept"));
  }
  const bool generates = purpose == Purpose::kGenerate;
  if (trains || generates) add(trains ? "train" : "prompts", Summary(job.train));
  if (const int64_t examples = job.evaluated().examples.size(); examples > 0) {
    const int64_t used = settings.loop.eval_examples;
    const bool all = used == 0 || used >= examples;
    add("eval", Summary(job.evaluated()) + (all ? "" : absl::StrCat("; using the first ", used)));
  }
  const Device& kind = *settings.engine.device_kind;
  if (!kind.is_host()) add("device", kind.Describe(0));
  add("layout", DescribeLayout(settings));
  if (const std::string mode = DescribeExactMode(settings); !mode.empty()) add("exact", mode);
  if (settings.parallel.layout.size.pp > 1) add("pipeline", DescribeStages(job));
  const SampleSettings& sample = settings.sample;
  if (generates) {
    add("sampling", DescribeSampling(job, sample.for_generate));
  } else if (trains && job.takes_prompts()) {
    add("sampling", DescribeSampling(job, sample.for_training));
  } else if (job.eval_prompts.examples.size() > 0) {
    add("sampling", "in evaluation, " + DescribeSampling(job, sample.for_evaluation));
  }
  if (!generates) add("loss", DescribeLoss(settings));
  if (!generates && job.shapes.front().expert_layers > 0)
    add("experts", DescribeExperts(job.shapes.front(), settings.engine.balance));
  if (trains)
    add("gradients", DescribeGradients(settings.parallel.layout, job.shapes.front().tied));
  if (!generates) {
    add("reporting", absl::StrCat("detached float64 sums, reduced and divided once ",
                                  trains ? "on each logged step" : "over the whole data set"));
  }
  if (trains) {
    add("run", absl::StrCat(Counted(job.steps(), "step"), " of ",
                            Counted(settings.loop.global_batch, "example"), ", in ",
                            settings.run.dir.string()));
  }
  for (const std::string& note : job.notes) add("note", note);
  if (const auto warning = WarnOfSlowType(kind, settings.engine.type)) add("warning", *warning);
  (trains ? std::cout : std::cerr) << text << "\n" << std::flush;
}

}  // namespace keel
