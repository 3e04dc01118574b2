#include "framework/runtime/job/settings.h"

#include "framework/core/registry/registry.h"
#include "framework/input/data/data_section.h"
#include "framework/input/data/format.h"
#include "framework/runtime/job/exact_mode.h"
#include "framework/runtime/job/plugins.h"
#include "framework/training/exact/exact_summation.h"

namespace keel {
namespace {

// Drops the options of modules that are not in use. Otherwise, turning a logger off or naming a
// data format would leave keys behind that are reported as unknown.
template <typename Base>
void DropOptionsOfUnused(Config& config, std::string_view section) {
  const std::vector<Declaration> in_use = config.declarations();
  for (const auto& [name, entry] : Registry<Base>::entries()) {
    Config defaults;
    Options options = defaults.Section(section);
    entry.make(options);
    for (const Declaration& option : defaults.declarations()) {
      if (std::ranges::count(in_use, option.key, &Declaration::key) == 0) config.Erase(option.key);
    }
  }
}

// The sections are read in the order in which a resolved config lists them.
absl::Status ReadSections(Config& config, Settings& settings) {
  EngineSettings& engine = settings.engine;
  settings.plugins = config.Section("").Paths(
      "plugins",
      "Shared libraries or Python files to load, which register more modules such as losses");
  for (const std::string& path : settings.plugins) KEEL_RETURN_IF_ERROR(LoadPlugin(path));
  settings.run = RunSettings::Read(config.Section("run"), engine);
  engine.summation = MakeSummation(ReadExactness(config.Section("run")));
  KEEL_ASSIGN_OR_RETURN(settings.model, ModelSettings::Read(config));
  KEEL_ASSIGN_OR_RETURN(settings.data, ReadDataSection(config, settings.run.cache_dir));
  KEEL_ASSIGN_OR_RETURN(engine.loss, LossSum::Read(config.Section("loss")));
  engine.balance = BalanceSettings::Read(config.Section("balance"));
  KEEL_ASSIGN_OR_RETURN(settings.reward, RewardSum::Read(config.Section("reward")));
  const int64_t usual_responses = engine.loss.needs().responses == Responses::kGroup ? 8 : 1;
  KEEL_ASSIGN_OR_RETURN(settings.sample,
                        SampleSettings::Read(config.Section("sample"), usual_responses));
  KEEL_ASSIGN_OR_RETURN(settings.loop,
                        TrainerSettings::Read(config, !settings.reward.empty(), engine));
  KEEL_ASSIGN_OR_RETURN(settings.optimizer, OptimizerSettings::Read(config));
  engine.optimizer = settings.optimizer.optimizer;
  engine.offloads_optimizer = settings.optimizer.offloads;
  engine.clip_norm = settings.optimizer.clip_norm;
  KEEL_ASSIGN_OR_RETURN(settings.parallel,
                        ParallelSettings::Read(config.Section("parallel"), engine));
  settings.run.ranks_on_host = settings.parallel.layout.ranks();
  settings.checkpoint = CheckpointSettings::Read(config.Section("checkpoint"));
  KEEL_ASSIGN_OR_RETURN(settings.log, LogSettings::Read(config.Section("log")));
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Settings> Settings::Read(Config& config) {
  Settings settings;
  KEEL_RETURN_IF_ERROR(ReadSections(config, settings));
  DropOptionsOfUnused<Logger>(config, "log");
  DropOptionsOfUnused<DataFormat>(config, "data");
  KEEL_RETURN_IF_ERROR(config.Check());
  KEEL_RETURN_IF_ERROR(FitSettingsToExactMode(config, settings));
  return settings;
}

std::optional<std::string> Settings::KeyThatNeedsEvaluation() const {
  if (loop.eval_at_start) return "trainer.eval_at_start";
  if (loop.best.patience > 0) return "trainer.early_stopping_patience";
  if (checkpoint.keeps_best) return "checkpoint.keep_best";
  return std::nullopt;
}

}  // namespace keel
