#include "framework/runtime/verify/trials.h"

#include <absl/strings/ascii.h>

namespace keel {
namespace {

// Splits a layout at its commas, except those inside square brackets.
std::vector<std::string> SplitSettings(std::string_view layout) {
  std::vector<std::string> settings(1);
  int depth = 0;
  for (const char c : layout) {
    depth += static_cast<int>(c == '[') - static_cast<int>(c == ']');
    if (c == ',' && depth == 0) {
      settings.emplace_back();
    } else {
      settings.back() += c;
    }
  }
  return settings;
}

// Whether two runs that differ in this key can still be compared line by line and tensor by tensor.
bool IsComparable(std::string_view key) {
  return !key.starts_with("model.") && !key.starts_with("lora.") && key != "trainer.freeze" &&
         !key.starts_with("data.") && !key.starts_with("log.") && key != "run.dir" &&
         key != "trainer.steps" && key != "trainer.epochs";
}

}  // namespace

absl::StatusOr<Config> OnLayout(Config config, const std::string& layout) {
  const int own_stages = Layout::Read(Config(config).Section("parallel")).size.pp;
  for (const auto& [name, member] : kAxes) config.Erase(absl::StrCat("parallel.", name));
  config.Erase("parallel.ep");
  config.Erase("parallel.zero");
  config.Erase("parallel.recompute");
  // The config's own pipeline settings may not suit a layout with another schedule or stage count.
  if (layout.find("schedule") != std::string::npos) config.Erase("parallel.chunks_per_stage");
  const bool names_chunks = layout.find("chunk_layers") != std::string::npos;
  const bool recuts = layout.find("schedule") != std::string::npos ||
                      layout.find("chunks_per_stage") != std::string::npos;
  for (const std::string& written : SplitSettings(layout)) {
    if (written == Layout().ToString()) continue;
    const std::string_view setting = absl::StripAsciiWhitespace(written);
    const size_t equals = setting.find('=');
    if (equals == std::string_view::npos) return InputError("it is not of the form \"dp=2,sp=2\"");
    const std::string_view key = absl::StripAsciiWhitespace(setting.substr(0, equals));
    if (!IsComparable(key))
      return InputError(key, " is no part of a layout; give it as an override");
    const bool dotted = key.find('.') != std::string_view::npos;
    const char* section = key == "micro_batch_tokens" ? "trainer." : "parallel.";
    KEEL_RETURN_IF_ERROR(config.Override(absl::StrCat(dotted ? "" : section, setting)));
  }
  const int stages = Layout::Read(Config(config).Section("parallel")).size.pp;
  if (!names_chunks && (recuts || stages != own_stages)) {
    config.Erase("parallel.chunk_layers");
  }
  return config;
}

absl::StatusOr<Config> OnOneRank(Config config) {
  config.Erase("parallel");
  KEEL_RETURN_IF_ERROR(
      config.Override(absl::StrCat("trainer.micro_batch_tokens=", Options::kNoLimit)));
  return config;
}

std::optional<std::string> KeptInBasicMode(const Settings& settings) {
  if (settings.engine.exactness() != Exactness::kBasic) return std::nullopt;
  const Axes& size = settings.parallel.layout.size;
  return absl::StrCat("sp=", size.sp, ",cp=", size.cp, ",tp=", size.tp);
}

std::vector<std::string> UsualLayouts(const Job& job) {
  int tp = 2;
  while (tp < 8 && job.shapes.front().query_heads % tp != 0) ++tp;
  std::vector<std::string> layouts = {"micro_batch_tokens=1,recompute=full",
                                      "dp=2",
                                      "sp=2",
                                      "cp=2,zero=1",
                                      absl::StrCat("tp=", tp, ",recompute=selective"),
                                      "pp=2,micro_batch_tokens=1",
                                      "dp=2,sp=2,zero=3"};
  if (job.shapes.front().expert_layers > 0 && job.shapes.front().experts > 1)
    layouts.insert(layouts.end(), {"dp=2,ep=2", "dp=2,sp=2,ep=2,zero=3,recompute=full"});
  if (job.settings.engine.exactness() == Exactness::kBasic) {
    layouts = {"recompute=full", "dp=2", "dp=3,zero=1,backend=gloo", "pp=2,recompute=selective",
               "dp=2,zero=3"};
  } else if (job.settings.engine.exactness() == Exactness::kFull) {
    layouts.emplace_back("run.threads=3");
  }
  const std::string own = job.settings.parallel.layout.ToString();
  if (std::ranges::count(layouts, own) == 0) layouts.push_back(own);
  return layouts;
}

}  // namespace keel
