#include "framework/runtime/verify/shrink_trained.h"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "framework/training/architecture/name_patterns.h"

namespace keel {
namespace {

absl::Status SetJson(Config& config, const std::string& key, const Json& value) {
  return config.Override(absl::StrCat(key, "=", value.dump()));
}

absl::StatusOr<Job> PlannedWithoutGroups(Config config) {
  config.Erase("optimizer.groups");
  config.Erase("data.added_tokens");
  return Job::Load(config, Purpose::kPlan);
}

std::vector<std::string> Matching(std::vector<std::string> patterns, const Model& model) {
  std::erase_if(patterns, [&](const std::string& pattern) {
    return !CheckPatternsMatch("", {pattern}, model).ok();
  });
  return patterns;
}

absl::Status SetAdapter(const LoraSpec& spec, const Model& small, Config& config) {
  std::set<std::string> targets;
  for (const std::string& module : spec.modules)
    targets.insert(module.substr(module.rfind('.') + 1));
  std::vector<std::string> saved = spec.modules_to_save;
  std::erase_if(saved, [&](const std::string& module) {
    const LoraSpec one = {.modules_to_save = {module}};
    return std::ranges::none_of(small.parameters(),
                                [&](const Parameter& each) { return one.Saves(each.name); });
  });
  const int64_t rank = std::min<int64_t>(spec.rank, 3);
  KEEL_RETURN_IF_ERROR(SetJson(config, "lora.rank", rank));
  KEEL_RETURN_IF_ERROR(SetJson(config, "lora.alpha", spec.scale() * static_cast<double>(rank)));
  KEEL_RETURN_IF_ERROR(SetJson(config, "lora.targets", targets));
  return SetJson(config, "lora.modules_to_save", saved);
}

// If the job trains any layer, the small model's last layer is trained too.
absl::Status SetFreeze(const Job& job, const Model& small, Config& config) {
  std::vector<std::string> patterns = Matching(job.settings.loop.freeze, small);
  const Bundle& last_layer = small.bundles()[small.blocks().size() - 2];
  const auto is_frozen = [&](const Parameter* each) {
    return MatchesAnyPattern(patterns, each->name);
  };
  if (job.trained_share.trained_layers > 0 && std::ranges::all_of(last_layer, is_frozen)) {
    patterns.clear();
    for (const Parameter& each : small.parameters()) {
      if (MatchesAnyPattern(job.settings.loop.freeze, each.name) &&
          std::ranges::count(last_layer, &each) == 0)
        patterns.push_back(each.name);
    }
  }
  return SetJson(config, "trainer.freeze", patterns);
}

absl::Status SetGroups(const Job& job, Config& config) {
  KEEL_ASSIGN_OR_RETURN(const Job planned, PlannedWithoutGroups(config));
  const Model small = planned.model.architecture()->Build({});
  config.Erase("optimizer.groups");
  for (int index = 0; const ParameterGroup& group : job.settings.optimizer.groups) {
    const std::vector<std::string> patterns = Matching(group.patterns, small);
    if (patterns.empty()) continue;
    const std::string key = absl::StrCat("optimizer.groups.", index++);
    for (const Declaration& option : job.options) {
      if (!option.key.starts_with(group.key + ".")) continue;
      KEEL_RETURN_IF_ERROR(config.Override(
          absl::StrCat(key, option.key.substr(group.key.size()), "=", option.value)));
    }
    KEEL_RETURN_IF_ERROR(SetJson(config, key + ".match", patterns));
  }
  return absl::OkStatus();
}

}  // namespace

absl::Status ShrinkTrainedParameters(const Job& job, Config& config) {
  config.Erase("trainer.freeze");
  KEEL_ASSIGN_OR_RETURN(const Job planned, PlannedWithoutGroups(config));
  const Model small = planned.model.architecture()->Build({});
  const LoraSpec* adapter = job.model.adapter();
  KEEL_RETURN_IF_ERROR(adapter != nullptr ? SetAdapter(*adapter, small, config)
                                          : SetFreeze(job, small, config));
  return SetGroups(job, config);
}

}  // namespace keel
