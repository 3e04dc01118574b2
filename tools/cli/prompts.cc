#include "tools/cli/prompts.h"

#include <nlohmann/json.hpp>

#include "framework/core/base/encoding.h"
#include "framework/runtime/job/settings.h"

namespace keel {

absl::Status SetPrompts(const GenerateArguments& generate, const fs::path& scratch,
                        Config& config) {
  if (!generate.prompt && generate.split == "train") {
    // The fraction is meant for the config's own data, and not for other prompts.
    if (config.IsOverridden("data.train") && !config.IsOverridden("data.eval_fraction"))
      config.Erase("data.eval_fraction");
    return absl::OkStatus();
  }
  Config read = config;
  KEEL_ASSIGN_OR_RETURN(const Settings settings, Settings::Read(read));
  config.Erase("data.weights");
  if (!generate.prompt) {
    if (!settings.data.has_eval())
      return InputError("--split eval needs data.eval, which is missing");
    constexpr std::string_view kForEvaluation = "sample.eval.";
    for (const Declaration& option : read.declarations()) {
      if (!option.key.starts_with(kForEvaluation)) continue;
      KEEL_RETURN_IF_ERROR(config.Override(
          absl::StrCat("sample.", option.key.substr(kForEvaluation.size()), "=", option.value)));
    }
    if (settings.data.eval.empty()) return config.Override("sample.held_out=true");
    return config.Override("data.train=" + Json(settings.data.eval).dump());
  }

  if (FindBrokenUtf8(*generate.prompt)) return InputError("--prompt is not valid UTF-8");
  const fs::path file = scratch / "prompt.jsonl";
  KEEL_RETURN_IF_ERROR(WriteFile(file, Json{{"prompt", *generate.prompt}}.dump() + "\n"));
  config.SetString("data.train", file.string());
  config.SetString("data.cache_dir", scratch.string());
  // The prompt has no row for a reward to read. The trainer's default depends on the reward.
  config.SetString("trainer.name", read.ResolvedJson("trainer").at("name").get<std::string>());
  for (const char* key : {"reward", "trainer.eval_loss", "data.eval_fraction", "data.format",
                          "data.prompt_key", "data.messages_key"})
    config.Erase(key);
  return absl::OkStatus();
}

}  // namespace keel
