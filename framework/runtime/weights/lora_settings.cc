#include "framework/runtime/weights/lora_settings.h"

#include <algorithm>
#include <set>

#include "framework/core/base/text.h"
#include "framework/runtime/weights/weight_files.h"

namespace keel {
namespace {

constexpr const char* kAllLinear = "all-linear";

absl::Status NoSuchTarget(const std::string& target, const Model& base) {
  std::vector<std::string> names;
  for (const Parameter& each : base.parameters()) {
    const std::string module = ModuleOf(each.name);
    const std::string name = module.substr(module.rfind('.') + 1);
    if (each.is_linear && std::ranges::count(names, name) == 0) names.push_back(name);
  }
  return InputError(
      "lora.targets has ", Quoted(target),
      ", which names no linear layer inside a block that is free for an adapter. This "
      "model has ",
      names.empty() ? "none" : ListOf(names, "and"),
      ", and lora.modules_to_save trains any module in full");
}

// Sets the spec's modules. Those that it saves get no adapter.
absl::Status ChooseModules(std::vector<std::string> targets, const Model& base, LoraSpec& spec) {
  if (targets.empty()) targets = {kAllLinear};
  spec.modules.clear();
  for (const std::string& target : targets) {
    bool is_found = false;
    for (const Parameter& each : base.parameters()) {
      if (!each.is_linear || spec.Saves(each.name)) continue;
      if (target != kAllLinear && !NamesModule(target, ModuleOf(each.name))) continue;
      spec.modules.insert(ModuleOf(each.name));
      is_found = true;
    }
    if (!is_found) return NoSuchTarget(target, base);
  }
  return absl::OkStatus();
}

}  // namespace

LoraSettings LoraSettings::Read(Config& config) {
  Options lora = config.Section("lora");
  LoraSettings settings = {
      .path = lora.PathOrHubId("path",
                               "A PEFT adapter to start from, on top of model.path: a hub id, an "
                               "adapter folder, a run folder or a checkpoint folder"),
      .rank = lora.Int("rank", 0, {.min = 0, .max = 4096},
                       "The rank of a new LoRA adapter, which is then all that is trained; 0 adds "
                       "no adapter"),
      .alpha = lora.NonNegative("alpha", 0,
                                "The adapter's output is scaled by alpha / rank; 0 means twice the "
                                "rank"),
      .rslora = lora.Bool("rslora", false, "Whether the scale is alpha / sqrt(rank) instead"),
      .targets = lora.Strings("targets", {},
                              "The linear layers to adapt, by the ends of their names, such as "
                              "q_proj or layers.2?.*. By default it is all-linear, which means all "
                              "of them but the output head"),
      .modules_to_save =
          lora.Strings("modules_to_save", {},
                       "Modules to train in full and save with the adapter, such as lm_head"),
      .ignores_dropout = lora.Bool("ignore_dropout", false,
                                   "Whether to train a stored adapter without the lora_dropout "
                                   "that it asks for. Keel has no dropout")};
  if (config.Section("").Has("lora") && !lora.Has("rank") && !lora.Has("path") &&
      !lora.Has("ignore_dropout"))
    lora.Refuse("rank", "is missing; give it, or lora.path");
  return settings;
}

absl::StatusOr<LoraSpec> LoraSettings::SpecFor(const Model& base) const {
  LoraSpec spec = {.rank = rank,
                   .alpha = alpha > 0 ? alpha : 2 * static_cast<double>(rank),
                   .rslora = rslora,
                   .modules_to_save = modules_to_save};
  for (const std::string& module : modules_to_save) {
    const LoraSpec one = {.modules_to_save = {module}};
    const auto is_saved = [&](const Parameter& each) { return one.Saves(each.name); };
    if (std::ranges::any_of(base.parameters(), is_saved) || module == "score" ||
        (base.tied() && one.Saves(std::string(kHeadWeight))))
      continue;
    return InputError("lora.modules_to_save has ", Quoted(module), ", which names no module. The ",
                      "embedding is ", ModuleOf(base.bundles().front().front()->name),
                      ", and the output head is ", ModuleOf(std::string(kHeadWeight)));
  }
  KEEL_RETURN_IF_ERROR(ChooseModules(targets, base, spec));
  return spec;
}

absl::Status LoraSettings::CheckAgrees(const LoraSpec& stored, const Model& base) const {
  const auto disagrees = [](std::string_view key, const auto& theirs) {
    return InputError("lora.", key, " disagrees with the stored adapter, which has ", theirs,
                      ". To train a new adapter on top of it, merge it with `keel export` first");
  };
  if (rank > 0 && rank != stored.rank) return disagrees("rank", stored.rank);
  if (alpha > 0 && alpha != stored.alpha) return disagrees("alpha", stored.alpha);
  if (rslora && !stored.rslora) return disagrees("rslora", "false");
  for (const std::string& module : modules_to_save) {
    if (std::ranges::count(stored.modules_to_save, module) == 0)
      return disagrees("modules_to_save", "no " + Quoted(module));
  }
  if (targets.empty()) return absl::OkStatus();
  LoraSpec given = stored;
  KEEL_RETURN_IF_ERROR(ChooseModules(targets, base, given));
  return given.modules == stored.modules ? absl::OkStatus() : disagrees("targets", "other ones");
}

}  // namespace keel
