#include "framework/runtime/weights/peft_config.h"

#include <algorithm>
#include <set>

#include <nlohmann/json.hpp>

#include "framework/core/base/json.h"
#include "framework/core/base/regex.h"
#include "framework/core/base/text.h"
#include "framework/core/config/config.h"

namespace keel {
namespace {

// Whether Keel reads the field, or its value cannot change what a saved adapter computes. The
// fields that narrow the targets need no reading, because only adapted modules have weights.
bool IsHonoured(const std::string& field, const Json& value) {
  static const auto* const with_any_value =
      new std::set<std::string>{"auto_mapping",    "base_model_name_or_path", "eva_config",
                                "exclude_modules", "fan_in_fan_out",          "inference_mode",
                                "layers_pattern",  "layers_to_transform",     "lora_alpha",
                                "lora_dropout",    "megatron_core",           "modules_to_save",
                                "peft_version",    "qalora_group_size",       "r",
                                "revision",        "runtime_config",          "target_modules",
                                "use_rslora"};
  if (field == "peft_type") return value == "LORA";
  if (with_any_value->contains(field) || value.empty() || value == false) return true;
  if (field == "bias") return value == "none";
  if (field == "task_type") return value == "CAUSAL_LM" || value == "SEQ_CLS";
  // The other initialisations, such as PiSSA, also change the base model's weights.
  if (field == "init_lora_weights")
    return value == true || value == "gaussian" || value == "orthogonal" || value == "eva";
  return false;
}

// Returns the last parts of the adapted modules' names if those select exactly them, and otherwise
// their full names.
std::set<std::string> TargetNames(const LoraSpec& spec, const Model& model) {
  const auto last_part = [](const std::string& name) { return name.substr(name.rfind('.') + 1); };
  std::set<std::string> names;
  for (const std::string& module : spec.modules) names.insert(last_part(module));
  const bool selects_more = std::ranges::any_of(model.parameters(), [&](const Parameter& each) {
    const std::string module = ModuleOf(each.name);
    return names.contains(last_part(module)) && !spec.modules.contains(module);
  });
  return selects_more ? spec.modules : names;
}

}  // namespace

absl::StatusOr<PeftConfig> PeftConfig::Read(const fs::path& file) {
  KEEL_ASSIGN_OR_RETURN(const Json json, ReadJsonObject(file));
  for (const auto& [field, value] : json.items()) {
    if (IsHonoured(field, value)) continue;
    return InputError(file.string(), ": ", Printable(field), " = ", Printable(value.dump()),
                      " is not supported. PEFT's merge_and_unload() makes a model that Keel reads");
  }
  Config config = Config::FromJson(json, file);
  Options options = config.Section("");
  PeftConfig read = {.spec = {.rank = options.Int("r", 8, {.min = 1}, ""),
                              .alpha = options.Positive("lora_alpha", 8, ""),
                              .rslora = options.Bool("use_rslora", false, ""),
                              .modules_to_save = options.Strings("modules_to_save", {}, "")},
                     .base_path = options.String("base_model_name_or_path", "", ""),
                     .dropout = options.Fraction("lora_dropout", 0, ""),
                     .is_classifier = options.String("task_type", "", "") == "SEQ_CLS"};
  for (const char* field : {"peft_type", "target_modules"}) {
    if (!options.Has(field)) options.Refuse(field, "is missing");
  }
  if (options.HasList("target_modules")) {
    read.targets = options.Strings("target_modules", {}, "");
  } else {
    read.target_regex = options.String("target_modules", "", "");
  }
  const std::string revision = options.String("revision", "", "");
  KEEL_RETURN_IF_ERROR(config.CheckValues());
  if (read.base_path.empty()) return read;
  // As in PEFT, a relative path is a folder in the working directory if there is one.
  if (IsFolder(read.base_path)) {
    read.base_path = fs::absolute(read.base_path).lexically_normal();
  } else if (!revision.empty()) {
    read.base_path += "@" + revision;
  }
  return read;
}

absl::StatusOr<bool> PeftConfig::Targets(const std::string& module) const {
  if (!target_regex) {
    return std::ranges::any_of(targets,
                               [&](const std::string& each) { return NamesModule(each, module); });
  }
  if (*target_regex == "all-linear") return true;
  KEEL_ASSIGN_OR_RETURN(const Regex regex, Regex::Compile("^(?:" + *target_regex + ")$"));
  KEEL_ASSIGN_OR_RETURN(const auto match, regex.FindLast(module));
  return match.has_value();
}

std::string PeftConfig::Text(const LoraSpec& spec, const Model& model,
                             const std::string& base_path) {
  const size_t at = base_path.starts_with('/') ? std::string::npos : base_path.find('@');
  const bool is_classifier = model.head() == nullptr;
  std::vector<std::string> saved = spec.modules_to_save;
  if (is_classifier && std::ranges::count(saved, "score") == 0) saved.emplace_back("score");
  const Json json = {
      {"peft_type", "LORA"},
      {"task_type", is_classifier ? "SEQ_CLS" : "CAUSAL_LM"},
      {"base_model_name_or_path", base_path.substr(0, at)},
      {"revision", at == std::string::npos ? Json() : Json(base_path.substr(at + 1))},
      {"r", spec.rank},
      {"lora_alpha", spec.alpha},
      {"use_rslora", spec.rslora},
      {"lora_dropout", 0.0},
      {"bias", "none"},
      {"fan_in_fan_out", std::ranges::any_of(model.parameters(), &Parameter::is_transposed)},
      {"inference_mode", true},
      {"target_modules", TargetNames(spec, model)},
      {"modules_to_save", saved.empty() ? Json() : Json(saved)}};
  return json.dump(2, ' ', false, Json::error_handler_t::replace) + "\n";
}

}  // namespace keel
