#include "framework/runtime/verify/verify.h"

#include <absl/strings/str_format.h>
#include <nlohmann/json.hpp>

#include "framework/core/base/machine.h"
#include "framework/output/run_folder/run_folder.h"
#include "framework/runtime/job/exact_mode.h"
#include "framework/runtime/job/layout_checks.h"
#include "framework/runtime/job/memory.h"
#include "framework/runtime/verify/shrink.h"
#include "framework/runtime/verify/trace.h"
#include "framework/runtime/verify/trials.h"
#include "framework/runtime/verify/updates.h"

namespace keel {
namespace {

constexpr int kSteps = 3;
constexpr double kLeastEps = 1e-4;

struct Trial {
  std::string layout;
  Settings settings;
  std::string changes;  // The layout, plus the overrides needed to shrink it or share a GPU.
};

absl::Status Set(Config& config, std::string_view key, const auto& value) {
  return config.Override(absl::StrCat(key, "=", value));
}

absl::StatusOr<Settings> SettingsOf(absl::StatusOr<Config> config) {
  KEEL_RETURN_IF_ERROR(config.status());
  return Settings::Read(*config);
}

// Returns the config to verify: a short run that logs to metrics.jsonl.
absl::StatusOr<Config> Shorten(Config config, std::ostream& out) {
  const bool is_exact = ReadExactness(Config(config).Section("run")) != Exactness::kOff;
  if (!is_exact && !config.IsOverridden("run.dtype"))
    KEEL_RETURN_IF_ERROR(Set(config, "run.dtype", "float64"));
  if (!config.IsOverridden("trainer.steps") && !config.IsOverridden("trainer.epochs")) {
    KEEL_RETURN_IF_ERROR(Set(config, "trainer.steps", kSteps));
  }
  Config read = config;
  KEEL_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(read));
  // Pin the data cache, so that it stays shared when Record gives each layout its own cache_dir.
  config.SetString("data.cache_dir", settings.data.cache_folder.string());
  config.Erase("log");
  config.Erase("trainer.early_stopping_patience");
  KEEL_RETURN_IF_ERROR(Set(config, "log.to", "jsonl"));
  KEEL_RETURN_IF_ERROR(Set(config, "run.peak_flops", 1));
  KEEL_RETURN_IF_ERROR(Set(config, "optimizer.max_skipped_steps", 1));
  KEEL_RETURN_IF_ERROR(Set(config, "sample.logged_prompts", Options::kNoLimit));
  if (!config.IsOverridden("trainer.eval_examples")) {
    KEEL_RETURN_IF_ERROR(Set(config, "trainer.eval_examples", settings.loop.global_batch));
  }
  if (!is_exact && read.ResolvedJson("optimizer").value("eps", kLeastEps) < kLeastEps) {
    KEEL_RETURN_IF_ERROR(Set(config, "optimizer.eps", kLeastEps));
    out << "optimizer.eps is raised to 1e-4: Adam magnifies the rounding in a zero gradient.\n";
  }
  return config;
}

absl::StatusOr<Trial> MakeTrial(const Config& config, const Job& job, const std::string& layout) {
  const std::optional<std::string> kept = KeptInBasicMode(job.settings);
  std::string changes = kept ? *kept + "," + layout : layout;
  KEEL_ASSIGN_OR_RETURN(Settings settings, SettingsOf(OnLayout(config, changes)));
  KEEL_RETURN_IF_ERROR(CheckLayoutOf(settings, job.AllShapes()));
  KEEL_RETURN_IF_ERROR(CheckLocalRanks(settings.parallel.layout));
  // Gloo lets ranks share a GPU.
  if (LacksDevices(settings)) changes += ",backend=gloo";
  return Trial{layout, std::move(settings), changes};
}

absl::StatusOr<std::vector<Trial>> MakeTrials(const Config& config, const Job& job,
                                              const VerifyRequest& request, std::ostream& out) {
  std::vector<Trial> trials;
  for (const std::string& layout : request.layouts.empty() ? UsualLayouts(job) : request.layouts) {
    absl::StatusOr<Trial> trial = MakeTrial(config, job, layout);
    if (trial.ok()) {
      trials.push_back(*std::move(trial));
    } else if (request.layouts.empty() && layout != job.settings.parallel.layout.ToString()) {
      out << "Leaving out " << layout << ": " << trial.status().message() << ".\n";
    } else {
      return WithContext(trial.status(), "the layout " + Quoted(layout));
    }
  }
  return trials;
}

absl::Status ShrinkIfNeeded(const Job& job, std::vector<Trial>& trials,
                            const VerifyRequest& request, const fs::path& folder, Config& config,
                            std::ostream& out) {
  KEEL_ASSIGN_OR_RETURN(const Settings alone, SettingsOf(OnOneRank(config)));
  double needed = MemoryNeeded(job, alone);
  int chunks = 1;
  int dp = 1;
  for (const auto& [layout, settings, changes] : trials) {
    const Axes& size = settings.parallel.layout.size;
    needed = std::max(needed, MemoryNeeded(job, settings));
    chunks = std::max(chunks, size.pp * settings.engine.schedule->chunks_per_stage());
    dp = std::max(dp, size.dp);
  }
  // The job must fit both memories: all ranks may share one device, and the host holds a rank's
  // traces to compare them.
  const auto available = static_cast<double>(
      std::min(AvailableMemoryBytes(), alone.engine.device_kind->MemoryBytes()));
  if (!request.shrink.value_or(needed > 0.8 * available)) return absl::OkStatus();
  KEEL_ASSIGN_OR_RETURN(const Shrunk shrunk, Shrink(job, chunks, dp, folder, config));
  for (auto& [layout, settings, changes] : trials) {
    absl::StrAppend(&changes, ",chunk_layers=[],micro_batch_tokens=",
                    DivideRoundingUp(settings.engine.micro_batch_tokens, shrunk.factor));
  }
  out << "At full size this could need " << HumanBytes(needed) << ", and " << HumanBytes(available)
      << " is free.\nThe job is shrunk: " << shrunk.description
      << ".\nThe head counts, vocabulary, loss and layouts are kept; micro-batches shrink in "
         "step,\n"
         "chunks are balanced, and a reference has the model's shape.\n";
  return absl::OkStatus();
}

// Runs the job, and leaves its trace in `folder`.
absl::StatusOr<Job> Record(absl::StatusOr<Config> config, const fs::path& folder,
                           const Launcher& launch) {
  KEEL_RETURN_IF_ERROR(config.status());
  config->SetString("run.dir", folder.string());
  config->SetString("run.cache_dir", folder.string());  // No layout may reuse another's results.
  KEEL_ASSIGN_OR_RETURN(Job job, Job::Load(*config, Purpose::kTrain));
  KEEL_RETURN_IF_ERROR(launch(Task::kTrace, job));
  return job;
}

absl::Status RecordBaseline(absl::StatusOr<Config> config, const fs::path& folder,
                            const Launcher& launch) {
  KEEL_ASSIGN_OR_RETURN(const Job job, Record(std::move(config), folder, launch));
  return WriteInitialWeights(job, folder);
}

absl::StatusOr<std::optional<double>> OptimizerEpsOf(Config config) {
  KEEL_RETURN_IF_ERROR(Settings::Read(config).status());
  const Json eps = config.ResolvedJson("optimizer").value("eps", Json());
  return eps.is_number() ? std::optional(eps.get<double>()) : std::nullopt;
}

double UsualTolerance(const EngineSettings& engine) {
  if (engine.exactness() != Exactness::kOff) return 0;
  // In bfloat16, rounding moves the worst parameter's gradient by up to 0.08 (see Rounding in
  // docs/performance.md), and a wrong sum over ranks moves it by a half or more.
  if (engine.type == at::kBFloat16) return 0.2;
  return engine.type == at::kDouble ? 1e-10 : 1e-3;
}

// Gradients of 0 agree on any layout, so they would prove nothing.
absl::Status WarnOfZeroGradients(const fs::path& trace, std::ostream& out) {
  KEEL_ASSIGN_OR_RETURN(const std::vector<Metrics> steps, ReadMetrics(trace / kMetricsFile));
  const auto learns_nothing = [](const Metrics& step) {
    return step.Find("grad_norm") == 0 && step.Find("response_length");
  };
  if (std::ranges::all_of(steps, learns_nothing)) {
    out << "Every gradient is 0, as when all rewards are equal, so only the samples are checked.\n"
           "With --shrink, a random reward gives gradients to compare.\n\n";
  }
  return absl::OkStatus();
}

std::string AsJsonLine(const std::string& layout, const TraceDifference& found) {
  const nlohmann::ordered_json row = {{"layout", layout},
                                      {"same", !found.first},
                                      {"loss", found.loss},
                                      {"metrics", found.metrics},
                                      {"gradients", found.gradients},
                                      {"updates", found.updates},
                                      {"samples", found.samples},
                                      {"differing_samples", found.differing_samples}};
  return row.dump() + "\n";
}

absl::Status Compare(const Config& config, const Config& baseline, const std::vector<Trial>& trials,
                     const TraceRules& rules, const Launcher& launch, std::ostream& out,
                     std::ostream* json) {
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder expected, ScratchFolder::Create());
  KEEL_RETURN_IF_ERROR(
      WithContext(RecordBaseline(baseline, expected.path(), launch), "on one rank"));
  KEEL_RETURN_IF_ERROR(WarnOfZeroGradients(expected.path(), out));
  const bool has_samples = Exists(expected.path() / kSamplesFile);
  const auto samples_cell = [&](std::string_view text) {
    return has_samples ? absl::StrFormat("  %13s", text) : "";
  };

  size_t width = std::string_view("layout").size();
  for (const Trial& trial : trials) width = std::max(width, trial.layout.size());
  out << absl::StreamFormat("%-*s  %9s  %9s  %9s  %9s%s\n", width, "layout", "loss", "metrics",
                            "gradients", "updates", samples_cell("equal samples"));
  absl::Status outcome;
  for (const auto& [layout, settings, changes] : trials) {
    KEEL_ASSIGN_OR_RETURN(const ScratchFolder actual, ScratchFolder::Create());
    KEEL_RETURN_IF_ERROR(
        WithContext(Record(OnLayout(config, changes), actual.path(), launch).status(), layout));
    KEEL_ASSIGN_OR_RETURN(const TraceDifference found,
                          CompareTraces(expected.path(), actual.path(), rules));
    out << absl::StreamFormat("%-*s  %9.1e  %9.1e  %9.1e  %9.1e%s  %s\n", width, Printable(layout),
                              found.loss, found.metrics, found.gradients, found.updates,
                              samples_cell(absl::StrCat(found.samples - found.differing_samples,
                                                        " of ", found.samples)),
                              found.first ? "DIFFERS" : "same")
        << std::flush;
    if (json != nullptr) *json << AsJsonLine(layout, found) << std::flush;
    if (found.first) outcome.Update(RunError(layout, " changes the numbers: ", *found.first));
  }
  return outcome;
}

void Introduce(const Job& job, const std::vector<Trial>& trials, const TraceRules& rules,
               std::ostream& out) {
  const EngineSettings& engine = job.settings.engine;
  const std::optional<std::string> kept = KeptInBasicMode(job.settings);
  out << Counted(job.steps(), "step") << " of " << engine.loss.name() << " in "
      << TypeName(engine.type) << ", against "
      << (kept ? *kept + " alone, which every layout below keeps" : "one rank with one micro-batch")
      << ".\nLargest relative differences; the tolerance is " << absl::StrCat(rules.tolerance)
      << ".\n";
  if (!rules.judges_all_metrics) {
    out << "Of the metrics, only the losses and grad_norm are held to it: in bfloat16, rounding "
           "can flip an accuracy.\n";
  }
  const bool may_flip = engine.type != at::kDouble && engine.exactness() == Exactness::kOff;
  if (job.samples() && may_flip)
    out << "Outside float64, rounding can flip a sampled token, and that counts as a difference.\n";
  if (job.shapes.front().expert_layers > 0 && may_flip)
    out << "Outside float64, rounding can send a token to another expert, which may exceed the "
           "tolerance.\n";
  if (std::ranges::any_of(trials, [](const Trial& trial) { return LacksDevices(trial.settings); }))
    out << "Layouts of more ranks than there are GPUs share them, and talk through Gloo.\n";
  out << "\n" << std::flush;
}

}  // namespace

absl::Status Verify(const Config& config, const VerifyRequest& request, const Launcher& launch,
                    std::ostream& out) {
  KEEL_ASSIGN_OR_RETURN(Config verified, Shorten(config, out));
  KEEL_ASSIGN_OR_RETURN(const Job job, Job::Load(verified, Purpose::kInspect));
  KEEL_ASSIGN_OR_RETURN(std::vector<Trial> trials, MakeTrials(verified, job, request, out));
  KEEL_ASSIGN_OR_RETURN(const ScratchFolder rows, ScratchFolder::Create());
  const EngineSettings& engine = job.settings.engine;
  const bool is_exact = engine.exactness() != Exactness::kOff;
  if (is_exact && request.tolerance)
    return InputError(
        "exact mode allows no difference, so --tolerance cannot be given with run.exact");
  // Basic exact mode's baseline has the trials' micro-batches, so it must be shrunk with them.
  const std::optional<std::string> kept = KeptInBasicMode(job.settings);
  if (kept) {
    KEEL_ASSIGN_OR_RETURN(trials.emplace_back(), MakeTrial(verified, job, Layout().ToString()));
  }
  KEEL_RETURN_IF_ERROR(ShrinkIfNeeded(job, trials, request, rows.path(), verified, out));
  KEEL_ASSIGN_OR_RETURN(const Config baseline,
                        kept ? OnLayout(verified, trials.back().changes) : OnOneRank(verified));
  if (kept) trials.pop_back();

  TraceRules rules = {.tolerance = request.tolerance.value_or(UsualTolerance(engine)),
                      .judges_all_metrics = is_exact || request.tolerance.has_value() ||
                                            engine.type != at::kBFloat16};
  KEEL_ASSIGN_OR_RETURN(rules.optimizer_eps, OptimizerEpsOf(verified));
  Introduce(job, trials, rules, out);
  KEEL_RETURN_IF_ERROR(Compare(verified, baseline, trials, rules, launch, out, request.json));
  out << "\nThe numbers are the same on every layout above.\n";
  return absl::OkStatus();
}

}  // namespace keel
